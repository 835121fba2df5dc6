"""The conversation log: the last questions and answers. Watches and alerts stay out of it."""

from avtempo.models.messages import seconds
from avtempo.systems.base import Turn
from avtempo.systems.streammind.outputs import line

ENTRY_CHARACTERS = 1500


def conversation_log(turn: Turn, length: int) -> list[tuple[str, str, str]]:
    latest = turn.history[max(0, len(turn.history) - length) :]
    return [
        (seconds(time), line(question, ENTRY_CHARACTERS), line(answer, ENTRY_CHARACTERS))
        for time, question, answer in latest
    ]
