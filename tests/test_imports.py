"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import avtempo

PACKAGE = Path(avtempo.__file__).parent
ABOVE = {"job", "cli", "stages", "workflow", "report", "check"}


def imported_by(part):
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((f"{node.module}.{name.name}", path) for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((name.name, path) for name in node.names)


@pytest.mark.parametrize(
    ("part", "barred"),
    [
        ("benchmarks", {"systems"}),
        ("systems", {"benchmarks"}),
        ("models", {"benchmarks", "systems"}),
        ("media", {"benchmarks", "systems"}),
    ],
)
def test_a_part_imports_nothing_beside_or_above_it(part, barred):
    ours = [(name.split(".")[1], path) for name, path in imported_by(part) if name.startswith("avtempo.")]
    assert ours and [(name, path) for name, path in ours if name in barred | ABOVE] == []


def test_only_models_imports_litellm():
    assert {path.parent.name for name, path in imported_by("") if name.partition(".")[0] == "litellm"} == {"models"}
