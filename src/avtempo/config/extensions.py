"""A format or a strategy that a config names by its code: `folder:Class`, `file.py:Class` or `package.module:Class`."""

import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source, find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import psutil

from avtempo.core import code
from avtempo.core.prompts import forget_prompt_folders

USING_CODE = threading.RLock()
"""Held by a thread that uses a config in this process, since loading another config may replace the user's modules."""
_CLOCK_SLACK = 2


class _NamedFiles:
    """Makes each file that a config names importable under its own name, so that its modules can import one another."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.files[name]) if name in self.files else None

    def add(self, path: Path) -> str:
        file, name = (path / "__init__.py", path.name) if path.is_dir() else (path, path.stem)
        if not file.is_file():
            raise ValueError(f"{file} does not exist")
        if not name.isidentifier():
            raise ValueError(f"{path} is imported by its name, so that name can hold only letters, digits and _")
        known = find_spec(name) if name in sys.modules or name not in self.files else None
        if known and known.origin and Path(known.origin).resolve() != file.resolve():
            raise ValueError(f"another module is called {name!r} ({known.origin}). Rename {path}")
        self.files[name] = file
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return name


_named_files = _NamedFiles()


def _import_as_it_stands(name: str) -> ModuleType:
    """Python keeps a module for the life of its process, and a notebook outlives many edits."""
    invalidate_caches()
    forget_prompt_folders()
    stale, known = code.forget_if_edited(), code.users_modules_read()
    new = {module: source.path for module, source in code.users_sources(name).items() if module not in known}
    began = psutil.Process().create_time() - _CLOCK_SLACK
    if any(module in sys.modules and path.stat().st_ctime > began for module, path in new.items()):
        stale += new  # the user imported it, perhaps before they edited it
    for module in stale:
        sys.modules.pop(module, None)
    for path in new.values():
        # Python trusts its bytecode through an edit that keeps the file's size, within the second.
        with suppress(OSError):
            if (compiled := Path(cache_from_source(path))).stat().st_mtime_ns <= path.stat().st_ctime_ns:
                compiled.unlink()
    return import_module(name)


def load_class(target: str, base: Path, parent: type) -> tuple[type, str]:
    """The class, and a way to write `target` that holds in any working folder. ValueError says what is wrong."""
    place, _, name = target.rpartition(":")
    path = base / Path(place).expanduser()
    is_path = "/" in place or place.endswith(".py") or (path / "__init__.py").is_file()
    try:
        with USING_CODE:
            module = _import_as_it_stands(_named_files.add(path.resolve()) if is_path else place)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
        if isinstance(error, ValueError) and not theirs:
            raise
        where = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise ValueError(f"{place} cannot be imported: {type(error).__name__}: {error}{where}") from error
    found = getattr(module, name, None)
    if not isinstance(found, type) or not issubclass(found, parent):
        raise ValueError(f"{place} has no class {name} that is a subclass of {parent.__module__}.{parent.__name__}")
    for stage in getattr(found, "stages", ()):
        if not found.module_name(stage):  # type: ignore[attr-defined]
            raise ValueError(f"{name} belongs in the __init__.py of a folder that also holds {stage}.py")
    return found, f"{path}:{name}" if is_path else target
