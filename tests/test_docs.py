"""The docs against the code: config keys, defaults, examples and links."""

import json
import re
import typing
from pkgutil import resolve_name

import pytest
from pydantic import BaseModel

from avtempo.benchmarks import FORMATS
from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.base import Benchmark
from avtempo.benchmarks.streamarena import StreamArena
from avtempo.config.load import load_config
from avtempo.config.schema import Config
from avtempo.models.settings import Model
from avtempo.systems import STRATEGIES
from avtempo.systems.base import System
from avtempo.systems.chat import ChatSystem
from avtempo.systems.inputs import Input
from avtempo.systems.search.settings import Search
from support.project import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("README.md"), *REPOSITORY.glob("[a-z]*/README.md")])
REFERENCE = (REPOSITORY / "config/README.md").read_text()


def own_fields(section, base=BaseModel):
    inherited = {} if base is BaseModel else base.model_fields
    return {name: field for name, field in section.model_fields.items() if name not in inherited}


def strategy(name, base=ChatSystem):
    return own_fields(resolve_name(STRATEGIES[name]), base)


BASELINES = ("imported", "constant", "prior", "silent", "fixed_delay", "signal_detector", "change_detector")
SECTIONS = {
    "Top level": own_fields(Config),
    "A model": own_fields(Model),
    "A system": own_fields(System),
    "Any chat strategy": own_fields(ChatSystem, System),
    "Input": own_fields(Input),
    "`offline`": strategy("offline"),
    "`recent_window`": strategy("recent_window"),
    "`text_summary`": strategy("text_summary"),
    "Baselines and imports": {key: field for name in BASELINES for key, field in strategy(name, System).items()},
    "Search": own_fields(Search),
    "A benchmark": own_fields(Benchmark),
    "`avtrace`": own_fields(AVTrace, Benchmark),
    "`streamarena`": own_fields(StreamArena, Benchmark),
}


def as_written(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, bool):
        return f"`{json.dumps(field.default)}`"
    if isinstance(field.default, tuple) and field.default:
        return f"`{'x'.join(map(str, field.default))}`"
    return (
        ""
        if (not field.default and field.default != 0) or isinstance(field.default, BaseModel)
        else f"`{field.default}`"
    )


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_config_reference_has_each_key_and_default(heading):
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", REFERENCE, re.MULTILINE | re.DOTALL)[1]
    rows = [
        (re.findall(r"`(\w+)`", keys), default.strip())
        for keys, default in re.findall(r"^\|( `.*?)\|(.*?)\|", section, re.MULTILINE)
    ]
    fields = SECTIONS[heading]
    assert sorted(key for keys, _ in rows for key in keys) == sorted(fields)
    assert {keys[0]: default for keys, default in rows if len(keys) == 1} == {
        keys[0]: as_written(fields[keys[0]]) for keys, _ in rows if len(keys) == 1
    }


def all_keys(annotation, seen):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            yield name
            yield from all_keys(field.annotation, seen)
    for argument in typing.get_args(annotation):
        yield from all_keys(argument, seen)


def test_every_key_strategy_and_format_is_on_some_page():
    sections, seen = [Config, *map(resolve_name, [*STRATEGIES.values(), *FORMATS.values()])], set()
    words = {key for section in sections for key in all_keys(section, seen)} | {*STRATEGIES, *FORMATS}
    code = " ".join(span for page in PAGES for span in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL))
    assert len(words) > 100 and words - set(re.findall(r"[\w-]+", code)) == set()


def test_each_whole_config_in_the_docs_loads(tmp_path):
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    whole = [block for block in blocks if {"systems:", "benchmarks:"} <= set(block.splitlines())]
    assert len(whole) >= 3
    for block in whole:
        (tmp_path / "my.yaml").write_text(block)
        assert load_config([tmp_path / "my.yaml"], REPOSITORY).benchmarks


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?://)([^)]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target
