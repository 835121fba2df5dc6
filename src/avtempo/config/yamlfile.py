"""YAML read without guessing at types, so that `no`, `007` and `1e-3` mean what their field says."""

import itertools
import re
from pathlib import Path
from typing import Any

import yaml

from avtempo.core.errors import Stop
from avtempo.core.records import MAX_NESTING, read_text
from avtempo.core.settings import Unquoted

MAX_CONFIG_BYTES = 1 << 20
MAX_VALUES = 200_000
# In the indentation, or after a dash or a key. The parser notices only on a later line.
_ODD_SPACE = re.compile(r"^[ -]*(?:[\w.-]+:)?[^\S \t\r\n]", re.MULTILINE)

Lines = dict[tuple[str, ...], str]


def read_yaml(path: Path) -> tuple[dict[str, Any], Lines]:
    """The file's content, and where each key stands, by its path in lower case."""
    lines: Lines = {}
    count = itertools.count()  # an alias counts each time that it is used

    def convert(node: yaml.Node, trail: tuple[str, ...]) -> Any:
        if len(trail) > MAX_NESTING or next(count) > MAX_VALUES:
            raise Stop(f"{path} is nested more than {MAX_NESTING} deep, or has more than {MAX_VALUES:,} values.")
        lines.setdefault(trail, f"{path.name}, line {node.start_mark.line + 1}")
        if isinstance(node, yaml.SequenceNode):
            return [convert(inner, (*trail, str(index))) for index, inner in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return convert_mapping(node, trail)
        if isinstance(node, yaml.ScalarNode) and node.style:
            try:  # JSON writes an emoji as two escapes, which YAML leaves apart
                return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                raise Stop(f"{lines[trail]}: a \\u escape stands for half a character.") from None
        return None if node.tag.endswith(":null") else Unquoted(node.value)

    def convert_mapping(node: yaml.MappingNode, trail: tuple[str, ...]) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            where = f"{path.name}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise Stop(f"{where}: a key must be text. Is a value with braces missing its quotes?")
            if key.value in own:
                raise Stop(f"{where}: the key {key.value!r} is given twice. Remove one.")
            lines[inner := (*trail, key.value.lower())] = where
            if key.value != "<<":
                own[key.value] = convert(value, inner)
                continue
            for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(parent, yaml.MappingNode):
                    raise Stop(f"{where}: << takes a mapping, or a list of them.")
                inherited = convert(parent, inner) | inherited
        return inherited | own

    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        if (odd := _ODD_SPACE.search(text)) and error.problem_mark and odd.end() <= error.problem_mark.index:
            number = text.count("\n", 0, odd.end()) + 1
            raise Stop(
                f"{path}, line {number}, is not valid YAML: it has U+{ord(odd[0][-1]):04X} where a plain space "
                "belongs, as text copied from a web page may. Type the spaces again."
            ) from error
        line = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        raise Stop(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise Stop(f"{path} is not valid YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise Stop(f"{path} should hold the keys models, systems and benchmarks. `avtempo init` writes an example.")
    return convert(root, ()), lines
