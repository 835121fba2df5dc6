"""Judging an answer or an alert. Timing is checked first, so that no call is spent on an alert that is late."""

import json
from collections import Counter
from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.streamarena import EARLIEST_ALERT, LATEST_ALERT, StreamArena
from avtempo.models.calls import Calls
from avtempo.models.messages import user
from avtempo.text import tokens

LEXICAL_RECALL = 0.75
_FUNCTION_WORDS = {"a", "an", "the", "is", "are", "was", "were", "的", "了"}
_VERDICT = {
    "type": "object",
    "required": ["correct", "reason"],
    "properties": {"correct": {"type": "boolean"}, "reason": {"type": "string"}},
}


def match_words(reference: str, reply: str) -> dict[str, Any]:
    """Right if the reply has three quarters of the reference's words, and all of its numbers."""
    wanted = Counter([word for word in tokens(reference) if word not in _FUNCTION_WORDS] or tokens(reference))
    lacking = wanted - Counter(tokens(reply))
    found = wanted.total() - lacking.total()
    correct = found >= LEXICAL_RECALL * wanted.total() and not any(word.isdigit() for word in lacking)
    return {"correct": correct, "reason": f"it has {found} of the reference's {wanted.total()} words"}


async def _judge(benchmark: StreamArena, case: Case, reference: str, reply: str, calls: Calls) -> dict[str, Any]:
    if not reply.strip():
        return {"correct": False, "reason": "the reply is empty"}
    if benchmark.grader_model is None:
        return match_words(reference, reply)
    texts = {"question": case.item.question, "reference": reference, "reply": reply}
    prompt = benchmark.render(
        "judge_alert" if case.item.kind == "watch" else "judge_answer",
        **{name: json.dumps(text, ensure_ascii=False) for name, text in texts.items()},
    )
    verdict = await calls.verdict(benchmark.grader_model, [user(prompt)], _VERDICT, quoted=reply)
    return {"correct": verdict["correct"], "reason": verdict["reason"]}


async def grade(benchmark: StreamArena, case: Case, calls: Calls) -> dict[str, Any]:
    assert case.reference is not None
    reference = case.reference.answer
    if case.item.kind == "ask":
        return await _judge(benchmark, case, reference["answer"], case.response.text, calls)
    alerts = [utterance for utterance in case.response.utterances if utterance.text.strip()]
    if not alerts:
        return {"correct": False, "reason": "there was no alert", "offset": None, "timely": False}
    first = min(alerts, key=lambda alert: alert.start)
    offset = round(first.start - reference["ref_sec"], 6)
    if not EARLIEST_ALERT <= offset <= LATEST_ALERT:
        reason = f"the first alert came {abs(offset):g} s {'before' if offset < 0 else 'after'} the event"
        return {"correct": False, "reason": reason, "offset": offset, "timely": False}
    return await _judge(benchmark, case, reference["answer"], first.text, calls) | {"offset": offset, "timely": True}
