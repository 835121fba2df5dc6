import pytest

from avtempo.media.info import Cue
from support.clips import clock_video
from support.media import source
from support.plugins import Workshop


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path / "a folder's name")


@pytest.fixture(scope="session")
def clock(tmp_path_factory):
    """Five seconds. A flash and a beep begin at 3 s, and a caption spans that moment."""
    folder = tmp_path_factory.mktemp("clock")
    path = clock_video(folder / "secret-name.mp4", 5, flashes=[3], beeps=[3], marks={"red": (2, 3), "blue": (4, 5)})
    with source(path, folder / "cache", cues=[Cue("early", 0.2, 1.5), Cue("late", 2.5, 3.5)]) as opened:
        yield opened.view()
