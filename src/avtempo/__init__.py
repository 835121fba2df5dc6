"""Reproducible evaluation of audio-visual models on time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from avtempo.core import VERSION as __version__
from avtempo.core.errors import Stop

if TYPE_CHECKING:
    from avtempo.api import Results, compare, load, rescore, run

__all__ = ["Results", "Stop", "__version__", "compare", "load", "rescore", "run"]


def __getattr__(name: str) -> Any:
    """Every job imports this package, and few need all that the library does."""
    if name in __all__:
        return getattr(import_module("avtempo.api"), name)
    raise AttributeError(f"module 'avtempo' has no attribute {name!r}")
