"""Import the responses in an earlier run's results."""

import filecmp
from collections.abc import Mapping
from pathlib import Path

from avtempo.benchmarks.base import Imported
from avtempo.benchmarks.protocols import remark
from avtempo.core import layout, tables
from avtempo.core.errors import Stop
from avtempo.core.items import Item, Response
from avtempo.core.records import read_json
from avtempo.core.settings import nearest
from avtempo.stages.spec import JobSpec

_TABLE = "responses.parquet"
_ASKED = {"question": "question", "kind": "kind", "video": "video", "time": "time", "until": "end of watch"}


def _in_last_run(table: Path) -> bool | None:
    """A results folder keeps the tables of entries that have left its config. None if it holds no config."""
    system, benchmark = table.parent, table.parent.parent
    if not (stored := benchmark.parent / layout.RESOLVED_CONFIG).is_file():
        return None
    config = read_json(stored)
    entry = config["benchmarks"].get(benchmark.name)
    return entry is not None and system.name in (entry["systems"] or config["systems"])


def _asks_the_same(benchmark: Path, job: JobSpec) -> bool:
    paths = benchmark / "items.parquet", job.results / job.name / "items.parquet"
    if not paths[0].is_file():
        return False
    theirs, ours = ({(item.id, item.question) for item in tables.read(path, Item)} for path in paths)
    return not theirs.isdisjoint(ours)


def _of_benchmark(job: JobSpec, path: Path, found: list[Path]) -> dict[str, Path]:
    """Each system's table for this benchmark, which may have had another name."""
    folders = sorted({table.parent.parent for table in found})
    fitting = [folder for folder in folders if _asks_the_same(folder, job)] if len(folders) > 1 else folders
    fitting = [folder for folder in fitting if folder.name == job.name] or fitting
    if not fitting:
        raise Stop(
            f"{job.name}: no benchmark in {path} ({', '.join(folder.name for folder in folders)}) has these questions. "
            "Say which systems run on this one with `systems:`."
        )
    by_system: dict[str, Path] = {}
    for table in (table for table in found if table.parent.parent in fitting):
        # An entry with `responses_from` holds copies of another's tables.
        if not filecmp.cmp(by_system.setdefault(table.parent.name, table), table, shallow=False):
            names = ", ".join(folder.name for folder in fitting)
            raise Stop(f"{job.name}: {path} has these questions under {names}. Name one, as in `path: {fitting[0]}`.")
    return by_system


def find_table(job: JobSpec, path: Path, name: str, wanted: str | None) -> Path | None:
    """In a system's, a benchmark's or a results folder. None if `path` holds no results of ours."""
    depths = (sorted(path.glob(f"{'*/' * depth}{_TABLE}")) for depth in range(3))
    found = [path] if path.suffix == ".parquet" else next(filter(None, depths), [])
    if not found:
        if wanted or (path / layout.STATE).is_dir():
            raise Stop(f"{job.name}: {path} holds no {_TABLE}, so it has no system's results to import.")
        return None
    by_system = _of_benchmark(job, path, [table for table in found if _in_last_run(table) is not False] or found)
    if not wanted and len(by_system) > 1 and name not in by_system:
        raise Stop(
            f"{job.name}: {path} holds the systems {', '.join(by_system)}. Choose one for {name} with `system:`."
        )
    if wanted and wanted not in by_system:
        raise Stop(f"{job.name}: {path} has no system {wanted!r} on this benchmark. {nearest(wanted, by_system)}")
    table = by_system.get(wanted or name) or next(iter(by_system.values()))
    if table.resolve().parent.parent.parent == job.results.root.resolve():
        raise Stop(
            f"{job.name}: {path} is part of this run's own results, whose tables it replaces. Keep that system in the "
            "config, which costs nothing again, or give this run another `results:`."
        )
    return table


def _changes(then: Item, now: Item, *, same_templates: bool) -> list[str]:
    """With the same templates, another prompt means other content, such as the options in another order."""
    changes = [label for field, label in _ASKED.items() if getattr(then, field) != getattr(now, field)]
    return changes or ["prompt"] * (same_templates and then.prompt != now.prompt)


def read(job: JobSpec, table: Path, items: Mapping[str, Item]) -> Imported:
    """Calls are left behind, so that what they cost is not counted again."""
    if "utterances" not in tables.read_arrow(table).column_names:
        raise Stop(f"{job.name}: {table} holds no responses. Name a system's {_TABLE}.")
    responses = tables.read(table, Response, leave_out=("calls",))
    remarks = list(tables.read_notes(table).get("remarks", ()))
    asked = table.parent.parent / "items.parquet"
    if not asked.is_file():
        unchecked = "Its table came without its items.parquet, so its responses were matched to questions by id alone."
        return Imported(responses, [*remarks, unchecked])
    if not _in_last_run(table):
        remarks.append("It is not known to be of its folder's last finished run, so it may answer earlier questions.")

    then = {item.id: item for item in tables.read(asked, Item)}
    theirs, ours = (tables.read_notes(path) for path in (asked, job.results / job.name / "items.parquet"))
    same_templates = theirs["signature"]["prompts"] == ours["signature"]["prompts"]
    shared = [response for response in responses if response.id in items and response.id in then]
    changes = {one.id: _changes(then[one.id], items[one.id], same_templates=same_templates) for one in shared}
    changed = {identity: " and ".join(found) for identity, found in changes.items() if found}
    if len(changed) == len(shared):
        why = f"{shared[0].id}, for one, had another {changed[shared[0].id]}" if shared else "no id is shared"
        raise Stop(
            f"{job.name}: {table} answers none of these questions: {why}. "
            "If it belongs to another benchmark, say which systems run on this one with `systems:`."
        )
    remarks.append(remark("Ids that stood for another question in its run", list(changed), "They have no score."))
    if not same_templates and any(then[one.id].prompt != items[one.id].prompt for one in shared):
        remarks.append("It was asked with other prompts than this run's.")
        if theirs["sha256"] != ours["sha256"]:
            remarks.append("Its annotations differed too, so a change to a question's options would go unseen.")
    for_other_questions = {
        identity: Response(identity, "failed", f"in the imported run, this id had another {what}")
        for identity, what in changed.items()
    }
    return Imported(
        [for_other_questions.get(one.id, one) for one in shared], list(dict.fromkeys(filter(None, remarks)))
    )
