"""Digests of the code that a stage runs. Snakemake cannot see that an imported module was edited."""

import hashlib
import re
from functools import cache
from pathlib import Path

from avtempo.files import digest

_SOURCE_ROOT = Path(__file__).resolve().parent.parent.parent
_IMPORT = re.compile(r"^\s*from (avtempo[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _read(module: str) -> tuple[str, frozenset[str]] | None:
    """The module's digest, and the names of what it may import."""
    base = _SOURCE_ROOT.joinpath(*module.split("."))
    path = next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)
    if path is None:
        return None
    source = path.read_bytes()
    imported = set()
    for package, names in _IMPORT.findall(source.decode()):
        imported |= {package, *(f"{package}.{name}" for name in re.findall(r"\b[a-z_]\w*", names))}
    return hashlib.sha256(source).hexdigest(), frozenset(imported)


@cache
def code_digest(*modules: str) -> str:
    """Covers these modules and all of ours that they import, however indirectly."""
    digests: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in digests and (found := _read(module)):
            digests[module] = found[0]
            pending += found[1]
    return digest(digests)
