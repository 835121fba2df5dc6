"""Finding a plug-in's code without importing it, so that an edit gets new replies."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from avtempo.errors import Stop
from avtempo.files import digest
from avtempo.models.environments import tail
from avtempo.models.hosting import Environment
from avtempo.models.weights import content_digest
from avtempo.systems.plugin.process import Launch

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)
_LOOKUP_SECONDS = 120


def _sources(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return [file for file in files if file.is_file()]


def _imported(file: Path) -> Iterator[str]:
    for package, modules in _IMPORT.findall(file.read_text(encoding="utf-8", errors="replace")):
        yield from [package] if package else re.findall(r"(?:^|,)\s*(\w+)", modules)


def _with_neighbours(file: Path) -> set[Path]:
    """The file, and the modules and packages beside it that it imports, however indirectly."""
    found, pending = {file}, [file]
    names: set[str] = set()
    while pending:
        for name in set(_imported(pending.pop())) - names:
            names.add(name)
            new = {*_sources(file.parent / f"{name}.py"), *_sources(file.parent / name)} - found
            found |= new
            pending += new
    return found


def _installed(target: str, environment: Environment | None, folder: Path) -> list[object]:
    with tempfile.TemporaryDirectory(prefix="avtempo-") as scratch:
        command = Launch(environment, folder).command(Path(scratch), "locate", target)
        try:
            done = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LOOKUP_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise Stop(f"the environment's Python did not look up {target!r} within {_LOOKUP_SECONDS} s") from None
    if done.returncode:
        raise Stop(
            f"the environment's Python could not look up {target!r}:\n{tail(done.stderr.decode(errors='replace'))}"
        )
    found = json.loads(done.stdout.splitlines()[-1])
    if "mistake" in found:
        raise Stop(found["mistake"])
    roots = [Path(path) for path in found["paths"]]
    files = [(str(file.relative_to(root)), content_digest(file)) for root in roots for file in _sources(root)]
    return [found["class"], files]


def code_of(target: str, environment: Environment | None, folder: Path) -> str:
    """A digest of the plug-in's code, whatever folder it lies in."""
    place, _, name = target.rpartition(":")
    if place.endswith(".py"):
        if not (file := Path(place)).is_file():
            raise Stop(f"the plug-in's file {file} does not exist")
        try:
            files = sorted(_with_neighbours(file))
        except OSError as error:
            raise Stop(f"the plug-in's code cannot be read: {error}") from error
        return digest([name, file.name, [(str(one.relative_to(file.parent)), content_digest(one)) for one in files]])
    # These two are made only when a job needs them, and what defines them stands for the code in them.
    if environment and environment.conda:
        return digest([target, content_digest(environment.conda)])
    if environment and (image := environment.container):
        return digest([target, image if "://" in image else content_digest(folder / Path(image).expanduser())])
    return digest(_installed(target, environment, folder))
