"""An item and a reference from each row."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from string import ascii_uppercase
from typing import Any

from avtempo.benchmarks.base import Release, placeholder
from avtempo.benchmarks.table import DEFAULT_FILE, METRICS, ON_TIME, OVERALL, Table
from avtempo.benchmarks.table.rows import Row, read_rows
from avtempo.core.files import sha256, stays_inside
from avtempo.core.hub import main_file
from avtempo.core.items import AnswerKind, Item, Reference
from avtempo.core.records import BadRecord, Record, one_spelling
from avtempo.core.settings import nearest

LATE_EVENT = "the event begins after the question is asked, so no system can have seen it"
EARLY_EVENT = "the event to alert on is no later than the instruction"
WHOLE_MINUTES = "a time such as 1:05:00 is read as hours, minutes and seconds, and a spreadsheet makes that of 1:05"
SAME_OPTIONS = "two options have the same text"
_CLOSED: dict[str, AnswerKind] = {"choice": "choice", "moment": "moment", "span": "span"}


def _kind(benchmark: Table, row: Row) -> str:
    kind = row.text("kind").lower() or benchmark.kind or ("choice" if row.options() else "")
    if not kind:
        raise row.bad("kind", f"there is none. Give one here, or as `kind:` in the config: {', '.join(METRICS)}")
    if kind not in METRICS:
        raise row.bad("kind", f"{kind[:60]!r} is no kind of question. {nearest(kind, METRICS)}")
    return kind


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。")


def _choice(row: Row) -> dict[str, Any]:
    options, given = row.options(), row.text("answer", needed=True)
    if not 2 <= len(options) <= len(ascii_uppercase):
        advice = 'Write a list, such as ["red", "green"] or red|green, or use columns A, B and so on'
        raise row.bad("options", f"a choice takes 2 to 26 options, and this has {len(options)}. {advice}")
    letters = ascii_uppercase[: len(options)]
    meant = {letter for letter, option in zip(letters, options, strict=True) if _plain(option) == _plain(given)}
    found = re.fullmatch(r"(?s)\(?([A-Za-z])(?:[.):、]\s*(.*))?", given)
    option = dict(zip(letters, options, strict=True)).get(found[1].upper()) if found else None
    if found and option and _plain(found[2] or option) == _plain(option):
        meant.add(found[1].upper())
    if len(meant) > 1:
        first, second, *_ = sorted(meant)
        advice = f"Write both the letter and the text, as in '{first}. {options[letters.index(first)][:40]}'"
        raise row.bad("answer", f"{given[:60]!r} may mean option {first} or {second}. {advice}")
    if not meant:
        raise row.bad("answer", f"{given[:60]!r} is neither a letter from A to {letters[-1]} nor an option's text")
    return {"answer": meant.pop(), "options": options}


def _times(row: Row, kind: str, at: float | None, duration: float | None) -> dict[str, Any]:
    start, end = row.time("start"), None if kind == "moment" else row.time("end")
    if start is None or (kind == "span" and end is None):
        raise row.bad("start" if start is None else "end", f"it is empty, and a row of kind {kind} needs it")
    if end is not None and (end < start or (end == start and kind == "span")):
        raise row.bad("end", f"{end:g} s is not after the start at {start:g} s")
    if duration is not None and start > duration:
        raise row.bad("start", f"{start:g} s is after the end of the video, at {duration:g} s")
    if kind == "alert":
        end = round(start + ON_TIME.latest, 6) if end is None else end
        if end <= (at or 0):
            raise row.bad("at", f"the time to alert is over at {end:g} s, before the instruction at {at or 0:g} s")
    return {"start": start} | ({} if end is None else {"end": end})


def _notice(row: Row, answer: dict[str, Any], at: float | None) -> str:
    is_alert, start, options = answer["kind"] == "alert", answer.get("start"), answer.get("options", ())
    written = (row.text(field) for field in ("at", *(("start", "end") if start is not None else ())))
    oddities = {
        LATE_EVENT: not is_alert and None not in (start, at) and start >= at,  # type: ignore[operator]
        EARLY_EVENT: is_alert and answer["start"] <= (at or 0),
        WHOLE_MINUTES: any(re.fullmatch(r"(?!0+:00)\d+:\d\d:00", text) for text in written),
        SAME_OPTIONS: len(set(map(_plain, options))) < len(options),
    }
    return "; ".join(text for text, holds in oddities.items() if holds)


def _build(benchmark: Table, row: Row, task: str) -> tuple[Item, Reference]:
    identity, kind = row.text("id") or str(row.number), _kind(benchmark, row)
    if row.text("task").lower() == OVERALL:
        raise row.bad("task", f"{OVERALL!r} is the name of all tasks together. Choose another")
    video, question = row.text("video", needed=True).replace("\\", "/"), row.text("question", needed=True)
    if not stays_inside(video) or "://" in video:
        raise row.bad("video", f"{video[:80]!r} is not a path that starts from the folder `media:`")
    video, at, duration = str(PurePosixPath(video)), row.time("at"), row.time("duration") or None
    answer: dict[str, Any] = {"kind": kind}
    if kind == "choice":
        answer |= _choice(row)
    elif kind == "open" or (kind == "alert" and row.text("answer")):
        answer["answer"] = row.text("answer", needed=True)
    if kind in ("moment", "span", "alert"):
        answer |= _times(row, kind, at, duration)
    lettered = {"options": dict(zip(ascii_uppercase, answer["options"], strict=False))} if kind == "choice" else {}
    item = Item(
        identity,
        task,
        "watch" if kind == "alert" else "ask",
        video,
        benchmark.render(kind, question=question, **lettered),
        question,
        source=row.text("source_video") or video,
        duration=duration,
        time=at,
        until=answer["end"] if kind == "alert" else None,
        answer_kind=_CLOSED.get(kind),
        options=tuple(answer.get("options", ())),
    )
    return item, Reference(identity, answer, notice=_notice(row, answer, at))


def load(benchmark: Table) -> Release:
    path = main_file(benchmark.annotations, DEFAULT_FILE)
    release = Release([], [], sha256(path))
    benchmark.verify(path, release.sha256)
    records = read_rows(path, benchmark.columns)
    known: dict[Row, tuple[str, str, str]] = {}
    for row in (record.value for record in records if not record.fault):
        with suppress(BadRecord):  # `_build` meets it again, and it is reported then
            kind = _kind(benchmark, row)
            known[row] = row.text("id") or str(row.number), row.text("task") or kind, kind
    spelling = one_spelling(sorted(task for _, task, _ in known.values() if task.lower() != OVERALL))

    def identify(record: Record) -> Item | None:
        identity, task, kind = known.get(record.value, ("", "", ""))
        if task not in spelling:
            return None
        release.facts[identity] = spelling[task], kind
        return placeholder(identity, spelling[task])

    release.collect(records, identify, lambda record, blank: _build(benchmark, record.value, blank.task))
    return release
