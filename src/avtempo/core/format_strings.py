"""Prompts that were written for Python's `str.format` or as f-strings, as most published ones are."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_SPEC = r"(?:![rs])?(?::(?P<spec>[\w.<>^+-]*))?"
_TOKEN = re.compile(
    r"\\[A-Za-z]+\{\w*\}"  # LaTeX, such as \boxed{}, is text
    r"|(?P<doubled>\{\{|\}\})"
    rf"|\{{ *(?P<name>[^\W\d]\w*(?:\.\w+|\[[^\]{{}}\n]+\])*) *{_SPEC}\}}"
    rf"|(?P<unnamed>\{{\d*{_SPEC.replace('?P<spec>', '?:')}\}}|\{{[^{{}}:\n]*\w\([^{{}}\n]*\}})"
)


def placeholders(text: str) -> Iterator[re.Match[str]]:
    """`{question}` and `{start:.2f}`, but also `{}` and `{len(options)}`, which name no variable. JSON has none."""
    return (token for token in _TOKEN.finditer(text) if token["name"] or token["unnamed"])


def has_named_placeholders(text: str) -> bool:
    """Whether it has some, and all of them can be filled in."""
    names = [token["name"] for token in placeholders(text)]
    return bool(names) and all(names)


def literal(text: str) -> str:
    """Jinja that gives this text."""
    return text.replace("{", "{{ '{' }}")


def as_jinja(text: str) -> str:
    """Line for line. Braces that stand for themselves may be doubled, as `str.format` needs them, or single."""
    is_doubled, pieces, end = "{{" in text, [], 0
    for token in _TOKEN.finditer(text):
        pieces.append(literal(text[end : token.start()]))
        if token["name"]:
            pieces.append(f"{{{{ {token['name']} | formatted({token['spec'] or ''!r}) }}}}")
        else:
            pieces.append(literal(token[0][0] if token["doubled"] and is_doubled else token[0]))
        end = token.end()
    return "".join([*pieces, literal(text[end:])])


def formatted(value: Any, spec: str = "") -> str:
    """A format string has no loops, so a list has a line for each entry. Times, which are text, take `.2f` too."""
    if isinstance(value, Mapping):
        value = [f"{key}. {entry}" for key, entry in value.items()]
    if isinstance(value, list | tuple):
        return "\n".join(map(str, value))
    return format(float(value) if spec.endswith(("f", "g")) else "" if value is None else value, spec)
