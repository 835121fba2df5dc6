"""Importing litellm, which takes seconds: only a job with something to ask does it."""

import logging
import os
import threading
from functools import cache
from typing import Any

from avtempo.core.startup import long_lived

_importing = threading.Lock()


@cache
def _import() -> Any:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # no fetch at import
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"  # nor at the first call to Anthropic
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # no .env is loaded
    with long_lived():
        import litellm

    litellm.suppress_debug_info = True
    litellm.telemetry = False
    litellm.turn_off_message_logging = True
    # Its own handler writes to the terminal, keys and all. The job's log takes over.
    logging.getLogger("LiteLLM").handlers.clear()
    return litellm


def litellm() -> Any:
    with _importing:
        return _import()


@cache
def import_ahead() -> None:
    """Starts the import in a thread, for a job that has something else to wait for."""
    threading.Thread(target=litellm, name="import litellm").start()
