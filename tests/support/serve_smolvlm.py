"""Serve SmolVLM2-256M on a CPU: `python -P serve_smolvlm.py --port PORT`, in the model's environment.

By default the model splits each frame into tiles, which makes it many times slower. `transformers serve` has no
option for that, so this serves a copy, made of links, whose processor settings turn it off.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from huggingface_hub import cached_assets_path, snapshot_download

REPOSITORY = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
NAME = "smolvlm2"
SETTINGS = "preprocessor_config.json"


def _snapshot() -> Path:
    with suppress(OSError):
        cached = Path(snapshot_download(REPOSITORY, ignore_patterns="onnx/*", local_files_only=True))
        if (cached / "model.safetensors").exists():
            return cached
    return Path(snapshot_download(REPOSITORY, ignore_patterns="onnx/*"))


def _copy_without_splitting(snapshot: Path) -> Path:
    parent = cached_assets_path("avtempo", NAME, snapshot.name)
    if not (parent / NAME).exists():
        draft = Path(tempfile.mkdtemp(dir=parent))
        for file in snapshot.iterdir():
            if file.name != SETTINGS:
                (draft / file.name).symlink_to(file)
        settings = json.loads((snapshot / SETTINGS).read_text())
        (draft / SETTINGS).write_text(json.dumps(settings | {"do_image_splitting": False}))
        try:
            draft.rename(parent / NAME)
        except OSError:  # another server was first
            shutil.rmtree(draft)
    return Path(parent)


if __name__ == "__main__":
    # The server answers only to the name that it was given, so that name is a relative path.
    os.chdir(_copy_without_splitting(_snapshot()))
    program = str(Path(sys.executable).with_name("transformers"))
    os.execv(program, [program, "serve", NAME, "--host", "127.0.0.1", "--dtype", "float32", *sys.argv[1:]])
