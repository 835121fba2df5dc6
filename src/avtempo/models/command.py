"""What a `serve:` command reads, beyond its own words: weights, other files, variables and GPUs."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from itertools import pairwise
from os.path import expanduser, expandvars
from pathlib import Path
from string import Template
from typing import NamedTuple

from avtempo.core.files import digest
from avtempo.core.withholding import may_name_a_key
from avtempo.models.memory import Memory
from avtempo.models.request_keys import without_limits
from avtempo.models.weights import weight_files

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=?]([^}]*)\}")
# These say where a server runs, and differ between shells and jobs.
_OF_THE_MACHINE = re.compile(
    r"SLURM_(?!ARRAY_TASK_ID).*|CUDA_.*|XDG_.*|\w*_(CACHE|THREADS)\w*|(HF_)?HOME|(LD_LIBRARY_|PYTHON)?PATH|PWD|TMPDIR"
    r"|USER|HOSTNAME|CONDA_PREFIX|VIRTUAL_ENV"
)
# What follows these changes no reply.
_OUTPUT = re.compile(r"&?>+[&|]?|tee|--host|--?(.*[-_])?(log|out|output|pid|download|key)[-_]?(file|path|dir)?")
_SOURCE_SUFFIXES = (".jinja", ".j2", ".py", ".sh", ".yaml", ".yml", ".toml")
_READ_ON_SUFFIXES = (".sh", ".yaml", ".yml")


class Written(NamedTuple):
    time: int
    size: int
    start: bytes


def _written(path: Path) -> Written:
    with path.open("rb") as file:
        return Written(path.stat().st_mtime_ns, path.stat().st_size, file.read(1 << 16))


def _words(command: str) -> list[str]:
    """With redirections apart, and the words of a command that it gives to a shell."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    try:
        for word in lexer:
            words += _words(word) if re.search(r"\b(ba)?sh -l?c$", " ".join(words[-2:])) else [word]
    except ValueError:  # an open quote, which the shell will name
        return command.split()
    return words


def _expanded(word: str, assigned: Mapping[str, str]) -> str:
    """`assigned` has the variables that the command sets itself."""
    word = _WITH_DEFAULT.sub(lambda match: os.environ.get(match[1]) or match[2], word)
    return expanduser(expandvars(Template(word).safe_substitute(assigned)))  # noqa: PTH111


def _telling_words(command: str) -> list[str]:
    """Those that can change a reply, with each `NAME=VALUE` as its value."""
    words, before = [], ""
    for word in without_limits(_words(command)):
        name, value = word.split("=", 1) if re.match(r"[\w.-]+=", word) else ("", word)
        option = name or (before if before.startswith(("-", ">", "&")) or before == "tee" else "")
        is_idle = _OUTPUT.fullmatch(option) or _OF_THE_MACHINE.fullmatch(name) or may_name_a_key(option)
        if not (is_idle or value.endswith(".log")):
            words.append(value)
        before = before if (before, word) == ("tee", "-a") else word
    return words


class _Named(NamedTuple):
    word: str
    paths: list[Path]
    is_a_path: bool
    """Whether the whole word is one of them."""


def _is_data(path: Path) -> bool:
    """A file, but no compiled program: a new Python should not cost the stored replies."""
    with suppress(OSError, ValueError):
        return path.is_file() and not _written(path).start.startswith(b"\x7fELF")
    return False


