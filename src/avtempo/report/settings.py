"""The `report:` section of a config."""

from pydantic import Field, NonNegativeInt

from avtempo.settings import Settings


class Report(Settings):
    seed: NonNegativeInt = 0
    resamples: int = Field(default=10_000, ge=200, le=1_000_000)
    figures: bool = True
