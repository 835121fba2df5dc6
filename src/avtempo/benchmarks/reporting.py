"""What a benchmark's optional `report.py` can add to the report, and what it gets to work with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from avtempo.benchmarks.base import Benchmark
from avtempo.core.items import Grade, Item, Response

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Column = tuple[str, str]
"""A task and a metric."""


class Mark(NamedTuple):
    """A moment or a span on an item's timeline."""

    start: float
    end: float
    label: str
    kind: str = "answer"
    """answer, window or evidence."""


class Plot(NamedTuple):
    """A figure that is yet to be drawn. Matplotlib is loaded only when one is."""

    name: str
    title: str
    caption: str
    draw: Callable[["Axes"], None]
    height: float = 3.0
    """Of one panel, in inches, without the legend."""
    more_panels: Sequence[Callable[["Axes"], None]] = ()
    shows_all: bool = False
    """Whether it has room for any number of systems. Otherwise `systems_with` chooses a few."""


class PlotData(Protocol):
    """One benchmark's results, for drawing."""

    def has(self, column: Column) -> bool:
        """Whether the run has items for this column."""

    def systems_with(self, columns: Sequence[Column]) -> list[str]:
        """The systems that have a value in any of these columns. Of a large run, only as many as have colours."""

    def value(self, system: str, column: Column) -> float | None:
        """The number in the tables."""

    def metric_label(self, column: Column) -> str:
        """The metric's name as the tables give it, which says if its definition is ours."""

    def item_values(self, system: str, column: Column) -> NDArray[np.float64]:
        """The score of each of the task's items in order of id, or NaN where there is none."""

    def grades(self) -> Iterable[Grade]:
        """The grader's results, for all systems."""

    def style(self, system: str, columns: Sequence[Column]) -> dict[str, Any]:
        """The system's `color`, `marker` and `label` in a figure about these columns."""

    def dots(self, name: str, title: str, rows: Mapping[Column, str]) -> Plot:
        """A plot of each system's value and interval, with a labelled row for each column."""


def unlabelled(style: dict[str, Any]) -> dict[str, Any]:
    """The same style, left out of the legend."""
    return style | {"label": "_"}


class Conditions(NamedTuple):
    """How one number was measured."""

    benchmark: Benchmark
    annotations_sha256: str
    item_counts: Mapping[str, int]
    """For each task that goes into the number."""
    grader_name: str
    signature: Mapping[str, str]
    imported: bool
    published_as: str = ""
    """The printed row that it is set beside."""


def _utterances(benchmark: Benchmark, item: Item, response: Response, result: Any) -> list[Mark]:
    return [] if item.kind == "ask" else [Mark(said.start, said.end, said.text) for said in response.utterances]


class ReportHooks(NamedTuple):
    """The names that a `report.py` may define, and their defaults."""

    TASK_LABELS: Mapping[str, str] = {}
    reference_marks: Callable[[Item, Any], list[Mark]] = lambda item, answer: []
    response_marks: Callable[[Benchmark, Item, Response, Any], list[Mark]] = _utterances
    """Its last argument is the grader's result, or None if the response was not graded."""
    verdict: Callable[[Any], Any] = lambda result: result
    """The grader's result as the explorer shows it."""
    plots: Callable[[PlotData], Iterable[Plot]] = lambda data: ()
    departures: Callable[[Conditions], Iterable[str]] = lambda conditions: ()
    """Each way in which a number's conditions differ from the paper's."""


def report_hooks(benchmark: Benchmark) -> ReportHooks:
    defined = vars(benchmark.module("report")) if benchmark.has_module("report") else {}
    return ReportHooks(**{name: defined[name] for name in ReportHooks._fields if name in defined})
