"""How often a run loads a served model."""

import shlex
import sys
from collections.abc import Iterator

from perf import releases
from perf.measure import REPOSITORY, Bench, Figure, require, run_project

SYSTEMS, SHARDS, QUESTIONS = 8, 4, 24
SERVER = """\
import sys, threading
from perf.server import StandIn

def note(word):
    with open(sys.argv[2], "a") as file:
        print(word, file=file)
    return "1.5"

note("start")
with StandIn(lambda body: note("reply"), port=int(sys.argv[1])):
    threading.Event().wait()
"""


def starts(bench: Bench) -> Iterator[Figure]:
    script, notes = bench.folder() / "server.py", bench.folder() / "notes.txt"
    script.write_text(SERVER)
    python = shlex.join(["env", f"PYTHONPATH={REPOSITORY}", sys.executable, str(script)])
    system = {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}
    release = releases.trace(bench.folder(), QUESTIONS, QUESTIONS, None, 18, categories=1)
    folder = bench.project(
        models={"m": {"model": "hosted_vllm/stand-in", "serve": f"{python} {{port}} {shlex.quote(str(notes))}"}},
        systems={f"s{number}": system | {"params": {"max_tokens": 10 + number}} for number in range(SYSTEMS)},
        benchmarks={"b": release | {"shards": SHARDS}},
    )
    done, said = run_project(folder), notes.read_text().split()
    require(said.count("reply") == SYSTEMS * QUESTIONS, "each system was asked each question once")
    what, note = f"starts for {SYSTEMS} systems in {SHARDS} shards", f"The whole command took {done.wall:.0f} s"
    yield Figure(what, said.count("start"), 1, "starts", at_most=1, note=note)
