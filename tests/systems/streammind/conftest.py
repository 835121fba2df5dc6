from functools import partial

import pytest

from support.mind import card_video, follow

CARDS = [("red", 9, 12), ("blue", 21, 24), ("green", 81, 84), ("cyan", 85, 86), ("yellow", 90, 97)]


@pytest.fixture(scope="session")
def card_stream(tmp_path_factory):
    return card_video(tmp_path_factory.mktemp("cards") / "cards.mp4", 101, CARDS)


@pytest.fixture
def run(tmp_path, card_stream):
    return partial(follow, tmp_path, card_stream)
