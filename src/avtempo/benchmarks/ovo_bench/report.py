"""What keeps an OVO-Bench number from being compared with a printed one."""

from collections.abc import Iterator

from avtempo.benchmarks.ovo_bench import SHA256
from avtempo.benchmarks.reporting import Conditions


def departures(conditions: Conditions) -> Iterator[str]:
    if conditions.annotations_sha256 != SHA256:
        yield "not the official annotations"
    if conditions.signature["protocol"] != "released" and not conditions.imported:
        yield "not the released protocol"
