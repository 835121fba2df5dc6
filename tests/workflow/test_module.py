"""The workflow as a module of a user's own."""

import pytest

from support.project import BIN
from support.server import error
from support.trace import record, trace_release

SNAKEFILE = """\
from avtempo.workflow import SNAKEFILE

configfile: "my.yaml"

rule all:
    input: "table.csv"

module evaluation:
    snakefile: str(SNAKEFILE)
    config: config
{more}
use rule * from evaluation as av_*

rule table:
    input: "{results}/report/metrics.csv", "notes.txt"
    output: "table.csv"
    shell: "cat {{input}} > {{output}}"

onsuccess:
    print("their own success handler")

onerror:
    print("their own error handler")
"""


def importing(project, server, results="results", more=""):
    trace_release(project.folder / "data", [record("a")])
    project.config |= {
        "models": {"m": server.model()},
        "systems": {"s": {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}},
        "benchmarks": {"trace": {"format": "avtrace", "annotations": "data/test.json", "sha256": "any"}},
    }
    (project.folder / "notes.txt").write_text("their own file")
    (project.folder / "Snakefile").write_text(SNAKEFILE.format(results=results, more=more))

    def run(ok=True):
        project.save()
        return project.execute([BIN / "snakemake", "--cores", "2"], ok)

    return run


@pytest.mark.slow
def test_it_leaves_the_importer_its_folder_target_and_handlers_and_keeps_its_own(project, serve):
    server = serve(lambda request: "2.5")
    run = importing(project, server)
    printed = run()
    assert "Report: " in printed and "their own success handler" in printed
    assert project.scores("trace", "s")["a", "acc@1s"] == 1 and len(server.take()) == 1
    assert "acc@1s" in (table := (project.folder / "table.csv").read_text()) and table.endswith("their own file")
    written = {path.name for path in project.folder.iterdir()} - {"Snakefile", "my.yaml", "data", "notes.txt"}
    assert written == {".snakemake", "results", "table.csv"}
    assert "Nothing to be done" in run()

    project.config["models"]["m"]["revision"] = "next"
    server.reply = lambda request: error(401)
    printed = run(ok=False)
    assert "refused the key" in printed and "their own error handler" in printed
    assert not (project.results / "report").exists() and not (project.results / "trace/s/scores.parquet").exists()


@pytest.mark.slow
def test_a_prefix_goes_in_front_of_the_results_folder(project, serve):
    importing(project, serve(lambda request: "2.5"), "evaluation/results", '    prefix: "evaluation"\n')()
    assert list(project.folder.glob("evaluation/results/journal/m/*.jsonl")) and not project.results.exists()
    assert "1.000" in project.avtempo("rescore", "evaluation/results")
