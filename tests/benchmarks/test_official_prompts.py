"""Prompts taken from code that has the shape of the authors', with other words."""

import json

import pytest
import yaml

from avtempo.config.load import load_config
from avtempo.config.prompt_copies import copy_prompts
from avtempo.core.errors import Stop
from support.acquiring import fill
from support.project import judged

OVO = {
    "constant.py": 'BR_PROMPT_TEMPLATE = """\nQ {}\n{} {{as}} {{{{json}}}}\n"""\n# REC_PROMPT_TEMPLATE = "old {} {}"\n'
    'REC_PROMPT_TEMPLATE = "Count: {}"\nSSR_PROMPT_TEMPLATE = "Step: {}"\nCRR_PROMPT_TEMPLATE = "Clue: {}"\n',
    "utils/OVOBench.py": 'raise SystemExit\nquestion = "Times to " + activity + "?"\nquestion = row["question"]\n',
}
STREAMING = {
    "src/benchmark/StreamingBench.py": 'PROMPT_TEMPLATE = "Q {} {}{}{}{}"\ninp = PROMPT_TEMPLATE.format(ques)\n'
    'inp += "\\nPick:"\ninp += "\\nSay:"\n',
    "src/benchmark/StreamingBenchSQA.py": 'PROMPT_TEMPLATE = "So far\\n{}\\nQ {} {}{}{}{}"\ncontext = ""\n'
    "context += 'Known: '\ncontext += f\"{question['time_stamp']} {ques} "
    "{options[0]}{options[1]}{options[2]}{options[3]} {question['answer']}; \"\n",
}
DUPLEX = {
    "proactive_reminder.py": """
def build_reminder_prompt():
    timing_note = "After."
    timing_note = "At."
    return f'{timing_note}\\n{instruction} "{response}" {{"score": 1}}'
def build_correction_prompt():
    return f"{instruction}|{ground_answer}|{response}"
""",
    "real_time_description.py": """
def build_temporal_prompt():
    return f"{start_time:.2f}-{end_time:.2f} {question} {response_text}"
def build_content_prompt():
    reference_block = ""
    reference_block = "Good:\\n"
    reference_block += f"{index}. {reference}\\n"
    return f"{question} {response_text}\\n{reference_block}\\nEnd"
""",
}
SAID = {"question": json.dumps("Tell me"), "response": json.dumps('A "cat"')}
WINDOW = SAID | {"start": "1.5", "end": "3", "sound": False}
ASKED = {"question": "Who?", "options": list("abcd")}


def official(folder, name, files):
    lines = yaml.safe_load(copy_prompts(name, folder / "copies", fill(folder / "theirs", files)))
    benchmark = {**judged(name), "annotations": "unread", "prompts": lines["prompts"]}
    given = {"systems": {"s": {"strategy": "constant"}}, "benchmarks": {"b": benchmark}}
    return load_config([], folder, given).benchmarks["b"].render


def test_ovo_bench(tmp_path):
    render = official(tmp_path, "ovo-bench", OVO)
    assert (
        render("choice", question="Who?", options=["A. x", "B. y"], letters="AB") == "Q Who?\nA. x; B. y; {as} {{json}}"
    )
    assert render("count", activity="jump") == "Count: Times to jump?"
    assert (render("step", step="stir"), render("clue", question="Who?")) == ("Step: stir", "Clue: Who?")


def test_streamingbench(tmp_path):
    render, earlier = official(tmp_path, "streamingbench", STREAMING), [ASKED | {"time": 3725.0, "answer": "B"}]
    assert render("choice", task="OP", earlier=[], **ASKED) == "Q Who? abcd\nPick:"
    assert render("choice", task="SQA", earlier=[], **ASKED) == "So far\n\nQ Who? abcd"
    assert (
        render("choice", task="SQA", earlier=earlier, **ASKED) == "So far\nKnown: 01:02:05 Who? abcd B; \nQ Who? abcd"
    )


def test_omni_duplexeval(tmp_path):
    render = official(tmp_path, "omni-duplexeval", DUPLEX)
    assert render("judge_reminder", task="PR_post_event_reminder", **SAID) == 'After.\nTell me "A "cat"" {"score": 1}'
    assert render("judge_reminder", task="PR_event_reminder", **SAID).startswith("At.\n")
    assert render("judge_correction", reference='"A dog"', **SAID) == 'Tell me|A dog|A "cat"'
    assert render("judge_temporal_released", **WINDOW) == '1.50-3.00 Tell me A "cat"'
    content = render("judge_content_released", references=['"a"', '"b"'], **WINDOW)
    assert content == 'Tell me A "cat"\nGood:\n1. a\n2. b\n\nEnd'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Step: {}", "Step: {} of {}", r"line 7, has the placeholders \['0', '1'\], and not \['0'\]"),
        ("Step: {}", "Step: {", "line 7, is no format string"),
        ("# REC", "REC", "has 2 strings for REC_PROMPT_TEMPLATE"),
        ("SSR_", "SSR ", "line 7, is not valid Python"),
    ],
)
def test_code_of_another_shape_is_refused(tmp_path, old, new, message):
    with pytest.raises(Stop, match=message):
        official(tmp_path, "ovo-bench", OVO | {"constant.py": OVO["constant.py"].replace(old, new)})
    assert not (tmp_path / "copies").exists()
