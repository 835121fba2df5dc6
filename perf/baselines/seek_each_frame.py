"""Judge one clip by the released scorer's method: `seek_each_frame.py FFMPEG VIDEO URL WINDOWS`.

That is one ffmpeg seek for each frame, one request for each window, and one for the content that names a file.
"""

import base64
import json
import subprocess
import sys
import urllib.request


def frame(ffmpeg: str, video: str, time: float) -> dict[str, object]:
    command = [ffmpeg, "-v", "error", "-nostdin", "-ss", str(time), "-i", video, "-frames:v", "1", "-q:v", "3"]
    jpeg = subprocess.run([*command, "-f", "mjpeg", "-"], check=True, capture_output=True).stdout
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}}


def ask(url: str, content: list[dict[str, object]]) -> None:
    body = json.dumps({"model": "stand-in", "messages": [{"role": "user", "content": content}]}).encode()
    request = urllib.request.Request(f"{url}/chat/completions", body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        json.load(reply)


if __name__ == "__main__":
    ffmpeg, video, url, windows = sys.argv[1:]
    for times in json.loads(windows):
        ask(url, [*(frame(ffmpeg, video, time) for time in times), {"type": "text", "text": "Grade the sentence."}])
    ask(url, [{"type": "text", "text": f"Grade the description of {video}."}])
