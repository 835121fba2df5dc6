"""The run's settings, as the page shows them: without secrets."""

import json
from typing import Any, NamedTuple

import yaml
from pydantic import BaseModel

from avtempo.core.redaction import redact
from avtempo.report.inputs import ReportConfig
from avtempo.report.shareable import Shareable
from avtempo.report.table import Cell, Table, cells


class ShownSettings(NamedTuple):
    table: Table
    """Those that are not at their defaults."""
    everything: str


def _changed(entry: Any, shown: Any) -> Any:
    if not isinstance(entry, BaseModel):
        return shown
    fields = type(entry).model_fields
    return {
        key: _changed(getattr(entry, key), value)
        for key, value in shown.items()
        if key not in fields or getattr(entry, key) != fields[key].get_default(call_default_factory=True)
    }


def _yaml(value: Any, *, one_line: bool) -> str:
    return str(yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=one_line, width=2**30))


def shown_settings(config: ReportConfig) -> ShownSettings:
    shareable = json.loads(redact(json.dumps(Shareable(config).config)))
    shown = {part: shareable[part] for part in ("models", "systems", "benchmarks", "report")}
    entries = [
        (part.removesuffix("s"), name, _changed(entry, settings))
        for part in ("models", "systems", "benchmarks")
        for entry, (name, settings) in zip(getattr(config, part).values(), shown[part].items(), strict=True)
    ]
    entries.append(("report", "", _changed(config.report, shown["report"])))
    rows = [
        cells(kind, name, Cell(_yaml(changed, one_line=True).strip()[1:-1], style="code"))
        for kind, name, changed in entries
        if changed
    ]
    notes = ["Settings at their defaults are left out. A value that might be a secret reads [withheld]."]
    return ShownSettings(
        Table("settings", "Settings", cells("Kind", "Name", "Settings"), rows, notes), _yaml(shown, one_line=False)
    )
