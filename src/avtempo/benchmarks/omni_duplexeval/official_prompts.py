"""Where OpenBMB/Omni-DuplexEval keeps its judge's prompts. They take the texts as they are, and not as JSON."""

from pathlib import Path

from avtempo.benchmarks.authors_code import wording, wordings

_QUESTION, _RESPONSE = "{{ question | unquoted }}", "{{ response | unquoted }}"


def convert(checkout: Path) -> dict[str, str]:
    reminders, descriptions = checkout / "proactive_reminder.py", checkout / "real_time_description.py"
    after, at = (one.filled() for one in wordings(reminders, "timing_note", 2))
    timing = ['{% if task == "PR_post_event_reminder" %}', after, "{% else %}", at, "{% endif +%}"]
    heading, entry = wordings(descriptions, "reference_block", 2)
    listed = ["{% if references %}", heading.filled(), "{% endif %}", "{% for reference in references %}"]
    listed += [entry.filled(index="{{ loop.index }}", reference="{{ reference | unquoted }}"), "{% endfor +%}"]
    return {
        "judge_reminder": wording(reminders, "build_reminder_prompt").filled(
            timing_note="".join(timing), instruction=_QUESTION, response=_RESPONSE
        ),
        "judge_correction": wording(reminders, "build_correction_prompt").filled(
            instruction=_QUESTION, ground_answer="{{ reference | unquoted }}", response=_RESPONSE
        ),
        "judge_temporal_released": wording(descriptions, "build_temporal_prompt").filled(
            start_time="{{ start | formatted('.2f') }}",
            end_time="{{ end | formatted('.2f') }}",
            question=_QUESTION,
            response_text=_RESPONSE,
        ),
        "judge_content_released": wording(descriptions, "build_content_prompt").filled(
            question=_QUESTION, response_text=_RESPONSE, reference_block="".join(listed)
        ),
    }
