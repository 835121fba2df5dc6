"""The report's explorer in Chromium, from a change of a control to the painted page."""

import shutil
import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from avtempo.config.load import load_config
from avtempo.core import tables
from avtempo.core.items import Grade
from avtempo.stages.report import report
from perf import releases
from perf.measure import Bench, Figure, require, run_project

RECORDS, VIDEOS, SYSTEMS, LIMIT_MS = 7000, 70, 16, 200
NAMES = [f"mine-step-{1000 * (number + 1)}-fps2-audio-off" for number in range(SYSTEMS)]
CHANGES = {
    "a task": {"task": "Cat7"},
    "a status": {"status": "invalid"},
    "not fully right": {"status": "imperfect"},
    "systems differ": {"differ": "systems"},
    "a pair differs": {"system": NAMES[0], "other": NAMES[1], "differ": "systems"},
    "a search": {"search": "part 69"},
    "a sort with two filters": {"sort": "gap", "status": "imperfect", "differ": "systems"},
}
# It ends once a frame is painted with the new list and its open item.
_TIMED = """async (choices) => {
  const form = document.getElementById("filters"), list = document.getElementById("list"), old = list.firstChild;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const isDrawn = () => list.firstChild !== old &&
    (list.querySelector("[aria-current]")?.dataset.id ?? "") === document.getElementById("item").dataset.id;
  const started = performance.now();
  for (const [name, value] of Object.entries(choices)) form.elements[name].value = value;
  form.elements.task.dispatchEvent(new Event("input", { bubbles: true }));
  do await frame(); while (!isDrawn());
  await frame();
  return performance.now() - started;
}"""


def _page(bench: Bench) -> Path:
    """Two systems are scored by a run, and the rest are copies of them: scoring is another row's to measure."""
    data, scored = bench.folder(), NAMES[:2]
    systems = {name: releases.imported_trace(data / f"{name}.jsonl", RECORDS, 60) for name in scored}
    benchmarks = {"b": releases.trace(data, RECORDS, VIDEOS, None, 60)}
    project = bench.project(systems=systems, benchmarks=benchmarks)
    run_project(project, *(f"b/{name}/scores.parquet" for name in scored))
    folder, originals = project / "results" / "b", dict(zip(NAMES, cycle(scored)))
    for name in NAMES[2:]:
        shutil.copytree(folder / originals[name], folder / name)
    path = folder / "normalized.parquet"
    grades, notes = tables.read(path, Grade), tables.read_notes(path)
    copies = (replace(one, system=name) for name in NAMES for one in grades if one.system == originals[name])
    tables.write(path, Grade, copies, notes)
    whole = bench.project(
        results=folder.parent,
        systems={name: systems[original] for name, original in originals.items()},
        benchmarks=benchmarks,
        report={"figures": False, "resamples": 1000},
    )
    report(load_config([whole / "my.yaml"], whole))
    return folder.parent / "report" / "index.html"


def _change(page: Page, choices: dict[str, str]) -> tuple[float, float]:
    """Milliseconds by the clock, and of CPU on the page's main thread."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    wall = page.evaluate(_TIMED, choices)
    cpu = next(
        one["value"] for one in session.send("Performance.getMetrics")["metrics"] if one["name"] == "TaskDuration"
    )
    session.detach()
    return wall, 1000 * cpu


def filtering(bench: Bench) -> Iterator[Figure]:
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(chromium, "Chromium is on PATH")
    path = _page(bench)
    times: dict[str, list[tuple[float, float]]] = {what: [] for what in CHANGES}
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for _ in range(bench.repeats):
            page = browser.new_page(viewport={"width": 1400, "height": 900})  # so that nothing is unpacked yet
            page.goto(f"{path.as_uri()}#explorer")
            page.wait_for_selector("#item[data-id]")
            require(page.locator("#list th").count() == SYSTEMS + 1, "every system is listed")
            for what, choices in CHANGES.items():
                times[what].append(_change(page, choices))
                count = int(page.inner_text("#count").split()[0].replace(",", ""))
                require(0 < count < RECORDS, f"{what} lists some of the items")
                page.evaluate(_TIMED, dict.fromkeys(choices, ""))
            page.close()
    for what, taken in times.items():
        wall, cpu = map(statistics.median, zip(*taken, strict=True))
        yield Figure(f"{what}, against the limit", wall, LIMIT_MS, "ms", at_most=1, note=f"{cpu:.0f} ms of CPU")
    yield Figure("the page", path.stat().st_size / 1e6, unit="MB")
