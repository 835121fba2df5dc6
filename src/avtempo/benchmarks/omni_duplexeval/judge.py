"""One question to the judge. Its fields have the released scorer's names, so that scorer's prompts work here too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from avtempo.benchmarks.omni_duplexeval import OmniDuplexEval
from avtempo.models.calls import Calls
from avtempo.models.messages import Part, user
from avtempo.scoring.judge import quote as quote

FLAG = {"enum": [0, 1, False, True]}
# The released scorer's. The paper names none, and with one value both protocols share the verdicts on reminders.
TEMPERATURE = 0.1


def fields(free_text: str = "reasoning", /, **properties: Any) -> dict[str, Any]:
    """The schema of an object that has all these fields, and may explain itself in the field named `free_text`."""
    return {"type": "object", "properties": {free_text: {}, **properties}, "required": list(properties)}


def reason(verdict: Mapping[str, Any]) -> str:
    return " ".join(str(value) for key, value in verdict.items() if "reason" in key.lower() and value)


@dataclass(frozen=True)
class Judge:
    """Judges text that was said in response to `question`."""

    benchmark: OmniDuplexEval
    question: str

    async def ask(
        self, calls: Calls, prompt: str, text: str, schema: Mapping[str, Any], media: Sequence[Part] = (), **values: Any
    ) -> dict[str, Any]:
        wording = self.benchmark.render(prompt, question=quote(self.question), response=quote(text), **values)
        defaults = {"temperature": TEMPERATURE}
        return await calls.verdict(self.benchmark.grader, [user(*media, wording)], schema, "judge", defaults, text)
