"""The data and styles that all figures are drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from avtempo.benchmarks.reporting import Column, Plot, PlotData, unlabelled
from avtempo.core import tables
from avtempo.core.items import Grade
from avtempo.report.bootstrap import Floats
from avtempo.report.numbers import Numbers
from avtempo.report.score_tables import metric_label
from avtempo.report.table import INCOMPLETE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart. Shapes differ too, for print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "osD^vP"


class Plotter(PlotData):
    def __init__(self, numbers: Numbers) -> None:
        self._numbers, self._results = numbers, numbers.results

    def has(self, column: Column) -> bool:
        return column in self._results.totals

    def systems_with(self, columns: Sequence[Column]) -> list[str]:
        known = list(filter(self.has, columns))
        return [name for name in self._results.systems if any(self.value(name, one) is not None for one in known)]

    def value(self, system: str, column: Column) -> float | None:
        return self._numbers.get(system, column).value

    def metric_label(self, column: Column) -> str:
        return metric_label(self._results, column)

    def item_values(self, system: str, column: Column) -> Floats:
        return self._results.scores[system].series(column[1]).values[self._results.items_of(column)]

    def grades(self) -> Iterable[Grade]:
        return tables.read(self._results.grades_path, Grade, leave_out=("calls",))

    def style(self, system: str, columns: Sequence[Column]) -> dict[str, Any]:
        index = list(self._results.config.systems).index(system)  # so that it is the same throughout the report
        incomplete = any(self._numbers.get(system, column).incomplete for column in columns)
        return {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "label": f"{system} {INCOMPLETE} incomplete" if incomplete else system,
        }

    def dots(self, name: str, title: str, rows: Mapping[Column, str]) -> Plot:
        systems, scale = self.systems_with(list(rows)), self._results.benchmark.scale

        def draw(axes: "Axes") -> None:
            for index, system in enumerate(systems):
                style = self.style(system, list(rows))
                shift = 0.8 * ((index + 0.5) / len(systems) - 0.5)
                shown = [(row + shift, self._numbers.get(system, column)) for row, column in enumerate(rows)]
                known = [(y, one) for y, one in shown if one.value is not None]
                bounds = [(y, one.ci_low, one.ci_high) for y, one in known if one.ci_low is not None]
                if bounds:
                    ys, lows, highs = zip(*bounds, strict=True)
                    axes.hlines(ys, lows, highs, color=style["color"], linewidth=1.3)
                axes.plot([one.value or 0 for _, one in known], [y for y, _ in known], linestyle="", **style)
                if incomplete := [(one.value, y) for y, one in known if one.incomplete]:
                    axes.plot(
                        *zip(*incomplete, strict=True), linestyle="", markerfacecolor="white", **unlabelled(style)
                    )
            for row in range(1, len(rows), 2):
                axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0, linewidth=0)
            axes.set_yticks(range(len(rows)), list(rows.values()))
            axes.set(
                xlim=(-0.03 * scale, 1.03 * scale), ylim=(len(rows) - 0.5, -0.5), xlabel="Score, with 95% interval"
            )
            axes.grid(axis="y", visible=False)
            axes.tick_params(axis="y", length=0)

        caption = "Overlapping intervals do not show that two systems are level: the paired test decides that."
        return Plot(name, title, caption, draw, max(3.0, 0.6 + len(rows) * max(0.34, 0.085 * len(systems) + 0.08)))
