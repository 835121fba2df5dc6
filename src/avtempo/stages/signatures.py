"""How a model is named beside a number."""

from avtempo.files import digest
from avtempo.models.settings import Model


def model_signature(model: Model) -> str:
    revision = f"@{model.revision}" if model.revision else ""
    return f"{model.model.rpartition('/')[2]}{revision}#{digest([model.model, model.params])[:4]}"
