"""Frames at 2 fps with decord, as JPEGs at Pillow's default quality: `decord_frames.py VIDEO TIMES`. No sound."""

import io
import json
import sys
import time

import decord
from PIL import Image

FPS = 2


def jpegs(path: str) -> list[bytes]:
    reader = decord.VideoReader(path, ctx=decord.cpu(0))
    indices = range(0, len(reader), round(reader.get_avg_fps() / FPS))
    encoded = []
    for frame in reader.get_batch(list(indices)).asnumpy():
        Image.fromarray(frame).save(output := io.BytesIO(), "JPEG")
        encoded.append(output.getvalue())
    return encoded


if __name__ == "__main__":
    Image.preinit()
    wall, cpu = time.perf_counter(), time.process_time()
    count = sum(len(jpegs(sys.argv[1])) for _ in range(int(sys.argv[2])))
    print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "count": count}))
