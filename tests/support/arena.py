"""Small releases in StreamArena's format."""

from pathlib import Path

from support.project import write_lines

_OPTIONAL = ("qdesc", "ref_time", "ref_sec", "horizon_layer", "horizon_sec", "evidence_ts_sec", "evidence_hint")


def question(qtype, ask_sec, text="What is it?", answer="red", video="v1", **more):
    """For Pro, pass ref_sec."""
    clock = f"{int(ask_sec) // 3600:02}:{int(ask_sec) // 60 % 60:02}:{int(ask_sec) % 60:02}"
    row = {"video_id": video, "qtype": qtype, "question": text, "answer": answer, "ask_time": clock, "ask_sec": ask_sec}
    return {**row, **dict.fromkeys(_OPTIONAL), **more}


def arena_release(folder, questions, seconds, language="en", **settings):
    """Write the annotations, and return an entry for `benchmarks:`. Ids are `<video>/1`, `<video>/2` and so on.

    `seconds` is each video's length. The videos belong in `<folder>/media/<video>.mp4`.
    """
    folder, suffix, rows = Path(folder), ".en.jsonl" if language == "en" else ".jsonl", []
    counts = dict.fromkeys((row["video_id"] for row in questions), 0)
    for row in questions:
        counts[row["video_id"]] += 1
        rows.append({"qid": counts[row["video_id"]], **row})
    write_lines(folder / f"question{suffix}", rows)
    about = {"duration_sec": seconds, "L1": "Tests", "L2": "Clocks", "language": "en"}
    write_lines(folder / f"video_meta{suffix}", [{"video_id": video, **about} for video in counts])
    (folder / "media").mkdir(exist_ok=True)
    entry = {"format": "streamarena", "annotations": str(folder), "language": language, "media": str(folder / "media")}
    return entry | {"judge": "lexical"} | settings
