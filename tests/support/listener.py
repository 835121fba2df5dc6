"""A speech recognizer on loopback that says which seconds of a clock video it heard."""

import json

from support.clips import decode_sound, read_pitch_seconds
from support.site import Loopback

JSON = {"Content-Type": "application/json"}


class Listener(Loopback):
    def __init__(self):
        self.lengths = []
        """Of each sound that it transcribed, in samples."""
        self.trouble = lambda seconds: None
        """Gives (status, headers, body) to send in place of the transcript."""

    def respond(self, request):
        if request.name == "v1/models":
            return 404, {}, b""
        assert request.name == "v1/audio/transcriptions"
        sound = request.body[request.body.index(b"RIFF") :]
        sound = sound[: 8 + int.from_bytes(sound[4:8], "little")]
        seconds = read_pitch_seconds(sound)
        if reply := self.trouble(seconds):
            return reply
        self.lengths.append(len(decode_sound(sound)[0]))
        return 200, JSON, json.dumps({"text": " ".join(f"s{second}" for second in seconds)}).encode()
