"""The careful reading of a reply: the one letter that it picks, or whether it gives the expected output."""

from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.streamingbench import StreamingBench
from avtempo.models.calls import Calls
from avtempo.scoring.alerts import first_alert
from avtempo.scoring.normalizer import Normalizer
from avtempo.scoring.text import lists_candidates, words


def _gives(reply: str, output: str, instruction: str) -> bool:
    """In whole words of any letter case, so that "13" is no "3", and not as one guess of several."""

    def holds(text: str) -> bool:
        return f" {' '.join(words(output))} " in f" {' '.join(words(text))} "

    return holds(reply) and not lists_candidates(reply, {*words(output), *words(instruction)}, holds)


async def grade(benchmark: StreamingBench, case: Case, calls: Calls) -> dict[str, Any]:
    assert case.reference is not None
    truth = case.reference.answer
    if case.item.kind == "watch":
        if (said := first_alert(case.response.utterances)) is None:
            return {"offset": None, "gives_output": False}
        gives_output = _gives(said.text, truth["answer"], case.item.question)
        return {"offset": round(said.start - truth["time"], 6), "gives_output": gives_output}
    return await Normalizer(benchmark, benchmark.normalizer_model, calls).read(case.item, case.response.text)
