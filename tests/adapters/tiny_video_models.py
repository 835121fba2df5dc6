"""Checkpoints with random weights and a vocabulary of bytes, for processors that each take a video in their own way."""

import runpy
from pathlib import Path

import torch
import transformers as hf

SHARED = runpy.run_path(str(Path(__file__).parents[1] / "support" / "vllm_models.py"))
LAYERS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = {"vocab_size": 280, "num_key_value_heads": 1, **LAYERS}


def saved(folder, config, processor):
    torch.manual_seed(0)
    hf.AutoModelForMultimodalLM.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def qwen3_vl():
    like, processor = SHARED["qwen3_5"]()
    ids = {f"{name}_token_id": getattr(like, f"{name}_token_id") for name in ("image", "video", "vision_start")}
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 3, 3]}
    tower = {"depth": 1, "hidden_size": 32, "out_hidden_size": 32, "num_heads": 2, "deepstack_visual_indexes": [0]}
    text = TEXT | {"head_dim": 16, "rope_parameters": rope}
    return saved("qwen3-vl", hf.Qwen3VLConfig(text_config=text, vision_config=tower, **ids), processor)


def llava_onevision():
    tokenizer = SHARED["byte_tokenizer"](image_token="<image>", video_token="<video>")
    tower = {"model_type": "siglip_vision_model", "image_size": 384, "patch_size": 96, **LAYERS}
    ids = {"image_token_index": tokenizer.image_token_id, "video_token_index": tokenizer.video_token_id}
    config = hf.LlavaOnevisionConfig(text_config=TEXT | {"model_type": "qwen2"}, vision_config=tower, **ids)
    processor = hf.LlavaOnevisionProcessor(
        hf.LlavaOnevisionImageProcessor(),
        tokenizer,
        hf.LlavaOnevisionVideoProcessor(),
        num_image_tokens=16,
        chat_template=SHARED["parts_template"]("<image>", "<video>"),
    )
    return saved("llava-onevision", config, processor)


def internvl(folder="internvl", video="<video>"):
    names = {"start_image": "<img>", "end_image": "</img>", "context_image": "<image>", "video": "<video>"}
    tokenizer = SHARED["byte_tokenizer"](**{f"{name}_token": token for name, token in names.items()})
    tower, size = {"image_size": 56, "patch_size": 14, **LAYERS}, {"height": 56, "width": 56}
    text = TEXT | {"model_type": "qwen2"}
    config = hf.InternVLConfig(text_config=text, vision_config=tower, image_token_id=tokenizer.context_image_token_id)
    processor = hf.InternVLProcessor(
        hf.GotOcr2ImageProcessor(size=size),
        tokenizer,
        hf.InternVLVideoProcessor(size=size),
        image_seq_length=4,
        chat_template=SHARED["parts_template"]("<image>", video),
    )
    return saved(folder, config, processor)
