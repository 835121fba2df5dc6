"""How a model is named beside a number."""

from avtempo.files import digest
from avtempo.models.settings import Model


def model_signature(model: Model) -> str:
    revision = f"@{model.revision}" if model.revision else ""
    served = [value for key, value in model.identity("").items() if key in ("serve", "weights")]
    return f"{model.model.rpartition('/')[2]}{revision}#{digest([model.model, model.params, *served])[:4]}"
