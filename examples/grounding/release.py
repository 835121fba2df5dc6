"""Load `queries.jsonl`, in which each line has an id, a video, its duration, a query, a start and an end."""

from dataclasses import replace

from avtempo.benchmarks.base import Release, placeholder
from avtempo.core.files import sha256
from avtempo.core.hub import main_file
from avtempo.core.items import Item, Reference
from avtempo.core.records import BadRecord, Checker, Record, read_records
from grounding import TASK, Grounding

_WORDS = {"type": "string", "pattern": r"\S"}
_SECONDS = {"type": "number", "minimum": 0}
_FIELDS = {
    "id": {"type": ["string", "integer"]},
    "video": _WORDS,
    "duration": _SECONDS,
    "query": _WORDS,
    "start": _SECONDS,
    "end": _SECONDS,
}


def _identify(record: Record) -> Item | None:
    row = Checker({"type": "object", "properties": {"id": _FIELDS["id"]}, "required": ["id"]}).check(record, [])
    return row and placeholder(str(row["id"]), TASK)


def load(benchmark: Grounding) -> Release:
    path = main_file(benchmark.annotations, "queries.jsonl")
    release = Release([], [], sha256(path))
    benchmark.verify(path, release.sha256)
    checker = Checker({"type": "object", "properties": _FIELDS, "required": list(_FIELDS)})

    def build(record: Record, blank: Item) -> tuple[Item, Reference]:
        row = checker.valid(record)
        if row["end"] <= row["start"]:
            raise BadRecord("its span does not end after it starts")
        video, query = row["video"], row["query"]
        item = Item(blank.id, TASK, "ask", video, benchmark.render("ask", query=query), query, video, row["duration"])
        return replace(item, answer_kind="span"), Reference(blank.id, [row["start"], row["end"]])

    release.collect(read_records(path), _identify, build)
    return release
