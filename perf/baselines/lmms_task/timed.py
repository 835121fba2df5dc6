"""A question's time is lmms-eval's own `end_time`, so that it reads the source up to there and no clip is cut."""

from typing import Any


def messages(doc: dict[str, Any]) -> list[dict[str, Any]]:
    options = "\n".join(f"{letter}. {option}" for letter, option in zip("ABCD", doc["options"], strict=True))
    video = {"type": "video", "url": doc["video"], "end_time": doc["at"]}
    text = {"type": "text", "text": f"{doc['question']}\n{options}\nAnswer with the option's letter."}
    return [{"role": "user", "content": [video, text]}]
