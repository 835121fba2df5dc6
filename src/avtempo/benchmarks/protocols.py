"""What benchmarks share that are scored either as their official code does it or carefully."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import ClassVar, Literal

from avtempo.benchmarks.base import Benchmark, Metric
from avtempo.core.files import write_text
from avtempo.core.items import Response, Utterance
from avtempo.core.records import BadRecord
from avtempo.core.replies import MAX_REPLY_CHARS

_IDS_SHOWN = 5


class TwoProtocols(Benchmark):
    scale = 100
    embedded_grader = "rules"
    grading_keys = frozenset[str]()
    released_rule: ClassVar[str] = ""
    """How the official code reads a reply. It ends the definition of each official metric."""
    careful_rule: ClassVar[str] = ""
    """The same for our reading."""

    protocol: Literal["released", "careful"] = "released"
    """`released` asks and scores as the official code does, quirks included. `careful` mends those quirks."""

    @property
    def grader(self) -> str:
        return self.embedded_grader

    @property
    def is_released(self) -> bool:
        return self.protocol == "released"

    def by_protocol(
        self, *names: str, optional: bool = False, definitions: Mapping[str, str] = {}
    ) -> tuple[Metric, ...]:
        """Under `released`, each official metric has our careful reading beside it."""

        def defined(name: str, rule: str) -> str:
            return f"{definitions.get(name, '')} {rule}".strip()

        careful = [
            Metric(name, ours=True, optional=optional, definition=defined(name, self.careful_rule)) for name in names
        ]
        if not self.is_released:
            return tuple(careful)
        official = (Metric(name, optional=optional, definition=defined(name, self.released_rule)) for name in names)
        return (*official, *(one._replace(name=f"{one.name}_careful", rereads=one.name) for one in careful))

    def signature(self) -> dict[str, str]:
        return {"protocol": self.protocol}


class Grounding(TwoProtocols):
    """Finding the spans that a sentence describes. The protocol bears only on how replies are read and scored."""

    kinds = frozenset({"ask"})
    blind = True
    grading_keys = frozenset({"protocol"})
    missing_in_paper = "wrong"


class ByAccuracy(TwoProtocols):
    groups: ClassVar[Mapping[str, tuple[str, ...]]]
    """Its tasks, by the group that its paper reports them in."""

    @property
    def accuracies(self) -> tuple[Metric, ...]:
        return self.by_protocol("accuracy", definitions={"accuracy": "100 if the reply is right."})

    def metrics(self) -> Mapping[str, Sequence[Metric]]:
        return {task: self.accuracies for tasks in self.groups.values() for task in tasks}

    def accuracy_values(self, *, official: bool, careful: bool) -> dict[str, float]:
        if self.is_released:
            return {"accuracy": 100.0 * official, "accuracy_careful": 100.0 * careful}
        return {"accuracy": 100.0 * careful}


def lettered(options: Sequence[str]) -> list[str]:
    return [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]


def imported_reply(identity: str, reply: object) -> Response:
    """A reply from an official result file, untouched, since the official rule reads it so. Raises BadRecord."""
    if isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]  # as a batch of one comes out of a tokenizer
    if reply is None:
        return Response(identity, "failed", "its imported response is null")
    if isinstance(reply, bool) or not isinstance(reply, str | int):
        raise BadRecord("its reply is not one text")
    if len(text := str(reply)) > MAX_REPLY_CHARS:
        raise BadRecord(f"its reply has {len(text):,} characters, and the limit is {MAX_REPLY_CHARS:,}")
    return Response(identity, utterances=(Utterance(text, 0.0, 0.0),))


def remark(what: str, identities: Sequence[str], consequence: str) -> str:
    """A sentence on some rows of an imported file, or nothing if there are none."""
    shown = ", ".join(identities[:_IDS_SHOWN]) + (", ..." if identities[_IDS_SHOWN:] else "")
    return f"{what}: {len(identities):,} ({shown}). {consequence}" if identities else ""


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1))
