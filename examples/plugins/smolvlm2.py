"""SmolVLM2 in process, as a replay plug-in. It needs the packages in envs/requirements-model.txt."""

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from avtempo_plugin import Replay, Reply, Turn, Unanswerable, View

WEIGHTS = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


class SmolVLM2(Replay):
    def __init__(self, weights: str = WEIGHTS, max_new_tokens: int = 48, device: str = "cpu") -> None:
        self.max_new_tokens = max_new_tokens
        self.processor = AutoProcessor.from_pretrained(weights)
        self.model = AutoModelForImageTextToText.from_pretrained(weights, dtype=torch.float32).to(device).eval()

    def ask(self, turn: Turn, view: View) -> Reply:
        earlier = "".join(f"Earlier question: {one.question}\nYour answer: {one.answer}\n" for one in turn.history)
        return self.generate(view, earlier + turn.prompt)

    def poll(self, turn: Turn, view: View) -> Reply | None:
        if turn.kind == "watch":
            verdict = self.generate(view, f"{turn.prompt}\nIs that happening now? Answer yes or no.")
            if not verdict.text.lower().startswith("yes"):
                return None
        return self.generate(view, f"{turn.prompt}\nSay in one sentence what is happening now.")

    def generate(self, view: View, question: str) -> Reply:
        content = [{"type": "video", "video": [frame.image() for frame in view.frames]}] if view.frames else []
        # The processor takes a frame's time as its index over the rate.
        indices = [round(frame.time * 1000) for frame in view.frames]
        video = {"fps": 1000, "frames_indices": indices, "total_num_frames": len(indices), "duration": view.end}
        spoken = "".join(f"[{caption.start:g} s] {caption.text}\n" for caption in view.captions)
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": spoken + question}]}]
        inputs = self.processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"video_metadata": [video], "do_sample_frames": False},
        ).to(self.model.device)
        length = inputs["input_ids"].shape[1]
        if length + self.max_new_tokens > self.model.config.text_config.max_position_embeddings:
            raise Unanswerable(f"{length} tokens do not fit in its context")
        with torch.inference_mode():
            tokens = self.model.generate(**inputs, do_sample=False, max_new_tokens=self.max_new_tokens)[0, length:]
        text = self.processor.decode(tokens, skip_special_tokens=True).strip()
        return Reply(text, length, len(tokens), "length" if len(tokens) == self.max_new_tokens else "stop")
