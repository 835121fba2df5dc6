"""From files to a checked `Config`, or to one message that names every mistake."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from avtempo.config.schema import Config
from avtempo.config.yamlfile import Lines, read_yaml
from avtempo.errors import Stop, listing
from avtempo.settings import merged


def _mistake(trail: Sequence[object], message: str, lines: Lines) -> str:
    keys = [str(key) for key in trail if key != "[key]" and not re.search(r"[\[(]", str(key))]
    unknown = re.match(r"unknown key '(.*?)'", message)
    place = tuple(key.lower() for key in (*keys, *([unknown[1]] if unknown else [])))
    while place and place not in lines:
        place = place[:-1]
    return ": ".join(filter(None, [lines.get(place) if place else "", ".".join(keys), message.strip()]))


def load_config(paths: Sequence[Path], base: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files go over earlier ones, and `overrides` over all. Relative paths start from `base`."""
    given: dict[str, Any] = {}
    lines: Lines = {}
    for path in paths:
        content, places = read_yaml(base / path)
        given, lines = merged(given, content), lines | places
    try:
        config = Config.model_validate(merged(given, overrides or {}), context={"base": base})
    except ValidationError as error:
        # The values are left out, in case one is a key.
        mistakes = [
            _mistake(detail["loc"], detail["msg"].removeprefix("Value error, "), lines) for detail in error.errors()
        ]
    else:
        mistakes = [_mistake(trail, message, lines) for trail, message in config.conflicts()]
    if mistakes:
        raise Stop(listing("The config has mistakes. Nothing was run.", list(dict.fromkeys(mistakes))))
    for entry in (*config.systems.values(), *config.benchmarks.values()):
        entry.check_prompts()
    return config
