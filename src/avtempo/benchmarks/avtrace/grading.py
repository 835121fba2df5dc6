"""Normalizing a reply, by rules or by a model. Neither can reach the reference."""

import json
from typing import Any

from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.avtrace.answers import REPLY_SCHEMAS, canonical
from avtempo.benchmarks.avtrace.rules import normalize
from avtempo.benchmarks.base import Case
from avtempo.models.calls import Calls
from avtempo.models.messages import seconds, user

_BOUNDS = {"minimum", "maximum", "minItems", "maxItems", "minLength", "additionalProperties"}


def _shape(schema: Any) -> Any:
    """An answer out of bounds is the system's doing. Asking the normalizer again would not mend it."""
    if not isinstance(schema, dict):
        return schema
    return {key: _shape(inner) for key, inner in schema.items() if key not in _BOUNDS}


def _verdict_schema(category: str) -> dict[str, Any]:
    answer = _shape(REPLY_SCHEMAS[category])
    if category == "Cat2":
        answer = {"anyOf": [answer, answer["items"]]}
    return {
        "type": "object",
        "required": ["valid"],
        "properties": {"valid": {"type": "boolean"}},
        "if": {"properties": {"valid": {"const": True}}},
        "then": {"required": ["answer"], "properties": {"answer": answer}},
    }


async def grade(benchmark: AVTrace, case: Case, calls: Calls) -> dict[str, Any]:
    item, reply = case.item, case.response.text
    if benchmark.grader_model is None or not reply.strip():
        return normalize(item.task, reply)._asdict()
    prompt = benchmark.render(
        "normalize",
        category=item.task,
        prompt=item.prompt,
        question=item.question,
        duration=seconds(item.time or item.duration or 0),
        reply=json.dumps(reply, ensure_ascii=False),
        schema=json.dumps(REPLY_SCHEMAS[item.task]),
    )
    verdict = await calls.verdict(
        benchmark.grader_model, [user(prompt)], _verdict_schema(item.task), "normalizer", quoted=reply
    )
    if not verdict["valid"]:
        return {"answer": None, "why": str(verdict.get("why") or "the normalizer found no answer in it")}
    answer = canonical(item.task, verdict["answer"])
    return {
        "answer": answer,
        "why": "it is empty or out of bounds, or a span ends before it starts" if answer is None else "",
    }
