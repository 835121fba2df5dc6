import json

import pytest

from avtempo.core.withholding import withheld

HEX = "0123456789abcdef" * 4


@pytest.mark.parametrize(
    "entry",
    [
        {"api_base": f"http://127.0.0.1:1/{HEX}/v1"},
        {"options": {"clientSecret": HEX}},
        {"params": {"extra_query": {"code": HEX}}},
        {"serve": f"server --api-keys {HEX} --port {{port}}"},
    ],
)
def test_a_key_that_looks_like_a_digest_is_known_by_its_name_or_place(entry):
    assert HEX not in json.dumps(withheld(entry))


def test_a_commit_is_no_key():
    entry = {"options": {"revision": HEX[:40]}, "sha256": HEX[::-1]}
    assert withheld(entry) == entry
