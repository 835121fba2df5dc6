"""API keys: read from the environment, and kept out of everything that is written."""

import os
import re

from avtempo.errors import Stop
from avtempo.models.settings import Model

# Shorter ones, such as vLLM's "EMPTY", are placeholders, and blanking them out would alter answers.
_SHORTEST_KEY = 8
_keys = {value.strip() for name, value in os.environ.items() if re.search(r"(API_KEY|^HF_TOKEN)$", name)}


def api_key(name: str, model: Model) -> str | None:
    """The model's key, or None where litellm is left to find one."""
    variable = model.key_variable
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key and variable == "GEMINI_API_KEY":
        key = os.environ.get("GOOGLE_API_KEY", "").strip()
    if not key:
        raise Stop(f"The model {name!r} needs a key, but the environment variable {variable} is not set. Export it.")
    _keys.add(key)
    return key


def redact(text: str) -> str:
    for key in sorted(_keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text
