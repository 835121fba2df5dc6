"""A continuous plug-in with no model. It follows which colour fills most of the picture, and needs Pillow."""

from collections import Counter

from avtempo_plugin import Continuous, Frame, Turn, View

# By whether red, green and blue are bright.
COLOURS = {
    (True, False, False): "red",
    (False, True, False): "green",
    (False, False, True): "blue",
    (True, True, False): "yellow",
    (False, True, True): "cyan",
    (True, False, True): "magenta",
}


class ColourWatcher(Continuous):
    def __init__(self, least_share: float = 0.02) -> None:
        self.least_share = least_share

    def start(self) -> None:
        self.showing: str | None = None
        self.seen: list[str] = []
        self.fresh: list[str] = []

    def feed(self, view: View) -> None:
        self.fresh = []
        for frame in view.frames:
            colour = self.colour_of(frame)
            if colour and colour != self.showing:
                self.seen.append(colour)
                self.fresh.append(colour)
            self.showing = colour

    def poll(self, turn: Turn, view: View) -> str | None:
        """A watch waits for a colour that its prompt names. A narration tells of any."""
        news = [colour for colour in self.fresh if turn.kind == "narrate" or colour in turn.prompt.lower()]
        return f"Something {news[-1]} appears." if news else None

    def ask(self, turn: Turn, view: View) -> str:
        """From memory: the first colour that it saw, or the last."""
        return self.seen[0 if "first" in turn.prompt.lower() else -1] if self.seen else "No colour so far."

    def colour_of(self, frame: Frame) -> str | None:
        data = frame.image().resize((32, 32)).tobytes()
        pixels = zip(data[0::3], data[1::3], data[2::3], strict=True)
        counts = Counter(COLOURS.get((red > 140, green > 140, blue > 140)) for red, green, blue in pixels)
        del counts[None]
        return next((name for name, count in counts.most_common(1) if count >= self.least_share * 32 * 32), None)
