"""A model's API key, from the environment."""

import os

from avtempo.core.errors import Stop
from avtempo.core.redaction import hide
from avtempo.models.library import litellm
from avtempo.models.settings import Model

NO_KEY = "EMPTY"
"""Clients insist on one, and given none they send whichever they find in the environment."""
# These name a kind of server and no service, so their variable holds the key of the user's own.
_SELF_HOSTED = ("hosted_vllm", "litellm_proxy", "lm_studio", "llamafile", "openai_like")


def _unnamed_key(model: Model) -> str | None:
    own = os.environ.get(f"{model.provider.upper()}_API_KEY", "").strip()
    if model.provider in _SELF_HOSTED:
        return own or NO_KEY
    if not model.is_at_provider:
        return NO_KEY
    # For want of their own, litellm gives OpenAI's key to the services that speak its protocol.
    may_borrow = os.environ.get("OPENAI_API_KEY") and not own
    if may_borrow and model.provider in litellm().openai_compatible_providers:
        return str(litellm().get_llm_provider(model.model)[2] or NO_KEY)
    return None


def api_key(name: str, model: Model) -> str | None:
    """The model's key, or None where litellm is left to find the provider's own."""
    variable = model.key_variable
    if variable is None:
        return _unnamed_key(model)
    key = os.environ.get(variable, "").strip()
    if not key and variable == "GEMINI_API_KEY":
        key = os.environ.get("GOOGLE_API_KEY", "").strip()
    if not key:
        if variable == "ANTHROPIC_API_KEY" and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            return None
        raise Stop(f"{model.title(name)} needs a key, but the environment variable {variable} is not set. Export it.")
    hide(key)
    return key
