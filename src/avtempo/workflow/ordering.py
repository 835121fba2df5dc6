"""Making `ancient` inputs safe to use for order alone.

When a job must run, Snakemake skips its checks on every job downstream, taking it that they will run too. But
across an `ancient` input they do not, so a job whose own settings had changed would keep its old output.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any


class _Triggered:
    """For each job, the jobs that must run whenever it does."""

    def __init__(self, depending: Any) -> None:
        self._depending = depending

    def __getitem__(self, job: Any) -> dict[Any, Any]:
        return {later: files for later, files in self._depending[job].items() if not all(f.is_ancient for f in files)}


@cache
def check_jobs_behind_ancient_inputs() -> None:
    from snakemake.dag import DAG

    update_needrun = DAG.update_needrun

    async def updating(dag: Any, *arguments: Any, **options: Any) -> None:
        def bfs(direction: Any, *jobs: Any, **more: Any) -> Iterator[Any]:
            yield from DAG.bfs(dag, _Triggered(direction) if direction is dag.depending else direction, *jobs, **more)

        dag.bfs = bfs
        try:
            await update_needrun(dag, *arguments, **options)
        finally:
            vars(dag).pop("bfs", None)

    DAG.update_needrun = updating
