"""From files to a checked `Config`, or to one message that names every mistake."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from avtempo.config.schema import Config
from avtempo.config.sweeps import Expansion
from avtempo.config.yamlfile import Lines, read_yaml
from avtempo.core.errors import Stop, listing
from avtempo.core.settings import merged
from avtempo.core.withholding import withheld
from avtempo.models.memory import Memory, remember_in


def _mistake(trail: Sequence[object], message: str, lines: Lines) -> str:
    keys = [str(key) for key in trail if key != "[key]" and not re.search(r"[\[(]", str(key))]
    unknown = re.match(r"unknown key '(.*?)'", message)
    place = tuple(key.lower() for key in (*keys, *([unknown[1]] if unknown else [])))
    while place and place not in lines:
        place = place[:-1]
    return ": ".join(filter(None, [lines.get(place) if place else "", ".".join(keys), message.strip()]))


def _check(given: Mapping[str, Any], lines: Lines, **context: Any) -> tuple[Config | None, list[str]]:
    expansion = Expansion(given)

    def worded(found: Iterable[tuple[Sequence[object], str]]) -> list[str]:
        return [_mistake(*expansion.as_written(trail, message), lines) for trail, message in found]

    if expansion.mistakes:
        return None, worded(expansion.mistakes)
    try:
        config = Config.model_validate(expansion.config, context=context)
    except ValidationError as error:
        # The values are left out, in case one is a key.
        return None, worded((one["loc"], one["msg"].removeprefix("Value error, ")) for one in error.errors())
    withheld(config.model_dump(mode="json"))
    remember_in(Memory(config.results), [*config.models.values(), *config.systems.values()])
    found = list(config.conflicts())
    for section in ("systems", "benchmarks"):
        for name, entry in getattr(config, section).items():
            found += [((section, name, *trail), message) for trail, message in entry.prompt_mistakes()]
    return config, worded(found)


def load_config(paths: Sequence[Path], base: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files go over earlier ones, and `overrides` over all. Relative paths start from `base`."""
    given: dict[str, Any] = {}
    lines: Lines = {}
    for path in paths:
        content, places = read_yaml(base / path)
        given, lines = merged(given, content), lines | places
    given = merged(given, overrides or {})
    config, mistakes = _check(given, lines, base=base)
    if config and not mistakes:
        return config
    if any("unknown key" in mistake for mistake in mistakes):
        # Checks that span several keys run only on valid entries, so they are made again without the unknown keys.
        further = _check(given, lines, base=base, skip_unknown_keys=True)[1]
        # That a misspelt key is then missing is no second mistake.
        meant = "|".join(re.findall(r"unknown key .*Did you mean '(\w+)'", "\n".join(mistakes))) or "(?!)"
        mistakes = [one for one in mistakes if not re.search(rf"\b({meant}): Field required", one)]
        mistakes += [one for one in further if not re.search(rf"(?<![\w.])({meant})\b(?!\.)|\.({meant}):", one)]
    raise Stop(listing("The config has mistakes. Nothing was run.", list(dict.fromkeys(mistakes))))
