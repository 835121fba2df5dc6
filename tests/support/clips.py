"""Videos that tell their own time, and readers for what comes out of them.

From the top, a frame has two rows of bar code (its time in milliseconds), a patch for named marks, and a grey band
that turns white in a flash. The sound is a soft tone whose pitch tells the second, and a loud high one in a beep.
"""

import io
from pathlib import Path

import av
import numpy as np
from PIL import Image

from avtempo.media.synth import write_video

BARS = 12
COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
}
GREY = 96
PITCHES = 100
"""The pitch repeats after this many seconds."""
LOWEST_PITCH, PITCH_STEP, BEEP_PITCH = 300, 25, 3400
EVENT_SECONDS = 0.5


def _spans(events):
    return [event if isinstance(event, tuple | list) else (event, event + EVENT_SECONDS) for event in events]


def _within(time, start, end):
    return (start - 1e-9 <= time) & (time < end - 1e-9)


def clock_picture(time, size=(160, 96), marks=(), flashes=()):
    width, height = size
    bits = (round(time * 1000) >> np.arange(2 * BARS) & 1).reshape(2, BARS)
    cells = np.full((4, BARS, 3), GREY, np.uint8)
    cells[:2] = 255 * bits[:, :, None]
    for name, start, end in marks:
        if _within(time, start, end):
            cells[2] = COLOURS[name]
    if any(_within(time, *span) for span in _spans(flashes)):
        cells[3] = 255
    return cells[:, np.arange(width) * BARS // width][np.arange(height) * 4 // height]


def clock_sound(times, beeps=(), level=0.2):
    pitch = LOWEST_PITCH + PITCH_STEP * (np.floor(times).astype(int) % PITCHES)
    samples = level * np.sin((2 * np.pi * pitch * (times - np.floor(times))).astype(np.float32))
    for start, end in _spans(beeps):
        if start <= times[-1] and end >= times[0]:
            samples = samples + 0.7 * np.sin(2 * np.pi * BEEP_PITCH * times) * _within(times, start, end)
    return samples


def clock_video(
    path, seconds, fps=10, size=(160, 96), sound=True, *, marks=(), flashes=(), beeps=(), level=0.2, **options
):
    """Write an MP4 of up to 4.6 hours, and return its path.

    `marks` holds (colour name, start, end), or maps colour names to a span or a list of spans. `flashes` and `beeps`
    hold times (each lasts 0.5 s) or (start, end). `level` is the loudness of the clock's tone. The other options are
    those of `write_video`: rate, gop, b_frames. Past 5 minutes the sound is FLAC, as AAC is slow to make.
    """
    if isinstance(marks, dict):
        marks = [(name, *span) for name, spans in marks.items() for span in np.reshape(spans, (-1, 2))]
    write_video(
        Path(path),
        seconds=seconds,
        fps=fps,
        size=size,
        paint=lambda time: clock_picture(time, size, marks, flashes),
        sound=(lambda times: clock_sound(times, beeps, level)) if sound else None,
        **{"lossless_sound": seconds > 300} | options,
    )
    return Path(path)


def _cells(picture):
    """The colour in the middle of each of the 4 by 12 cells."""
    if isinstance(picture, bytes):
        picture = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))
    height, width = picture.shape[:2]
    rows, columns = (np.arange(4) + 0.5) * height / 4, (np.arange(BARS) + 0.5) * width / BARS
    return picture[rows.astype(int)][:, columns.astype(int)].astype(int)


def read_clock(picture):
    """The time that a frame shows, from a JPEG or an RGB array."""
    bits = _cells(picture)[:2].mean(axis=2).ravel() > 128
    return int((bits << np.arange(2 * BARS)).sum()) / 1000


def read_mark(picture):
    colour = _cells(picture)[2].mean(axis=0)
    return next((name for name, value in COLOURS.items() if np.abs(colour - value).max() < 64), None)


def read_flash(picture):
    return bool(_cells(picture)[3].mean() > 176)


def decode_sound(data):
    """(mono samples from -1 to 1, rate) of a WAV, MP3 or MP4, in sample order as a model's server reads them."""
    with av.open(io.BytesIO(data)) as file:
        if not file.streams.audio:
            return np.zeros(0, np.float32), 0
        resampler = av.AudioResampler("flt", "mono")
        pieces = [piece for frame in [*file.decode(audio=0), None] for piece in resampler.resample(frame)]
        return np.concatenate([piece.to_ndarray()[0] for piece in pieces]), file.streams.audio[0].rate


def decode_pictures(data):
    """(time in the file, RGB array) for each frame of an MP4."""
    with av.open(io.BytesIO(data)) as file:
        frames = file.decode(video=0) if file.streams.video else ()
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in frames]


def decode_file(data):
    """(the time that each frame shows, samples, rate) of an MP4. With no sound: no samples, and a rate of 0."""
    return [read_clock(picture) for _, picture in decode_pictures(data)], *decode_sound(data)


def _windows(sound, rate, seconds):
    samples, rate = decode_sound(sound) if isinstance(sound, bytes) else (np.asarray(sound), rate)
    if samples.dtype == np.int16:
        samples = samples / 32768
    length = max(1, round(rate * seconds))
    return samples[: len(samples) // length * length].reshape(-1, length), rate


def read_pitch_seconds(sound, rate=16_000):
    """The seconds (modulo 100) whose pitch is heard for 0.1 s or so, in order. From a file's bytes, or samples."""
    windows, rate = _windows(sound, rate, 0.08)
    if not len(windows):
        return []
    pitches = np.fft.rfftfreq(windows.shape[1], 1 / rate)
    spectra = np.abs(np.fft.rfft(windows * np.hanning(windows.shape[1]))) * 4 / windows.shape[1]
    spectra[:, pitches > LOWEST_PITCH + PITCH_STEP * PITCHES] = 0
    heard = []
    for spectrum in spectra[spectra.max(axis=1) > 0.03]:
        step = (pitches[spectrum.argmax()] - LOWEST_PITCH) / PITCH_STEP
        # A window across two seconds can peak between their pitches.
        if abs(step - round(step)) < 0.25 and heard[-1:] != [round(step)]:
            heard.append(round(step))
    return heard


def read_beeps(sound, rate=16_000):
    """When each beep starts, to 0.01 s, counted from the first sample. From a file's bytes, or samples."""
    windows, rate = _windows(sound, rate, 0.01)
    if not len(windows):
        return []
    wave = np.exp(2j * np.pi * BEEP_PITCH * np.arange(windows.shape[1]) / rate) * np.hanning(windows.shape[1])
    loud = np.abs(windows @ wave) * 4 / windows.shape[1] > 0.2
    starts = np.flatnonzero(np.diff(loud.astype(int), prepend=0) == 1)
    return [round(start * windows.shape[1] / rate, 2) for start in starts.tolist()]
