"""Normalizing a reply: by rules, by a model, or by both in turn. Neither can reach the reference."""

import json
from typing import Any

from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.avtrace.answers import REPLY_SCHEMAS, canonical
from avtempo.benchmarks.avtrace.rules import normalize
from avtempo.benchmarks.base import Case
from avtempo.core.errors import Unread
from avtempo.core.items import Item
from avtempo.models.calls import Calls
from avtempo.models.messages import seconds, user

_BOUNDS = {"minimum", "maximum", "minItems", "maxItems", "minLength", "additionalProperties"}


def _shape(schema: Any) -> Any:
    """An answer out of bounds is the system's error, so the normalizer is not asked again."""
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
        "properties": {"valid": {"type": "boolean"}, "why": {}},
        "if": {"properties": {"valid": {"const": True}}},
        "then": {"required": ["answer"], "properties": {"answer": answer}},
    }


async def grade(benchmark: AVTrace, case: Case, calls: Calls) -> dict[str, Any]:
    item, reply = case.item, case.response.text
    if benchmark.grader_model is not None and not benchmark.rules_first and reply.strip():
        return await _by_model(benchmark, benchmark.grader_model, item, reply, calls)
    reading = normalize(item.task, reply)
    if not reading.unsure:
        return reading._asdict()
    if benchmark.grader_model is None:
        raise Unread(f"the rules are {reading.why}")
    return await _by_model(benchmark, benchmark.grader_model, item, reply, calls) | {"unsure": True}


async def _by_model(benchmark: AVTrace, model: str, item: Item, reply: str, calls: Calls) -> dict[str, Any]:
    prompt = benchmark.render(
        "normalize",
        category=item.task,
        prompt=item.prompt,
        question=item.question,
        duration=seconds(item.time or item.duration or 0),
        reply=json.dumps(reply, ensure_ascii=False),
        schema=json.dumps(REPLY_SCHEMAS[item.task]),
    )
    verdict = await calls.verdict(model, [user(prompt)], _verdict_schema(item.task), "normalizer", quoted=reply)
    if not verdict["valid"]:
        return {"answer": None, "why": str(verdict.get("why") or "the normalizer found no answer in it")}
    answer = canonical(item.task, verdict["answer"])
    return {
        "answer": answer,
        "why": "it is empty or out of bounds, or a span ends before it starts" if answer is None else "",
    }