@dataclass(frozen=True)
class Command:
    text: str
    folder: Path
    memory: Memory
    key_variable: str | None

    def _holds_weights(self, path: Path) -> bool:
        return bool(weight_files(path) or self.memory.recall(path).get("has_weights"))

    def weights(self) -> dict[str, Path]:
        """Each word, or part after a `=`, that is a file or folder of weights, or was one."""
        words = [part for word in shlex.split(self.text) for part in (word, word.rpartition("=")[2]) if part]
        paths = {word: self.folder / expanduser(expandvars(word)) for word in words}  # noqa: PTH111
        return {word: path for word, path in paths.items() if self._holds_weights(path)}

    def by_content(self) -> list[str]:
        """Its words, with each path to weights replaced by their digest."""
        digests = {word: f"weights:{self.memory.digest_of(path)}" for word, path in self.weights().items()}
        words = []
        for word in shlex.split(self.text):
            option, equals, value = word.rpartition("=")
            words.append(digests.get(word) or option + equals + digests.get(value, value))
        return words

    def _paths(self, word: str, folders: Sequence[Path]) -> list[Path]:
        """The files and weights in a word, which may be a list of options, JSON, a pattern or a Python module."""
        parts = list(dict.fromkeys(filter(None, [word, *re.split(r"""[\s=:,;"'`(){}]+""", word)])))
        parts += [f"{word.replace('.', '/')}.py"] if re.fullmatch(r"\w[\w.]*", word) else []
        places = [os.path.normpath(folder / part) for folder in folders for part in parts]
        matches = (Path(one) for place in places if "/" in word and "*" in word for one in sorted(glob(place)))  # noqa: PTH207
        paths = dict.fromkeys([*map(Path, places), *filter(weight_files, matches)])
        return [path for path in paths if _is_data(path) or self._holds_weights(path) or self.memory.was_deleted(path)]

    def _named(self) -> Iterator[_Named]:
        """The words of the command, and of the shell scripts and YAML files that it names."""
        texts, read, folders, assigned = [self.text], set[Path](), [self.folder], dict[str, str]()
        for text in texts:
            for before, word in pairwise(["", *_words(text)]):
                if setting := re.fullmatch(r"(\w+)=(.*)", word):
                    assigned[setting[1]] = _expanded(setting[2], assigned)
                elif before == "cd":
                    folders.append(folders[-1] / _expanded(word, assigned))
            for word in _telling_words(text):
                paths = self._paths(whole := _expanded(word, assigned), folders)
                yield _Named(word, paths, any(Path(os.path.normpath(folder / whole)) in paths for folder in folders))
                for path in (path for path in paths if path.suffix in _READ_ON_SUFFIXES and path not in read):
                    read.add(path)
                    with suppress(OSError):
                        texts.append(re.sub(r"(?m)(^|\s)#.*|\\$", " ", path.read_text(errors="replace")))

    def inputs(self) -> str | None:
        """A digest of the variables and files that it names, apart from the weights in `by_content`."""
        weights, found = self.weights(), list[object]()
        for word, paths, is_a_path in (one for one in self._named() if one.word not in weights):
            for path in paths:
                known = self.memory.recall(path)
                found.append(known.get("digest") if known.get("is_output") else self.memory.digest_of(path))
            if not is_a_path:  # a file that has moved is still the same
                names = (name for name in _VARIABLE.findall(word) if name != self.key_variable)
                telling = (name for name in names if not (_OF_THE_MACHINE.fullmatch(name) or may_name_a_key(name)))
                found += [[name, os.environ.get(name, "")] for name in telling]
        return digest(list(filter(None, found))) if any(found) else None

    def possible_outputs(self) -> dict[Path, Written]:
        paths = {path for one in self._named() for path in one.paths if _is_data(path)}
        return {path: _written(path) for path in paths if not (path.suffix in _SOURCE_SUFFIXES or weight_files(path))}

    def note_outputs(self, before: dict[Path, Written], *, is_starting: bool) -> None:
        """A file that the server writes must not get new replies each time.

        Once it is ready, a file counts only if it is new or added to, since the user may edit one meanwhile.
        """
        for path, now in self.possible_outputs().items() - before.items():
            then = before.get(path)
            if is_starting or then is None or (now.size > then.size and now.start.startswith(then.start)):
                self.memory.note(path, is_output=True)

    def picks_gpus(self, count: int) -> bool:
        """Whether it chooses among all of the machine's. `cuda` and `cuda:0` mean the first that it is shown."""
        words = " ".join(_telling_words(self.text))
        numbers = re.findall(r"\bcuda:(\d+)\b", words) + re.findall(r"\bCUDA(\d)\b", words)
        sets_them = re.search(r"""CUDA_VISIBLE_DEVICES=(?!["']?\$\{?CUDA_VISIBLE)""", self.text)
        by_replica = re.search(r"(?<![\w./-])(CUDA)?\{replica\}", words)
        return bool(sets_them or by_replica) or any(int(number) >= count for number in numbers)
