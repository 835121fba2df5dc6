import json
import re

import pytest

from avtempo.config.load import load_config
from avtempo.config.schema import Config
from avtempo.core.errors import Stop
from avtempo.core.home import HOME

CONFIG = """\
models:
  step-1000: {model: openai/a}
  step-2000: {model: openai/b}
benchmarks:
  b: {format: avtrace, annotations: a.json, media: m, systems: [mine]}
systems:
  mine:
    strategy: offline
    Input: {max_frames: 7, fps: 9}
"""


def load(tmp_path, lines):
    (tmp_path / "my.yaml").write_text(CONFIG + lines)
    return load_config([tmp_path / "my.yaml"], tmp_path)


def test_a_sweep_makes_every_combination_and_keeps_the_rest_of_the_entry(tmp_path):
    config = load(tmp_path, "    sweep: {model: [step-1000, step-2000], input.fps: [0.5, 2], input.audio: [yes, off]}")
    assert config.systems_of("b") == list(config.systems) == list(config.sweeps["mine"])
    assert list(config.systems)[:3] == [
        f"mine-step-1000-{end}" for end in ("fps0.5-audio", "fps0.5-no-audio", "fps2-audio")
    ]
    settings = {(one.model, one.input.fps, one.input.audio, one.input.max_frames) for one in config.systems.values()}
    assert settings == {(m, f, a, 7) for m in ("step-1000", "step-2000") for f in (0.5, 2) for a in (True, False)}
    assert Config.model_validate(json.loads(config.model_dump_json())) == config


@pytest.mark.parametrize(
    ("sweep", "ends"),
    [
        ("input.max_frames: [8, 16]", ["8", "16"]),
        ("input.resolution: [320x180, 640x360]", ["320x180", "640x360"]),
        ("input: {deaf: {audio: false}, blind: {video: none}}", ["deaf", "blind"]),
        ("params.stop: ['A sentence, with spaces.', Another]", ["stop1", "stop2"]),
        ("params.user: [runs/a/out.jsonl, runs/b/out.jsonl]", ["user1", "user2"]),
        ("params.user: [runs/old.jsonl, runs/new.jsonl]", ["old", "new"]),
        ("params.seed: [-1, null], input.fps: [1]", ["seed-1-fps1", "seed-none-fps1"]),
    ],
)
def test_names(tmp_path, sweep, ends):
    config = load(tmp_path, f"    model: step-1000\n    sweep: {{{sweep}}}")
    assert list(config.systems) == [f"mine-{end}" for end in ends]


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("sweep: [1, 2]", r"line 11: systems.mine.sweep: this takes keys"),
        ("sweep: {input.fps: 2}", r"sweep.input.fps: give a list"),
        ("sweep: {input.fps: [1, 1]}", r"the value 1 is given twice"),
        ("sweep: {input.fsp: [1, 2]}", r"line 11: systems.mine.sweep.input.fsp: unknown key 'fsp'. Did you mean 'fps'"),
        (
            "sweep: {input.fps: [1, -2], input.audio: [true, false]}",
            r"line 11: systems.mine.sweep.input.fps: .*greater",
        ),
        ("sweep: {input: {fps: [1, 2]}}", r"write input.fps: \[1, 2\]"),
        ("sweep: {input: [{fps: 1}, {fps: 2}], input.fps: [3, 4]}", r"one would undo the other"),
        ("sweep: {model: [step-1000, step-3000]}", r"systems.mine: 'step-3000' is not under `models:`"),
        ("sweep: {input.fps: [1, 2]}\n  mine-2: {strategy: random}", r"makes a system 'mine-2', and there is another"),
        ("sweep: {input.fps: [1, 2]}\nreport: {baseline: mine}", r"line 12: report.baseline: 'mine' is a sweep.*mine-"),
        ("sweep: {input.fps: [1, 2]}\nreport: {baseline: mine-3}", r"'mine-3' is no system"),
        (f"sweep: {{input.fps: {list(range(1, 41))}, params.seed: {list(range(40))}}}", r"1,600 systems"),
    ],
)
def test_a_mistake_is_named_once_at_the_line_that_the_user_wrote(tmp_path, lines, said):
    with pytest.raises(Stop) as stopped:
        load(tmp_path, f"    model: step-1000\n    {lines}")
    assert len(re.findall(said, str(stopped.value))) == 1, str(stopped.value)


def test_the_presets_keep_their_systems_names(tmp_path):
    sweeps = load_config([HOME / "config/papers/streamarena-sweeps.yaml"], tmp_path).systems
    assert [sweeps[f"frames-{count}"].input.max_frames for count in (8, 16, 32, 64)] == [8, 16, 32, 64]
    assert [sweeps[f"height-{height}"].input.resolution[1] for height in (180, 360, 540)] == [180, 360, 540]
    ablation = load_config([HOME / "config/papers/streammind-ablation.yaml"], tmp_path).systems
    assert list(ablation["no-key-frames"].without) == ["key_frames"]


def test_a_system_prompt_that_is_switched_off_is_not_sent_as_the_word(tmp_path):
    config = load(tmp_path, "    model: step-1000\n    sweep: {system_prompt: [off, Careful]}")
    assert [system.system_prompt for system in config.systems.values()] == [None, "Careful"]
