"""The `search:` key of a system."""

from pathlib import Path
from typing import Self

from pydantic import PositiveInt, model_validator

from avtempo.core.prompts import Prompted
from avtempo.core.settings import LocalPath
from avtempo.models.settings import Model, SearchService

LOCAL = "local"


class Search(Prompted):
    prompt_folder = Path(__file__).parent / "prompts"

    backend: str = LOCAL
    """`local`, or a search provider that litellm knows, such as `serper`, `tavily`, `brave` or `searxng`."""
    folder: LocalPath | None = None
    """For `local`: the folder of documents and pictures to search."""
    api_base: str | None = None
    """The address of the search service, if it is not the provider's usual one."""
    api_key_env: str | None = None
    """The environment variable that holds the key. By default the provider's usual one, at the provider alone."""
    image_folder: LocalPath | None = None
    """For search by picture with `serper`: a folder that you serve to the internet."""
    image_url: str | None = None
    """The public address of `image_folder`."""
    results: PositiveInt = 5
    """How many results one search gives."""
    rounds: PositiveInt = 5
    """The most searches for one question."""
    concurrency: PositiveInt = 4
    """How many searches may be in flight at once."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.backend == LOCAL) != (self.folder is not None):
            raise ValueError("give either `folder:` for local search, or a `backend:` such as serper")
        if (self.image_folder is None) != (self.image_url is None) or (self.image_url and self.backend != "serper"):
            raise ValueError("search by picture on the web needs `backend: serper`, `image_folder:` and `image_url:`")
        self.service()
        return self

    @property
    def finds_pictures(self) -> bool:
        return self.backend == LOCAL or self.image_url is not None

    @property
    def service_name(self) -> str:
        """No name under `models:` can start so."""
        return f"_search-{self.backend}"

    def service(self) -> Model:
        return SearchService(
            model=f"{self.backend}/search",
            api_base=self.api_base,
            api_key_env=self.api_key_env,
            concurrency=self.concurrency,
            timeout=60,
        )

    def services(self) -> dict[str, Model]:
        """None for a folder, which takes no key and no network."""
        return {} if self.folder else {self.service_name: self.service()}

    def files(self) -> list[Path]:
        return [self.folder] if self.folder else []

    def signature(self) -> str:
        return f"{self.backend}{'' if self.finds_pictures else ',text-only'},{self.results}x{self.rounds}"
