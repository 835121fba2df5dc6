"""What a results folder tells of its items, whichever release wrote it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from avtempo.core import tables
from avtempo.core.items import Item, Reference


def _migrated(item: Item, answer: Any) -> Item:
    if not isinstance(answer, dict):
        return item
    if options := answer.get("options"):
        return replace(item, answer_kind="choice", options=tuple(options))
    if answer.keys() == {"answer"} and answer["answer"] in ("Yes", "No"):
        return replace(item, answer_kind="yes_no")
    return replace(item, answer_kind="count") if isinstance(answer.get("answer"), int) else item


def stored_items(folder: Path) -> list[Item]:
    """Up to release 0.2, only a reference told an item's options and its kind of answer."""
    items, references = folder / "items.parquet", folder / "references.parquet"
    if "answer_kind" in tables.column_names(items) or not references.is_file():
        return tables.read(items, Item)
    answers = {one.id: one.answer for one in tables.read(references, Reference)}
    return [_migrated(item, answers.get(item.id)) for item in tables.read(items, Item)]


def cut_short(responses: Path) -> set[str]:
    """The ids of those whose last call was refused, or ran out of the tokens that the user allowed."""
    rows = tables.read_arrow(responses, ["id", "calls.list.element.finish"]).to_pylist()
    return {row["id"] for row in rows if row["calls"] and row["calls"][-1]["finish"] in ("length", "refused")}
