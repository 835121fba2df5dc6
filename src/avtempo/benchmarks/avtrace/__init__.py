"""AVTrace: seven kinds of question about when things are seen and heard in a clip."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from avtempo.benchmarks.base import Metric
from avtempo.benchmarks.graders import Normalized
from avtempo.benchmarks.totals import TIOU

_WORDS = "F1 of the words that {} shares with the reference, in any order and letter case."
_ROUGE_L = Metric("rouge_l", definition="F1 of the longest sequence of words that both texts have in the same order.")
_STEPS_MATCH = f"Two steps match if their tIoU and the F1 of their words both reach 0.5. {TIOU}"

METRICS = {
    "Cat1": (
        *(Metric(f"acc@{most}s", definition=f"1 if the answer is within {most} s of the onset.") for most in (0.5, 1)),
        Metric("mae", "lower", definition="Seconds between the answer and the onset. An invalid reply has none."),
    ),
    "Cat2": (
        *(
            Metric(
                f"f1@{least}", definition=f"F1 of the spans, matched one to one at a tIoU of {least} or more. {TIOU}"
            )
            for least in (0.3, 0.5, 0.7)
        ),
        Metric(
            "matched_tiou",
            ours=True,
            definition="The total tIoU of the best one-to-one matching, divided by the number of reference spans.",
        ),
    ),
    "Cat3": (
        Metric("accuracy", definition="1 if the answer, yes or no, is the reference's."),
        Metric("yes_rate", None, definition="1 if the answer is yes. It shows bias, so higher is not better."),
    ),
    "Cat4": (
        Metric("token_f1", definition=_WORDS.format("the answer")),
        _ROUGE_L,
        Metric("exact_match", definition="1 if the answer has just the reference's words, in their order."),
    ),
    "Cat5": (
        Metric("tiou", definition=f"The tIoU of the answer's span with the reference's. {TIOU}"),
        Metric("text_f1", definition=_WORDS.format("the description")),
        _ROUGE_L,
        Metric("joint", ours=True, definition="The square root of tiou × text_f1, so it is 0 if either is."),
    ),
    "Cat6": (
        Metric("ordered_step_f1", definition=f"F1 of the steps that match in the reference's order. {_STEPS_MATCH}"),
        Metric("unordered_step_f1", definition="F1 of the steps that match one to one, in any order."),
        Metric("exact_chain", ours=True, definition="1 if every step matches in its place, with none left over."),
    ),
    "Cat7": (
        Metric("anchor_tiou", definition=f"The tIoU of the answer's anchor span with the reference's. {TIOU}"),
        Metric("target_tiou", definition="The tIoU of the answer's target span with the reference's."),
        Metric("text_f1", definition=_WORDS.format("the answer's text")),
        _ROUGE_L,
        Metric("joint", ours=True, definition="The square root of anchor_tiou × target_tiou, times text_f1."),
    ),
}
_RATES = (
    Metric("valid_rate", definition="1 if the normalizer found an answer. A reply without one scores 0."),
    Metric("parse_rate", definition="1 if the reply's first JSON value was a valid answer as it stood."),
)


class AVTrace(Normalized):
    title = "AVTrace"
    kinds = frozenset({"ask"})
    scale = 1
    metric_version = 3
    blind = True
    prompt_folder = Path(__file__).parent / "prompts"
    gives_lengths = True
    release_files = ("test.json", "provenance.jsonl")
    columns = (
        ("Cat1", "acc@1s"),
        ("Cat2", "f1@0.5"),
        ("Cat3", "accuracy"),
        ("Cat4", "token_f1"),
        ("Cat5", "joint"),
        ("Cat6", "ordered_step_f1"),
        ("Cat7", "anchor_tiou"),
    )
    media_advice = (
        "AVTrace's authors send its media on request: the card of the data set zzlynxSG/AVTrace on Hugging Face says "
        "how to ask. Set `media:` to the folder that the records' video_path starts from."
    )

    normalizer: str | tuple[str, str] = "rules"
    """`rules`; a name under `models`, for every reply; or `[rules, MODEL]`, for those that the rules are unsure of."""

    @property
    def rules_first(self) -> bool:
        return not isinstance(self.normalizer, str)

    def signature(self) -> dict[str, str]:
        return {"first_normalizer": "rules"} if self.rules_first else {}

    def metrics(self) -> Mapping[str, Sequence[Metric]]:
        return {task: (*own, *_RATES) for task, own in METRICS.items()}

    def caveats(self, model_names: Sequence[str]) -> list[str]:
        caveats = ["AVTrace's prompts are unpublished. Ours differ, so any comparison with its paper is approximate."]
        if any("qwen" in name.lower() for name in model_names):
            caveats.append(
                "The references were made with help from Qwen models, which may favour the Qwen models here."
            )
        return caveats
