"""Load the test split. A line is `VIDEO START END##sentence`, and its id is its number from 0."""

import re
from dataclasses import replace

from avtempo.benchmarks.base import Release, placeholder
from avtempo.benchmarks.charades_sta import FILE, OFFICIAL_SHA256, TASK, CharadesSTA
from avtempo.core.files import sha256
from avtempo.core.hub import main_file
from avtempo.core.items import Item, Reference
from avtempo.core.records import BadRecord, Record, read_text

_LINE = re.compile(r"(\S+)\s+(\d{1,6}(?:\.\d*)?)\s+(\d{1,6}(?:\.\d*)?)\s*##\s*(\S.*)")


def load(benchmark: CharadesSTA) -> Release:
    path = main_file(benchmark.annotations, FILE)
    release = Release([], [], sha256(path))
    benchmark.verify(path, release.sha256, OFFICIAL_SHA256)

    def build(record: Record, blank: Item) -> tuple[Item, Reference]:
        if not (fields := _LINE.fullmatch(record.value["line"])):
            raise BadRecord("it is not of the form `VIDEO START END##sentence`, with times in seconds")
        video, start, end, query = fields[1].removesuffix(".mp4"), float(fields[2]), float(fields[3]), fields[4]
        if end <= start:
            raise BadRecord("its span does not end after it starts")
        prompt = benchmark.render("ask", query=query)
        item = replace(blank, video=f"{video}.mp4", source=video, prompt=prompt, question=query, answer_kind="span")
        return item, Reference(item.id, [start, end], last_span=(start, end))

    lines = [(number, line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    records = (
        Record(f"{path.name}, line {number}", {"id": str(index), "line": line})
        for index, (number, line) in enumerate(lines)
    )
    release.collect(records, lambda record: placeholder(record.value["id"], TASK), build)
    return release
