"""The same frames through Inspect AI: `inspect_requests.py URL FOLDER COUNT CONCURRENCY default|quiet`."""

import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText

LOGGING_OFF = {"log_images": False, "log_realtime": False, "log_samples": False}

if __name__ == "__main__":
    url, folder, count, concurrency, mode = sys.argv[1:]
    frames = sorted(map(str, Path(folder).glob("*.jpg")))
    samples = [
        Sample([ChatMessageUser(content=[*(ContentImage(image=one) for one in frames), ContentText(text=f"{n}?")])])
        for n in range(int(count))
    ]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(samples),
        model="openai-api/local/stand-in",
        model_base_url=url,
        max_connections=int(concurrency),
        **(LOGGING_OFF if mode == "quiet" else {}),
    )
    sys.exit(None if log.status == "success" else f"Inspect ended with {log.status}: {log.error}")
