"""How jobs are named, and the files in which a run tells its jobs what it has planned."""

from pathlib import Path
from typing import Any

from avtempo.core import layout
from avtempo.core.layout import ResultsFolder

SETTINGS = layout.STATE / "settings"
PLANNED = layout.STATE / "planned.json"
REPORTED = layout.STATE / "reported.txt"
"""Names the settings that the report was made with, and so those of every job before it."""


def label(stage: str, benchmark: str = "", system: str = "", shard: int | str = "") -> str:
    """The journal holds these, so their form is fixed."""
    return "/".join(filter(None, [benchmark, stage, system, str(shard)]))


def label_for(stage: str, wildcards: Any, benchmark: str = "") -> str:
    """Of the job that a rule's wildcards stand for."""
    if capped := wildcards.get("capped"):
        return label("infer", f"_{capped}")
    name = benchmark or wildcards.get("benchmark") or wildcards.get("graded") or ""
    return label(stage, name, wildcards.get("system") or "", wildcards.get("shard") or "")


def settings_file(job: str, version: str) -> Path:
    return SETTINGS / f"{job}.{version}.json"


def label_of_settings(path: str | Path) -> str:
    return str(path).rpartition(f"{SETTINGS}/")[2].rsplit(".", 2)[0]


def is_reported(results: ResultsFolder, report_settings: str) -> bool:
    if not all((results / path).exists() for path in (REPORTED, layout.RESOLVED_CONFIG, layout.SUMMARY)):
        return False
    return (results / REPORTED).read_text() == Path(report_settings).name


def summary_of(results: ResultsFolder) -> str:
    """What a run ends with."""
    return f"{(results / layout.SUMMARY).read_text(encoding='utf-8')}\nReport: {results / layout.PAGE}"
