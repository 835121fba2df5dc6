"""Where JoeLeelyf/OVO-Bench keeps its prompts, and what goes into them."""

from pathlib import Path

from avtempo.benchmarks.authors_code import wording


def convert(checkout: Path) -> dict[str, str]:
    constants = checkout / "constant.py"
    how_many = wording(checkout / "utils/OVOBench.py", "question").filled(activity="{{ activity }}")
    return {
        "choice": wording(constants, "BR_PROMPT_TEMPLATE").formatted("{{ question }}", "{{ options | join('; ') }};"),
        "count": wording(constants, "REC_PROMPT_TEMPLATE").formatted(how_many),
        "step": wording(constants, "SSR_PROMPT_TEMPLATE").formatted("{{ step }}"),
        "clue": wording(constants, "CRR_PROMPT_TEMPLATE").formatted("{{ question }}"),
    }
