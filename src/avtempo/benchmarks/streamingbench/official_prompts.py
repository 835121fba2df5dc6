"""Where THUNLP-MT/StreamingBench keeps its prompts. That of proactive output is a poll, and fits no watch."""

from pathlib import Path

from avtempo.benchmarks.authors_code import wording, wordings

_ASKED = ("{{ question }}", *(f"{{{{ options[{number}] }}}}" for number in range(4)))
_EARLIER = {
    "question['time_stamp']": "{{ '%02d:%02d:%02d' % (one.time // 3600, one.time // 60 % 60, one.time % 60) }}",
    "ques": "{{ one.question }}",
    **{f"options[{number}]": f"{{{{ one.options[{number}] }}}}" for number in range(4)},
    "question['answer']": "{{ one.answer }}",
}


def convert(checkout: Path) -> dict[str, str]:
    single, sequential = (checkout / f"src/benchmark/StreamingBench{part}.py" for part in ("", "SQA"))
    alone = wording(single, "PROMPT_TEMPLATE").formatted(*_ASKED) + wordings(single, "inp", 2)[0].filled()
    heading, entry = wordings(sequential, "context", 2)
    context = ["{% if earlier %}", heading.filled(), "{% endif %}"]
    context += ["{% for one in earlier %}", entry.filled(_EARLIER), "{% endfor +%}"]
    in_sequence = wording(sequential, "PROMPT_TEMPLATE").formatted("".join(context), *_ASKED)
    return {"choice": "\n".join(['{% if task == "SQA" %}', in_sequence, "{% else %}", alone, "{% endif %}"])}
