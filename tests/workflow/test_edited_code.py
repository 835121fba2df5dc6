"""In one Python process, the user's own code runs as it stands on disk."""

import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

import avtempo
from avtempo.config.load import load_config
from avtempo.core.code import code_digest, modules_used
from support.project import REPOSITORY, write_lines

STRATEGY = """
from avtempo.systems.baselines import Constant
{}
class Mine(Constant):
    size: int = SIZE
"""


@pytest.fixture(autouse=True)
def forget_loaded_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def folder(project):
    """Of a benchmark on which the one reply has an IoU of 0.5."""
    folder = project.folder / "grounding"
    shutil.copytree(REPOSITORY / "examples/grounding", folder, ignore=shutil.ignore_patterns("__pycache__"))
    query = {"id": "q", "video": "a.mp4", "duration": 10, "query": "A door opens.", "start": 2, "end": 6}
    write_lines(project.folder / "queries.jsonl", [query])
    write_lines(project.folder / "replies.jsonl", [{"id": "q", "response": "From 4 s to 6 s."}])
    project.config["systems"] = {"theirs": {"strategy": "imported", "path": "replies.jsonl"}}
    project.config["benchmarks"] = {"spans": {"format": "grounding:Grounding", "annotations": "queries.jsonl"}}
    return folder


def edit(path, old, new):
    """The file keeps its time, as in an edit within the second."""
    text, status = path.read_text(), path.stat()
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def miou(results):
    row = results.metrics.set_index("metric").loc["miou"]
    return row["value"], dict(word.split(":", 1) for word in row["signature"].split("|"))


def test_a_mended_file_runs_under_its_own_digest_and_so_does_a_module_that_it_imports(project, folder, monkeypatch):
    (project.folder / "lib").mkdir()
    (helper := project.folder / "lib/my_lab.py").write_text("BONUS = 0\n")
    monkeypatch.syspath_prepend(helper.parent)
    edit(folder / "scoring.py", "100.0 * found,", "100.0 * found + BONUS,")
    edit(folder / "scoring.py", "from typing", "import yaml\nfrom my_lab import BONUS\nfrom typing")
    project.run()
    seen = [miou(avtempo.load(project.results))]
    edit(folder / "scoring.py", "100.0 * found", "120.0 * found")
    seen.append(miou(avtempo.rescore(project.results)))
    for_snakemake = code_digest("grounding.scoring")
    edit(helper, "0", "7")
    seen.append(miou(avtempo.rescore(project.results)))
    assert [value for value, _ in seen] == [50, 60, 67]
    assert len({signature["format"] for _, signature in seen}) == 3
    assert code_digest("grounding.scoring") != for_snakemake and "yaml" not in modules_used("grounding.scoring")


def test_a_rescore_names_the_code_that_made_the_readings_that_it_keeps(project, folder):
    project.run()
    before = miou(avtempo.load(project.results))[1]
    edit(folder / "grading.py", "case.response.text", "case.response.text.lower()")
    assert miou(avtempo.rescore(project.results))[1].keys() - before.keys() == {"grading"}
    project.run()
    assert miou(avtempo.load(project.results))[1].keys() == before.keys()


def test_a_strategy_that_the_user_imported_and_then_edited_is_loaded_again(project, folder, monkeypatch):
    def loaded():
        return load_config([project.save()], project.folder).systems["mine"]

    (file := project.folder / "mine.py").write_text(STRATEGY.format("SIZE = 1"))
    project.config["systems"] = {"mine": {"strategy": "mine.py:Mine", "response": "A"}}
    monkeypatch.syspath_prepend(project.folder)
    import_module("mine")
    edit(file, "SIZE = 1", "SIZE = 2")
    first = loaded()
    assert first.size == 2 and type(loaded()) is type(first)
    edit(file, "SIZE = 2", "SIZE = /")
    with pytest.raises(avtempo.Stop, match="SyntaxError"):
        loaded()
    edit(file, "SIZE = /", "SIZE = 3")
    assert loaded().size == 3


def test_a_prompt_that_is_added_to_the_folder_is_found(project, folder):
    load_config([project.save()], project.folder)
    (folder / "prompts/hint.j2").write_text("Look twice.")
    assert "hint" in load_config([project.save()], project.folder).benchmarks["spans"].prompt_digests()


def test_a_second_thread_waits_for_a_file_that_is_half_loaded(project, folder, monkeypatch):
    begun, second_ended = threading.Event(), threading.Event()
    monkeypatch.setattr(threading, "pause", lambda: begun.set() or second_ended.wait(0.5), raising=False)
    (project.folder / "mine.py").write_text(STRATEGY.format("import threading\nthreading.pause()\nSIZE = 1"))
    project.config["systems"] = {"mine": {"strategy": "mine.py:Mine", "response": "A"}}
    arguments = [project.save()], project.folder
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(load_config, *arguments)
        assert begun.wait(60)
        second = load_config(*arguments)
        second_ended.set()
    assert type(first.result().systems["mine"]) is type(second.systems["mine"])
