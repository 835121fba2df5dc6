"""Fetching weights, and knowing local ones by content, so that new ones get new replies and moved ones keep theirs."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from avtempo.core.errors import Stop
from avtempo.core.files import digest, sha256, write_text
from avtempo.core.home import user_cache
from avtempo.core.hub import not_fetched
from avtempo.core.retries import retried
from avtempo.core.settings import HUB_PREFIX

_WEIGHT_SUFFIXES = {".safetensors", ".gguf", ".bin", ".pt", ".pth", ".ckpt", ".onnx"}
# A trainer leaves these beside the weights. They change no reply, and can be far larger.
_NOT_LOADED = re.compile(
    r"\..*|__pycache__|checkpoint-\d+|global_step\d+|runs|wandb|.*\.log|(optimizer|scheduler|rng_state\w*)\.(pt|pth|bin)"
)
_WORTH_REMEMBERING = 8 << 20
_WORTH_ANNOUNCING = 1 << 30
_OTHER_FRAMEWORKS = ["onnx/*", "*.h5", "*.msgpack", "*.ot", "*.tflite"]


def download(name: str, repository: str, revision: str | None) -> str:
    from huggingface_hub import snapshot_download

    def attempt() -> str:
        try:
            return str(snapshot_download(repository, revision=revision, ignore_patterns=_OTHER_FRAMEWORKS))
        except Exception as error:
            advice = "Check the name and the revision. If they are gated or private, set HF_TOKEN."
            raise not_fetched(error, f"The weights of {name!r}, {HUB_PREFIX}{repository},", advice) from error

    return retried(attempt)


def weight_files(path: Path) -> list[Path]:
    try:
        files = list(path.iterdir()) if path.is_dir() else [path]
        return [file for file in files if file.suffix in _WEIGHT_SUFFIXES and file.is_file()]
    except (OSError, ValueError):
        return []


def _files(path: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    if path.resolve() in above:  # links can form a loop
        return []
    children = (child for child in sorted(path.iterdir()) if not _NOT_LOADED.fullmatch(child.name))
    return [file for child in children for file in _files(child, (*above, path.resolve()))]


def _file_digest(path: Path) -> str:
    status = path.stat()
    if status.st_size < _WORTH_REMEMBERING:
        return sha256(path)
    # No copy or restore can set the time of the last change, as it can the time of modification.
    note = user_cache() / "weights" / digest([str(path.resolve()), status.st_size, status.st_ctime_ns])
    with suppress(OSError):
        return note.read_text()
    if status.st_size >= _WORTH_ANNOUNCING:
        print(f"Reading {path} once, to know these weights from others.", file=sys.stderr)
    found = sha256(path)
    with suppress(OSError):
        write_text(note, found)
    return found


def content_digest(path: Path, *, without: re.Pattern[str] | None = None) -> str:
    """Covers every byte, since a fine-tune may change a few tensors only. A large file is read once."""
    try:
        files = [file for file in _files(path) if not (without and without.fullmatch(file.name))]
        with ThreadPoolExecutor(4) as pool:
            digests = list(pool.map(_file_digest, files))
    except OSError as error:
        raise Stop(f"The weights in {path} cannot be read: {error}.") from error
    return digest([(str(file.relative_to(path)), found) for file, found in zip(files, digests, strict=True)])
