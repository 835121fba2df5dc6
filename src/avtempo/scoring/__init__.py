"""What benchmarks share for scoring. Nothing here knows a benchmark."""

from pathlib import Path

JUDGE_PROMPTS = Path(__file__).parent / "prompts"
"""The `shared_prompt_folder` of a benchmark that uses `judge.Judge`."""
NORMALIZER_PROMPTS = JUDGE_PROMPTS / "normalizer"
