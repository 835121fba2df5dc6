"""Finding a plug-in's code without importing it, so that an edit gets new replies."""

import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from avtempo.core.errors import Stop
from avtempo.core.files import digest
from avtempo.core.imports import imported_modules
from avtempo.models.environments import tail
from avtempo.models.hosting import Environment
from avtempo.models.weights import content_digest
from avtempo.systems.plugin.process import Launch

_LOOKUP_SECONDS = 120
_COMPILE = """
import sys
for name in sys.argv[1:]:
    try:
        compile(open(name, "rb").read(), name, "exec")
    except (SyntaxError, ValueError) as error:
        print("%s, line %s, is not valid Python: %s" % (name, getattr(error, "lineno", 1) or 1, error.args[0]))
"""
_FIND_EDITABLE = """
import importlib.util, sys, sysconfig
for name in sys.argv[1:]:
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    for place in spec and (spec.submodule_search_locations or [spec.origin]) or ():
        if place and not place.startswith(sysconfig.get_path("stdlib")) and "-packages/" not in place:
            print(place)
"""


def _sources(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return [file for file in files if file.is_file()]


def _with_neighbours(file: Path) -> set[Path]:
    """The file, and the modules and packages beside it that it imports, however indirectly."""
    found, pending = {file}, [file]
    names: set[str] = set()
    while pending:
        for name in {name.partition(".")[0] for name in imported_modules(pending.pop(), file.parent)} - names:
            names.add(name)
            new = {*_sources(file.parent / f"{name}.py"), *_sources(file.parent / name)} - found
            found |= new
            pending += new
    return found


def _python(environment: Environment | None) -> str:
    return str(environment.venv / "bin" / "python") if environment and environment.venv else sys.executable


def _check_syntax(start: set[Path], root: Path, own: set[Path], environment: Environment | None) -> None:
    """Only its own Python can say what is valid, and only files that it is sure to import need be."""
    if environment and not environment.venv:
        return  # any other environment is made only when a job needs it
    reached, pending = set(start), list(start)
    while pending:
        names = imported_modules(pending.pop(), root, conditional=False)
        new = {file for name in names for file in _files_of(name, root)} & (own - reached)
        reached |= new
        pending += new
    command = [_python(environment), "-I", "-S", "-c", _COMPILE, *map(str, sorted(reached))]
    # An environment that does not work is named when the plug-in starts.
    with suppress(OSError, subprocess.TimeoutExpired):
        if errors := subprocess.run(command, capture_output=True, timeout=_LOOKUP_SECONDS).stdout:
            raise Stop("; ".join(errors.decode(errors="replace").splitlines()))


def _files_of(module: str, root: Path) -> set[Path]:
    """The files that importing it may run."""
    path = Path(*module.split("."))
    return {root / name for part in (path, *path.parents[:-1]) for name in (f"{part}.py", part / "__init__.py")}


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
    for root in roots:
        own = {file for file in _sources(root) if file.suffix == ".py"}
        _check_syntax(_files_of(found["class"].partition(":")[0], root.parent) & own, root.parent, own, environment)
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
        _check_syntax({file}, file.parent, set(files), environment)
        return digest([name, file.name, [(str(one.relative_to(file.parent)), content_digest(one)) for one in files]])
    # These environments are built on demand, so their definitions are hashed instead of their code.
    if environment and (definition := environment.conda or environment.requirements):
        return digest([target, content_digest(definition)])
    if environment and (image := environment.container):
        return digest([target, image if "://" in image else content_digest(folder / Path(image).expanduser())])
    return digest(_installed(target, environment, folder))


def editable_libraries(target: str, environment: Environment | None) -> str:
    """A digest of the libraries that a plug-in's file imports from a working copy, as after `pip install -e`."""
    place = target.rpartition(":")[0]
    if not place.endswith(".py") or (environment and not environment.venv):
        return ""
    folder = Path(place).parent
    names = {
        name.partition(".")[0] for file in _with_neighbours(Path(place)) for name in imported_modules(file, folder)
    }
    command = [_python(environment), "-c", _FIND_EDITABLE, *sorted(names - {"", "avtempo", "avtempo_plugin"})]
    # An environment that does not work is named when the plug-in starts.
    with suppress(OSError, subprocess.TimeoutExpired), tempfile.TemporaryDirectory() as empty:
        found = subprocess.run(command, cwd=empty, capture_output=True, text=True, timeout=_LOOKUP_SECONDS).stdout
        roots = [Path(line) for line in found.splitlines() if Path(line).is_absolute()]
        files = [
            (str(file.relative_to(root.parent)), content_digest(file)) for root in roots for file in _sources(root)
        ]
        return digest(files) if files else ""
    return ""
