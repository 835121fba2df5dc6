"""A figure that is yet to be drawn, and what all figures share. Matplotlib is loaded only when one is."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from avtempo.report.numbers import Numbers
from avtempo.report.results import Column
from avtempo.report.table import INCOMPLETE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart. Shapes differ too, for print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "osD^vP"


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Callable[["Axes"], None]
    height: float = 3.0
    """In inches, without the legend."""


def colour(numbers: Numbers, system: str) -> str:
    """A system keeps its colour throughout the report."""
    return _COLOURS[list(numbers.results.config.systems).index(system) % len(_COLOURS)]


def style(numbers: Numbers, system: str, columns: Sequence[Column]) -> dict[str, Any]:
    """How to draw and name a system in a figure about these columns."""
    incomplete = any(numbers.get(system, column).incomplete for column in columns)
    return {
        "color": colour(numbers, system),
        "marker": _MARKERS[list(numbers.results.config.systems).index(system) % len(_MARKERS)],
        "label": f"{system} {INCOMPLETE} incomplete" if incomplete else system,
    }


def unnamed(look: dict[str, Any]) -> dict[str, Any]:
    """The same style, left out of the legend."""
    return look | {"label": "_"}


def with_values(numbers: Numbers, columns: Sequence[Column]) -> list[str]:
    """The systems that have something to draw."""
    known = [column for column in columns if column in numbers.results.totals]
    return [name for name in numbers.results.systems if any(numbers.get(name, one).value is not None for one in known)]


def dots(numbers: Numbers, name: str, title: str, rows: dict[Column, str]) -> Plot:
    """Each system's value and interval on each of some numbers."""
    systems, scale = with_values(numbers, list(rows)), numbers.results.benchmark.scale

    def draw(axes: "Axes") -> None:
        for index, system in enumerate(systems):
            look = style(numbers, system, list(rows))
            shift = 0.8 * ((index + 0.5) / len(systems) - 0.5)
            shown = [(row + shift, numbers.get(system, column)) for row, column in enumerate(rows)]
            known = [(y, one) for y, one in shown if one.value is not None]
            bounds = [(y, one.ci_low, one.ci_high) for y, one in known if one.ci_low is not None]
            if bounds:
                ys, lows, highs = zip(*bounds, strict=True)
                axes.hlines(ys, lows, highs, color=look["color"], linewidth=1.3)
            axes.plot([one.value or 0 for _, one in known], [y for y, _ in known], linestyle="", **look)
            if hollow := [(one.value, y) for y, one in known if one.incomplete]:
                axes.plot(*zip(*hollow, strict=True), linestyle="", markerfacecolor="white", **unnamed(look))
        for row in range(1, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0, linewidth=0)
        axes.set_yticks(range(len(rows)), list(rows.values()))
        axes.set(xlim=(-0.03 * scale, 1.03 * scale), ylim=(len(rows) - 0.5, -0.5), xlabel="Score, with 95% interval")
        axes.grid(axis="y", visible=False)
        axes.tick_params(axis="y", length=0)

    caption = "Overlapping intervals do not show that two systems are level: the paired test decides that."
    return Plot(name, title, caption, draw, max(3.0, 0.6 + len(rows) * max(0.34, 0.085 * len(systems) + 0.08)))
