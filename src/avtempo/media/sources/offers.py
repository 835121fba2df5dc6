"""Reading what yt-dlp says of a video: which tracks to take, and why a download failed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, urlsplit

from avtempo.media.captions import by_priority

Track = dict[str, Any]

NOT_THE_DEFAULT = -2
"""The `source_preference` that yt-dlp gives the alternative sound tracks of an HLS stream."""

_THROTTLED = re.compile(r"HTTP Error 429|not a bot|try again later|rate.?limit|captcha", re.IGNORECASE)
_WITHHELD = re.compile(r"your (country|location)|geo.?restrict|confirm your age|members", re.IGNORECASE)
_GONE = re.compile(
    r"HTTP Error 4(04|10)|private video|video is private|video (is )?(unavailable|not available)|no longer available"
    r"|been (removed|terminated|deleted)|Unsupported URL",
    re.IGNORECASE,
)


def is_throttled(message: str) -> bool:
    """Whether the host refuses us, and not just this video."""
    return bool(_THROTTLED.search(message))


def is_gone(message: str) -> bool:
    """YouTube says "Video unavailable" before its other reasons too, so those are looked for first."""
    return bool(_GONE.search(message)) and not is_throttled(message) and not _WITHHELD.search(message)


def is_dub(track: Mapping[str, Any]) -> bool:
    return bool(re.search(r"\bdub(bed)?\b", track.get("format_note") or "", re.IGNORECASE))


def _originality(track: Track) -> tuple[bool, bool, float, bool]:
    preference = track.get("language_preference")
    return (
        not is_dub(track),
        bool(re.search(r"\boriginal\b", track.get("format_note") or "", re.IGNORECASE)),
        -1 if preference is None else preference,
        track.get("source_preference") != NOT_THE_DEFAULT,
    )


def with_original_sound(formats: Sequence[Track]) -> list[Track]:
    """The formats with no sound or the original one. Left to itself, yt-dlp can go by bit rate."""
    best = max((_originality(track) for track in formats if track.get("acodec") != "none"), default=None)
    kept = [track for track in formats if track.get("acodec") == "none" or _originality(track) == best]
    if any(track.get("vcodec") != "none" for track in kept):
        return kept
    return kept + [track for track in formats if track.get("vcodec") != "none"]


def is_translation(track: Track) -> bool:
    return "tlang" in parse_qs(urlsplit(track.get("url") or "").query)


def caption_offers(info: Mapping[str, Any], languages: Sequence[str]) -> list[tuple[str, Track]]:
    """Language and track, best first: the uploader's captions, then recognized speech, then machine translations."""
    offers = []
    for key, translated in (("subtitles", False), ("automatic_captions", False), ("automatic_captions", True)):
        listed = info.get(key) or {}
        for language in by_priority(listed, languages):
            tracks = [track for track in listed[language] if is_translation(track) == translated]
            usable = [track for kind in ("vtt", "srt") for track in tracks if track.get("ext") == kind]
            offers += [(language, track) for track in usable[:1]]
    return offers
