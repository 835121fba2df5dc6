"""A real vision model, which the job serves for itself."""

import shlex

import pytest

from support.project import REPOSITORY

ENVIRONMENT = REPOSITORY / ".venv-model"


def smolvlm_model(**settings):
    """An entry for `models:`. It takes frames only, at about 2 s each on two cores."""
    if not (ENVIRONMENT / "bin" / "transformers").exists():
        pytest.skip("the model environment is missing: `make .venv-model/.installed` builds it")
    return {
        "model": "hosted_vllm/smolvlm2",
        "serve": f"python -P {shlex.quote(str(REPOSITORY / 'tests/support' / 'serve_smolvlm.py'))} --port {{port}}",
        "environment": {"venv": str(ENVIRONMENT)},
        "hears": False,
        "concurrency": 1,
        "params": {"temperature": 0, "max_tokens": 32},
        **settings,
    }
