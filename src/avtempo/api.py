"""avtempo from Python. Nothing here changes the working folder or a signal handler, or needs an event loop."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.items import Utterance, joined
from avtempo.core.layout import ResultsFolder
from avtempo.workflow.runner import run_workflow

if TYPE_CHECKING:
    import pandas as pd

    from avtempo.comparison import RunComparison
    from avtempo.comparison.pairs import NamedPairs

PathLike = str | os.PathLike[str]


class Results:
    """What a results folder held when it was loaded. A later run in that folder does not change it."""

    def __init__(self, folder: ResultsFolder) -> None:
        from avtempo.core import tables

        metrics = folder / layout.METRICS
        if not metrics.is_file():
            raise Stop(f"There is no report in {folder}. Run the workflow first, or name the results folder.")
        self.folder: Path = folder.root
        self.report: Path = folder / layout.PAGE
        self.summary: str = (folder / layout.SUMMARY).read_text(encoding="utf-8")
        """What `avtempo run` ends with."""
        self.metrics: pd.DataFrame = tables.read_arrow(metrics).to_pandas()
        """A row for each number in the report."""
        pairs = self.metrics[["benchmark", "system"]].drop_duplicates().itertuples(index=False, name=None)
        self._tables = {
            (benchmark, system): {
                name: tables.read_arrow(folder / benchmark / system / f"{name}.parquet")
                for name in ("scores", "responses")
            }
            for benchmark, system in pairs
        }
        # For `compare`: in a notebook, the next run often goes into the same folder.
        kept = [layout.RESOLVED_CONFIG, layout.PROVENANCE]
        for benchmark, system in self._tables:
            kept += [Path(benchmark, f"{name}.parquet") for name in ("items", "references", "media")]
            kept += [Path(benchmark, system, f"{name}.parquet") for name in ("scores", "responses")]
        self._files = {path: (folder / path).read_bytes() for path in set(kept) if (folder / path).is_file()}

    def __repr__(self) -> str:
        return self.summary

    def _joined(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        parts = {pair: found[name].to_pandas() for pair, found in self._tables.items()}
        joined: pd.DataFrame = pd.concat(parts, names=["benchmark", "system"]).reset_index([0, 1])
        return joined.reset_index(drop=True)

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """A row for each benchmark, system, item and metric."""
        return self._joined("scores")

    @cached_property
    def responses(self) -> "pd.DataFrame":
        """A row for each benchmark, system and item. `text` joins its utterances."""
        rows = self._joined("responses")
        return rows.assign(text=[joined(Utterance(**one) for one in said) for said in rows["utterances"]])


def _as_json(value: Any) -> Any:
    """Paths and NumPy's numbers, as they turn up in a notebook."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def run(config: PathLike | Mapping[str, Any], *options: str, slurm: bool = False, verbose: bool = False) -> Results:
    """Run a config, given as a file or as a dict. `options` go to Snakemake, as in "--cores", "4"."""
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(config, Mapping):
            from avtempo.config.load import load_config

            text = json.dumps(dict(config), default=_as_json)
            load_config([], Path.cwd(), json.loads(text))  # so that a mistake is not blamed on a temporary file
            (config := Path(scratch, "config.json")).write_text(text)
        outcome = run_workflow(Path(config), options, slurm=slurm, verbose=verbose)
    if outcome.results is None or not outcome.has_report:
        raise Stop("The run made no report, since its options asked for a dry run or for some steps alone.")
    return Results(outcome.results)


def locate(results: PathLike) -> ResultsFolder:
    """A results folder, named itself or by its config."""
    if not Path(results).is_file():
        return ResultsFolder(Path(results))
    from avtempo.config.stored import load_config_of_results

    return load_config_of_results(Path(results)).folder


def load(results: PathLike = "results") -> Results:
    """The results of a finished run. Give its folder or its config."""
    return Results(locate(results))


def rescore(results: PathLike = "results") -> Results:
    """Score the stored responses and verdicts again, with no data, key or call. Give their folder or its config."""
    from avtempo.workflow.rescore import rescore

    return Results(rescore(Path(results)))


@contextmanager
def _on_disk(results: PathLike | Results) -> Iterator[ResultsFolder]:
    if not isinstance(results, Results):
        yield locate(results)
        return
    if layout.RESOLVED_CONFIG not in results._files:
        raise Stop(f"{results.folder} had no {layout.RESOLVED_CONFIG} when it was loaded, so it cannot be compared.")
    with tempfile.TemporaryDirectory() as scratch:
        for path, content in results._files.items():
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_bytes(content)
        yield ResultsFolder(Path(scratch))


def compare(
    old: PathLike | Results,
    new: PathLike | Results,
    systems: "NamedPairs" = (),
    benchmarks: "NamedPairs" = (),
    trust_ids: bool = False,
) -> "RunComparison":
    """What changed between two runs, each given as a results folder, its config or a loaded `Results`.

    `systems` and `benchmarks` name the pairs to compare, as {old name: new name}. By default they pair by name.
    With `trust_ids`, items pair by id even where their question or reference differs.
    """
    from avtempo.comparison import compare_folders

    with _on_disk(old) as before, _on_disk(new) as after:
        return compare_folders(before, after, systems, benchmarks, trust_ids=trust_ids)
