"""A user's own prompts are checked when the config is loaded."""

import re
from pathlib import Path

import jinja2
import pytest
from jinja2 import meta

import avtempo
from avtempo.benchmarks.base import Case
from avtempo.benchmarks.streamarena.grading import grade
from avtempo.config.load import load_config
from avtempo.core.errors import Stop
from avtempo.core.items import Reference, Response, Utterance
from avtempo.core.prompts import Prompted, prompt_variables
from avtempo.media.view import View
from avtempo.systems.offline import Offline
from support.driving import drive, item, make_system, with_calls

FOLDERS = sorted({path.parent for path in Path(avtempo.__file__).parent.rglob("*.j2")})


def load(folder, template, system=None, benchmark=None):
    (folder / "mine.j2").write_text(template)
    given = {
        "models": {"m": {"model": "hosted_vllm/m", "api_base": "http://127.0.0.1:1/v1"}},
        "systems": {"s": {"strategy": "offline", "model": "m"} | (system or {})},
        "benchmarks": {"b": {"format": "streamarena", "annotations": "a", "media": "v", "judge": "m"}},
    }
    given["benchmarks"]["b"] |= benchmark or {}
    return load_config([], folder, given)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: "/".join(folder.parts[-2:]))
def test_each_built_in_prompt_has_its_variables_listed(folder):
    """A fixture in conftest.py compares the lists with each call of `render`."""
    listed = prompt_variables(folder)
    assert sorted(listed) == sorted(path.stem for path in folder.glob("*.j2"))
    for name, variables in listed.items():
        tree = jinja2.Environment().parse((folder / f"{name}.j2").read_text())
        assert meta.find_undeclared_variables(tree) <= set(variables), name
    owner = type(Prompted)("Owner", (Prompted,), {"__module__": __name__, "prompt_folder": folder})
    assert list(owner(prompts={name: folder / f"{name}.j2" for name in listed}).prompt_mistakes()) == []


@pytest.mark.parametrize("kind", ["ask", "watch"])
def test_a_replacement_can_use_every_listed_variable(tmp_path, serve, kind):
    """These are the prompts that no other test renders in its own process."""
    server = serve(lambda request: '{"correct": true, "reason": "it is"}')
    models, asked = {"m": server.model()}, item(kind=kind, time=1, until=2)

    def using_all(owner, name):
        variables = owner.listed_variables()[name]
        (tmp_path / f"{name}.j2").write_text(" ".join(f"{one}={{{{ {one} }}}}" for one in variables))
        return {"prompts": {name: str(tmp_path / f"{name}.j2")}}

    system = {"strategy": "recent_window", "model": "m"}
    system |= using_all(make_system(**system), kind)
    judged = using_all(load(tmp_path, "").benchmarks["b"], "judge_alert" if kind == "watch" else "judge_answer")
    config = load(tmp_path, "", system, judged)
    drive(config.systems["s"], [asked], View.blank(3, ()), models, tmp_path)
    assert "prompt=What is it?" in server.take()[0].text
    response = Response("1", utterances=(Utterance("red", 2, 2),))
    case = Case(asked, response, Reference("1", {"answer": "red", "ref_sec": 2}))
    assert with_calls(models, tmp_path, lambda calls: grade(config.benchmarks["b"], case, calls))["correct"]
    assert 'reference="red"' in server.take()[0].text


@pytest.mark.parametrize(
    ("where", "keys", "usable"),
    [
        ({"benchmark": {"prompts": {"judge_answer": "mine.j2"}}}, "b.prompts.judge_answer", "question, reference"),
        ({"system": {"prompts": {"ask": "mine.j2"}}}, "s.prompts.ask", "prompt, history"),
        ({"system": {"search": {"folder": ".", "prompts": {"tools": "mine.j2"}}}}, "search.prompts.tools", "pictures"),
        ({"system": {"strategy": "streammind", "prompts": {"look": "mine.j2"}}}, "s.prompts.look", "request"),
    ],
)
def test_a_misspelt_variable_is_named(tmp_path, where, keys, usable):
    with pytest.raises(Stop, match=rf"{keys}: .*mine\.j2, line 2: 'refrence' is undefined. It can use: {usable}"):
        load(tmp_path, "Is it right?\n{% for n in range(2) %}{{ n }}{{ refrence.strip() }}{% endfor %}", **where)


