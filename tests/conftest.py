import os
from contextlib import ExitStack

import pytest

from support.project import Project
from support.server import ModelServer

# A developer's own keys must never be used, and a test must never find a config that it did not name.
for variable in [name for name in os.environ if name.endswith("_API_KEY") or name == "AVTEMPO_CONFIG"]:
    del os.environ[variable]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def serve():
    """Starts stand-in model servers, and stops them when the test ends."""
    with ExitStack() as stack:
        yield lambda reply, **options: stack.enter_context(ModelServer(reply, **options))
