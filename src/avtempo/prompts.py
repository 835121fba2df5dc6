"""Prompts are Jinja files, each of which a config can replace."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import model_validator

from avtempo.errors import Stop
from avtempo.files import digest
from avtempo.records import read_text
from avtempo.settings import LocalPath, Settings, nearest

if TYPE_CHECKING:
    import jinja2


@cache
def _template(path: Path) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        return environment.from_string(read_text(path))
    except jinja2.TemplateSyntaxError as error:
        raise Stop(f"The prompt {path}, line {error.lineno}, is not a valid Jinja template: {error.message}") from error


@cache
def _shipped(folder: Path | None) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.j2"))} if folder else {}


class Prompted(Settings):
    """A section of the config that owns the prompts in `prompt_folder`."""

    prompt_folder: ClassVar[Path | None] = None

    prompts: dict[str, LocalPath] = {}

    @model_validator(mode="after")
    def _known_prompts(self) -> Self:
        for name in self.prompts:
            if name not in _shipped(self.prompt_folder):
                raise ValueError(f"there is no prompt {name!r}. {nearest(name, _shipped(self.prompt_folder))}")
        return self

    def prompt_files(self) -> dict[str, Path]:
        return _shipped(self.prompt_folder) | self.prompts

    def prompt_digests(self) -> dict[str, str]:
        return {name: digest(read_text(path)) for name, path in self.prompt_files().items()}

    def check_prompts(self) -> None:
        for path in self.prompts.values():
            _template(path)

    def render(self, name: str, /, **values: Any) -> str:
        path = self.prompt_files()[name]
        template = _template(path)
        try:
            return template.render(values).strip()
        except Exception as error:
            raise Stop(f"The prompt {path} cannot be filled in: {error}. It can use: {', '.join(values)}.") from error