@pytest.mark.parametrize(
    "template",
    [
        "{{ language }}",  # which the built-in prompt leaves unused
        "{{ hint | default('none') }}",
        "{% if hint is defined and hint %}{{ hint }} {{ more }}{% endif %}x",
        "{{ 'none' if hint is undefined else hint }}",
        "{% if question %}{% set hint = 1 %}{% else %}{% set hint = 2 %}{% endif %}{{ hint }}",
        "{% macro say(word) %}{{ word }}{% endmacro %}{% for n in range(2) %}{{ say(loop.index) }}{% endfor %}",
    ],
)
def test_a_prompt_that_can_be_filled_in_is_accepted(tmp_path, template):
    config = load(tmp_path, template, benchmark={"prompts": {"watch": "mine.j2"}})
    assert config.benchmarks["b"].render("watch", question="q", language="en")


def test_an_edit_counts_at_the_next_load(tmp_path):
    for text in ("one", "two"):
        config = load(tmp_path, text, benchmark={"prompts": {"watch": "mine.j2"}})
        assert config.benchmarks["b"].render("watch", question="q", language="en") == text


def test_code_from_outside_is_checked_only_if_it_lists_its_variables(tmp_path):
    def mistakes(parent, **attributes):
        section = type(parent)("Theirs", (parent,), {"__module__": __name__, **attributes})
        settings = {"strategy": "theirs", "model": "m"} if parent is Offline else {}
        return list(section(prompts={"ask": tmp_path / "mine.j2"}, **settings).prompt_mistakes())

    (tmp_path / "mine.j2").write_text("{{ their_own }}")
    for name in ("unlisted", "listed"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "ask.j2").write_text("{{ query }}")
    (tmp_path / "listed/variables.yaml").write_text("ask: [query]")
    assert mistakes(Offline) == mistakes(Prompted, prompt_folder=tmp_path / "unlisted") == []
    assert "It can use: query." in mistakes(Prompted, prompt_folder=tmp_path / "listed")[0][1]


def judged(folder, template):
    benchmark = load(folder, template, benchmark={"prompts": {"judge_answer": "mine.j2"}}).benchmarks["b"]
    return benchmark.render("judge_answer", question="Why?", reference="2.5", reply=["a", "b"])


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ('{question}\n{{\n "a": {{"b": <0 or 1>}}\n}}', 'Why?\n{\n "a": {"b": <0 or 1>}\n}'),  # for str.format
        ('{question} {"a": {"b": 1}} {start: 1, end: 2}', 'Why? {"a": {"b": 1}} {start: 1, end: 2}'),  # for str.replace
        ("{{{question}}} {{}} { reference :.2f}", "{Why?} {} 2.50"),
        ("{reply}\n{reply[1]}", "a\nb\nb"),
        (r"{question} In \boxed{}, as \boxed{A}.", r"Why? In \boxed{}, as \boxed{A}."),
        (r"{{ question }} In \boxed{}.", r"Why? In \boxed{}."),
        ("{{ question }} Reply {start}-{end}, or {}.", "Why? Reply {start}-{end}, or {}."),
        ('{{ question }} {"correct": true}', 'Why? {"correct": true}'),
        ("{{ question }} {% raw %}{start} {}{% endraw %} <reply> 5%s", "Why? {start} {} <reply> 5%s"),
    ],
)
def test_a_format_string_is_filled_in_and_its_other_braces_are_kept(tmp_path, template, text):
    assert judged(tmp_path, template) == text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("Grade.\n{}\n{}", "line 2: {} would be sent as it stands"),
        ("{question}\n{0}", "line 2: {0} would be sent"),
        ("{{ question }}\n\n{reply}", "line 3: {reply} would be sent"),
        ("{% if question %}\n{question}\n{% endif %}", "line 2: {question} would be sent"),
        ('{{ question }} {reply} {{"a": 1}}', "is not a valid Jinja template"),
        ("{{ question }} {' '.join(reply)}", "{' '.join(reply)} would be sent"),
        ("{question}\n{ground_truth}", "line 2: 'ground_truth' is undefined. It can use: question, reference, reply"),
        (" \n", "mine.j2 is empty"),
        ("Grade %s.", "%s would be sent"),
        ("Grade $reply.", "$reply would be sent"),
        ("Grade [REPLY].", "[REPLY] would be sent"),
    ],
)
def test_a_placeholder_that_would_stay_unfilled_is_named(tmp_path, template, message):
    with pytest.raises(Stop, match=re.escape(message)):
        judged(tmp_path, template)
