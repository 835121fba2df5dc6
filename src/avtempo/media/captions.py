"""Transcripts, and reading them from caption files."""

from dataclasses import dataclass

from avtempo.media.info import Cue


@dataclass(frozen=True)
class Transcript:
    """What is said in one video: a row of `transcripts.parquet`."""

    id: str
    """The video."""
    source: str
    """captions:LANGUAGE, asr:MODEL, none or failed."""
    cues: tuple[Cue, ...] = ()
    reason: str = ""
