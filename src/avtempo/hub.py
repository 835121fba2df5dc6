"""The files of a release, which lies in a folder or on Hugging Face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from avtempo.errors import Stop
from avtempo.settings import HUB_PREFIX, hub_address


@contextmanager
def hub_errors(location: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise Stop(f"{location} is gated. Accept its terms on Hugging Face, and set HF_TOKEN.") from error
    except errors.RevisionNotFoundError as error:
        raise Stop(f"{location}: Hugging Face has no such revision of this data set.") from error
    except errors.RepositoryNotFoundError as error:
        raise Stop(f"{location}: Hugging Face has no such data set. If it is private, set HF_TOKEN.") from error
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise Stop(f"{location} could not be fetched: {cause} Try again, or download it and name the folder.") from error


def release_file(location: str, name: str) -> Path | None:
    """A file of the release, or None if it has no such file. If `location` is itself a file, look beside it."""
    if not location.startswith(HUB_PREFIX):
        root = Path(location)
        if not root.exists():
            raise Stop(f"{root} does not exist. Check `annotations:` in the config.")
        path = (root if root.is_dir() else root.parent) / name
        return path if path.is_file() else None

    from huggingface_hub import errors, hf_hub_download

    repository, revision = hub_address(location)
    with hub_errors(location):
        try:
            return Path(hf_hub_download(repository, name, repo_type="dataset", revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None


def main_file(location: str, name: str) -> Path:
    """The file that `location` names, or else the release's file `name`."""
    if Path(location).is_file():
        return Path(location)
    if path := release_file(location, name):
        return path
    raise Stop(f"{location} holds no {name}. Check `annotations:` in the config.")
