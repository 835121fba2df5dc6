"""AVTrace's spans on a timeline, and its plots."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from avtempo.benchmarks.avtrace import release
from avtempo.benchmarks.avtrace.explanations import explanation as explanation
from avtempo.benchmarks.base import Benchmark
from avtempo.benchmarks.reporting import Conditions, Mark, Plot, PlotData, unlabelled
from avtempo.core.items import Item, Response

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TASK_LABELS = {
    "Cat1": "Cat1 onset",
    "Cat2": "Cat2 event span",
    "Cat3": "Cat3 in sync?",
    "Cat4": "Cat4 next step",
    "Cat5": "Cat5 cross-modal",
    "Cat6": "Cat6 step chain",
    "Cat7": "Cat7 conditioned",
}
_MOST_POINTS = 300


def _span(span: dict[str, Any], kind: str = "answer") -> Mark:
    words = span.get("step") or span.get("event") or span.get("description") or "event"
    return Mark(span["start"], span["end"], str(words), kind)


def reference_marks(item: Item, answer: Any) -> list[Mark]:
    match item.task, answer:
        case "Cat1", int() | float():
            return [Mark(answer, answer, "onset")]
        case "Cat2" | "Cat5" | "Cat6", dict() | list():
            return [_span(span) for span in (answer if isinstance(answer, list) else [answer])]
        case "Cat4", dict():
            return [*(_span(step, "evidence") for step in answer["observed_steps"]), _span(answer["target_step"])]
        case "Cat7", dict():
            return [
                Mark(answer["anchor_start"], answer["anchor_end"], "anchor", "evidence"),
                Mark(answer["target_start"], answer["target_end"], f"target: {answer['answer']}"),
            ]
    return []


def _tolerance(data: PlotData, systems: list[str]) -> Plot:
    def draw(axes: "Axes") -> None:
        tolerances = np.linspace(0, 5, 251)
        for system in systems:
            scored = np.count_nonzero(~np.isnan(data.item_values(system, ("Cat1", "acc@1s"))))
            errors = np.sort(data.item_values(system, ("Cat1", "mae")))  # an invalid reply's NaN sorts last
            within = np.searchsorted(errors, tolerances + 1e-9, side="right") / scored
            style = data.style(system, [("Cat1", "acc@1s")])
            axes.plot(tolerances, within, drawstyle="steps-post", markevery=[25, 50], **style)
        axes.set(xlabel="Tolerance (s)", ylabel="Share of onsets within it", xlim=(0, 5), ylim=(-0.03, 1.03))

    caption = "The markers are acc@0.5s and acc@1s. An invalid reply is never within the tolerance."
    return Plot("cat1-tolerance", "Cat1: accuracy against tolerance", caption, draw)


def _text_against_time(data: PlotData, systems: list[str], task: str, timing: str) -> Plot:
    columns = [(task, timing), (task, "text_f1")]
    items = range(len(data.item_values(systems[0], columns[0])))
    sample = items[:: math.ceil(len(items) / _MOST_POINTS)]

    def draw(axes: "Axes") -> None:
        for system in systems:
            style = data.style(system, columns)
            x, y = (data.item_values(system, column)[sample] for column in columns)
            axes.plot(x, y, linestyle="", alpha=0.3, markersize=3.5, markeredgewidth=0, **unlabelled(style))
            means = ([data.value(system, column) or 0] for column in columns)
            axes.plot(*means, linestyle="", markersize=9, markeredgecolor="white", zorder=3, **style)
        axes.set(xlabel=f"When: {timing}", ylabel="What: text_f1", xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))

    shown = "items" if len(sample) == len(items) else f"{len(sample):,} of the {len(items):,} items"
    caption = f"Large markers are means, and small ones {shown}. Upper left: the right words at the wrong time."
    return Plot(f"{task.lower()}-text-and-time", f"{task}: text score against tIoU", caption, draw)


def response_marks(benchmark: Benchmark, item: Item, response: Response, result: Any) -> list[Mark]:
    return reference_marks(item, result["answer"]) if result else []


def verdict(result: Any) -> Any:
    """The normalizer's `why` says how the reply was read. If it could not be, the explanation quotes it."""
    return {"answer": result["answer"], "reading": "" if result["answer"] is None else result.get("why")}


def plots(data: PlotData) -> Iterator[Plot]:
    if systems := data.systems_with([("Cat1", "acc@1s")]):
        yield _tolerance(data, systems)
    for task, timing in (("Cat5", "tiou"), ("Cat7", "target_tiou")):
        if systems := data.systems_with([(task, timing)]):
            yield _text_against_time(data, systems, task, timing)


def departures(conditions: Conditions) -> Iterator[str]:
    if conditions.annotations_sha256 != release.OFFICIAL_SHA256:
        yield "not the official test.json"
    if not re.search(r"qwen3\.5-27b", conditions.grader_name, re.IGNORECASE):
        yield "another normalizer than Qwen3.5-27B"
    elif conditions.benchmark.rules_first:
        yield "rules read the replies first"
