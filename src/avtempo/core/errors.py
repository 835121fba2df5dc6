"""The three ways to fail. Who is at fault decides what happens; a model's own mistakes are answers, not errors."""

from collections.abc import Sequence

NAMED_AT_MOST = 50


class Stop(Exception):
    """Nothing will work until the user mends something. The message says what, where and how."""


class Interrupted(Stop):
    """The job cannot go on, but the same job may well succeed if it is started again."""


class ItemError(Exception):
    """This item can never work. It gets a row with the reason, and the run goes on."""


class Unread(ItemError):
    """The rules cannot tell what a reply says, and there is no normalizer to ask."""


class TransientError(Exception):
    """Trouble that may pass. It is retried and never cached."""


class Unreadable(TransientError):
    """A grader's reply that is not what was asked for."""


def listing(heading: str, lines: Sequence[str], advice: str = "") -> str:
    """One message that names many faults."""
    shown = [f"  - {line}" for line in lines[:NAMED_AT_MOST]]
    if len(lines) > NAMED_AT_MOST:
        shown.append(f"  ... and {len(lines) - NAMED_AT_MOST} more")
    return "\n".join(filter(None, [heading, *shown, advice]))
