"""Which weights the server at `api_base` has loaded, by its own account."""

import asyncio
import json
import re
import time
from contextlib import suppress
from glob import escape
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import psutil

from avtempo.core.errors import Stop
from avtempo.core.files import digest
from avtempo.models.keys import NO_KEY, api_key
from avtempo.models.memory import Memory, remember_in
from avtempo.models.settings import Model, SearchService
from avtempo.models.weights import content_digest, weight_files

_TIMEOUT_SECONDS = 10
_CLOCK_SLACK_SECONDS = 2
_ASK_EVERY_SECONDS = 1
# What people keep beside weights.
_NOTES = re.compile(r".*\.(md|csv|jsonl|png|pdf)|.*(results|metrics|trainer_state).*\.json")
_NO_ANSWER = (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError)
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1", "0.0.0.0")


class _Told(NamedTuple):
    places: list[str]
    """Paths, or names on a hub."""
    version: str | None = None


class _Process(NamedTuple):
    pid: int
    folder: Path
    started: float


def _get(url: str, key: str | None) -> Any:
    request = Request(url)
    request.add_unredirected_header("Authorization", f"Bearer {key or NO_KEY}")
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
        return json.load(response)


def _ask(model: Model, key: str | None) -> _Told | None:
    name, address = model.model.partition("/")[2] or model.model, str(model.address).rstrip("/")
    root = address.removesuffix("/v1")
    listing = _get(f"{root}/v1/models" if model.provider.startswith("ollama") else f"{address}/models", key)
    rows = {row["id"]: row for row in listing["data"]}
    owners = {row.get("owned_by") for row in rows.values()}
    if "llamacpp" in owners:  # it answers to any name
        return _Told([_get(f"{root}/props?{urlencode({'model': name, 'autoload': 'false'})}", key)["model_path"]])
    row = rows.get(name) or rows[f"{name}:latest"]
    adapter = [row["root"]] if row.get("parent") else []
    if "sglang" in owners:  # its `root` only repeats the name
        about = _get(f"{root}/get_model_info", key)
        return _Told([about["model_path"], *adapter], about.get("weight_version"))
    if row.get("root"):  # vLLM
        return _Told([rows.get(row.get("parent"), row)["root"], *adapter])
    if ":" in row["id"]:  # Ollama
        return _Told([], {one["name"]: one["digest"] for one in _get(f"{root}/api/tags", key)["models"]}[row["id"]])
    return None


def _listener(address: str) -> _Process | None:
    """The server, if it is the user's own on this machine."""
    url = urlsplit(address)
    with suppress(psutil.Error, OSError):
        for one in psutil.net_connections("tcp") if url.hostname in _THIS_MACHINE else ():
            if one.pid and one.status == psutil.CONN_LISTEN and one.laddr and one.laddr.port == url.port:
                process = psutil.Process(one.pid)
                return _Process(one.pid, Path(process.cwd()), process.create_time())
    return None


def _is_newer(path: Path, server: _Process) -> bool:
    """Whether the weights were written, or a link to them was changed, after the server started."""
    links = [one.lstat() for one in (path, *path.parents) if one.is_symlink()]
    changed = max(status.st_ctime for status in (*links, *(file.stat() for file in weight_files(path))))
    return changed > server.started + _CLOCK_SLACK_SECONDS


def _content(place: str, server: _Process | None, model: Model) -> object:
    """A place by its files where they can be read, and else as it was last read, or by its name."""
    memory, subject = model.memory, ["read", place, model.address]
    folders = [*([server.folder] if server else []), Path.cwd()]
    # A job on another machine may see files that the run could not.
    for folder in folders if memory.learns or memory.get(subject) else ():
        with suppress(Stop, OSError):
            if weight_files(path := folder / place):
                all_parts = re.sub(r"\d+(-of-\d+\.gguf)$", r"*\1", escape(path.name))
                parts = sorted(path.parent.glob(all_parts)) if path.is_file() else [path]
                found: list[object] = [content_digest(part, without=_NOTES) for part in parts]
                if server and _is_newer(path, server):
                    found.append(server.pid)  # it may still hold the weights that were there before
                if memory.learns:
                    memory.set(subject, found)
                return found
    return memory.get(subject) or place


def _loaded(name: str, model: Model) -> str | None:
    """None if the server is down, or does not say."""
    if not model.address or isinstance(model, SearchService):
        return None
    key = None
    with suppress(Stop):  # a run that has nothing left to ask needs no key
        key = api_key(name, model)
    try:
        told = _ask(model, key)
    except _NO_ANSWER as error:
        if isinstance(error, HTTPError) and error.code in (401, 403) and model.memory.get(model.at_address):
            raise Stop(
                f"The server of {name!r} does not say which weights it has without its key, so the stored replies may "
                f"be of others. Set {model.key_variable or '`api_key_env`'}. `avtempo rescore` gives the last scores."
            ) from None
        return None
    server = _listener(model.address) if told else None
    return told and digest([[_content(place, server, model) for place in told.places], told.version])


def note_loaded(name: str, model: Model) -> None:
    """Before a run. A server that is down, even at a new address, is taken to have what it last had."""
    memory, last = model.memory, ["last", name, model.model]
    if model.address and (loaded := _loaded(name, model) or memory.get(model.at_address) or memory.get(last)):
        memory.set(model.at_address, loaded)
        memory.set(last, loaded)


class WeightsWatch:
    """Keeps a job from storing the replies of other weights than the run began with."""

    def __init__(self, name: str, model: Model) -> None:
        self._name, self._model = name, model
        self._expected = model.memory.get(model.at_address)
        self._asking: asyncio.Task[None] | None = None
        self._confirmed = 0.0

    def doubt(self) -> None:
        """After a failed call, which may have been a restart."""
        self._asking = None

    async def confirm(self) -> None:
        """After a reply. A server that names its weights is asked again as time passes, since some swap them live."""
        if self._model.address and self._model.memory.results:
            is_due = self._expected and time.monotonic() - self._confirmed > _ASK_EVERY_SECONDS
            if self._asking is None or (is_due and self._asking.done() and not self._asking.exception()):
                self._asking = asyncio.create_task(asyncio.to_thread(self._compare))
            await asyncio.shield(self._asking)

    def _compare(self) -> None:
        name, model = self._name, self._model.model_copy()
        remember_in(Memory(model.memory.results, learns=not self._expected), [model])
        if not self._expected:  # it may have been down when the run began
            note_loaded(name, model)
            model.identity(name)  # the replies so far belong to these weights
            self._expected = model.memory.get(model.at_address)
        elif _loaded(name, model) not in (None, self._expected):
            raise Stop(
                f"The server of {name!r} has other weights than when this run began. The replies so far are kept. Run "
                "the same command again to ask the new weights, or start the earlier ones to finish with them."
            )
        self._confirmed = time.monotonic()
