"""A person's labels on a sample of replies: how far the judge agrees, and the scores corrected for its errors."""

from avtempo.report.labels.check import LabelDisagreement, judge_check
from avtempo.report.results import Results

__all__ = ["LabelDisagreement", "label_disagreements"]


def label_disagreements(results: Results) -> list[LabelDisagreement]:
    """A reply that is labelled on two metrics can have two."""
    return judge_check(results).disagreements
