"""Every kind of input, through real litellm, for each family of servers."""

import io

import pytest
from PIL import Image

from avtempo.core.errors import ItemError
from avtempo.models.messages import user
from avtempo.models.settings import Model
from support.clips import clock_video, decode_file, decode_sound, read_clock, read_pitch_seconds
from support.driving import drive, item, make_system, with_calls
from support.media import source

FAMILIES = ["openai/local", "hosted_vllm/Qwen/Qwen3-Omni", "dashscope/qwen3.5-omni-plus", "gemini/gemini-2.5-flash"]


@pytest.fixture
def view(tmp_path):
    with source(clock_video(tmp_path / "clip.mp4", 6), tmp_path / "cache") as opened:
        yield opened.view()


@pytest.fixture
def send(serve, view, tmp_path):
    def send(name, model=None, **settings):
        server = serve(lambda request: "fine")
        system = make_system(strategy="offline", model="m", input=settings)
        response = drive(system, [item(time=4.0)], view, {"m": server.model(name, **(model or {}))}, tmp_path)["1"]
        assert (response.status, response.text) == ("ok", "fine")
        assert (response.calls[0].input_tokens, response.calls[0].output_tokens) == (100, 10)
        (request,) = server.requests
        return request, response.calls[0]

    return send


@pytest.mark.parametrize("name", FAMILIES)
def test_frames_arrive_after_their_true_times_with_sound(send, name):
    request, call = send(name, fps=2)
    labels = [request.parts[index - 1][1] for index, (kind, _) in enumerate(request.parts) if kind == "image"]
    shown = [read_clock(image) for image in request.images]
    assert shown == [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5] == list(call.frame_times)
    assert labels == [f"[{time:g} s]" for time in shown]
    assert read_pitch_seconds(request.sounds[0]) == [0, 1, 2, 3]
    assert call.sound_span == (0, 4 - 2048 / 16000)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("audio", [True, False])
def test_a_file_arrives_with_its_frame_rate(send, name, audio):
    request, call = send(name, video="file", fps=2, audio=audio)
    shown, samples, _ = decode_file(request.videos[0])
    assert 3.5 <= max(shown) < 4 and call.file_span == (0, 4)
    assert bool(len(samples)) == audio and not request.sounds
    match name.partition("/")[0]:
        case "openai":
            assert len(shown) == 8
        case "hosted_vllm":
            assert request.body["media_io_kwargs"] == {
                "video": {"video_backend": "opencv", "fps": -1, "num_frames": -1}
            }
            timing = {"videos_kwargs": {"fps": 2, "do_sample_frames": False}, "second_per_grid_ts": [1]}
            timing |= {"use_audio_in_video": True} if audio else {}
            assert request.body["mm_processor_kwargs"] == timing and len(shown) == 8
            assert ("uuid" in request.body["messages"][0]["content"][0]) == audio
        case "dashscope":
            assert request.body["messages"][0]["content"][0]["fps"] == 2 and request.body["stream"]
        case "gemini":
            part = request.body["contents"][0]["parts"][0]
            assert (part.get("video_metadata") or part["videoMetadata"]) == {"fps": 2}


@pytest.mark.parametrize("name", FAMILIES)
def test_sound_alone_and_text_alone(send, name):
    request, _ = send(name, video="none")
    assert read_pitch_seconds(request.sounds[0]) == [0, 1, 2, 3] and not request.images
    request, _ = send(name, video="none", audio=False)
    assert [kind for kind, _ in request.parts] == ["text"]


def test_the_cap_the_size_and_the_first_seconds(send):
    request, _ = send(FAMILIES[0], fps=5, max_frames=3, resolution="80x80", first_seconds=2.2)
    assert [read_clock(image) for image in request.images] == [0, 1, 2]
    assert Image.open(io.BytesIO(request.images[0])).size == (80, 48)
    samples, rate = decode_sound(request.sounds[0])
    assert 2 < len(samples) / rate < 2.2 and "first 2.2 s" in request.text


def test_a_cap_on_frames_lowers_a_files_rate(send):
    request, _ = send(FAMILIES[3], video="file", fps=2, max_frames=2)
    part = request.body["contents"][0]["parts"][0]
    assert (part.get("video_metadata") or part["videoMetadata"]) == {"fps": 0.5}


def test_shuffled_frames_have_no_times(send):
    request, _ = send(FAMILIES[0], fps=2, shuffle_frames=True, audio=False)
    shown = [read_clock(image) for image in request.images]
    assert shown != sorted(shown) and len(shown) == 8 and "[0.5 s]" not in request.text


def test_the_users_extra_body_joins_ours(send):
    params = {"extra_body": {"mm_processor_kwargs": {"max_pixels": 1000}}}
    request, _ = send(FAMILIES[1], {"params": params}, video="file")
    assert request.body["mm_processor_kwargs"] == {
        "use_audio_in_video": True,
        "videos_kwargs": {"fps": 1, "do_sample_frames": False},
        "second_per_grid_ts": [2],
        "max_pixels": 1000,
    }


def test_sound_is_compressed_to_fit_the_request(send):
    request, _ = send(FAMILIES[3], {"max_request_mb": 0.05}, video="none")
    assert len(request.raw) < 50_000 and b"audio/mp3" in request.raw
    assert set(read_pitch_seconds(request.sounds[0])) == {0, 1, 2, 3}


def test_a_request_over_the_limit_is_never_sent(serve, view, tmp_path):
    server = serve(lambda request: "fine")
    with pytest.raises(ItemError, match="max_request_mb"):
        models = {"m": server.model(max_request_mb=0.011)}
        with_calls(models, tmp_path, lambda calls: calls.chat("m", [user(*view.frames(5, None))]))
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "sent", "cause"),
    [
        ({"model": "anthropic/claude"}, {"sound": True}, "without an error"),
        ({"model": "openai/gpt-5"}, {"file": True}, "no video files"),
        ({"model": "dashscope/qwen3-omni-flash"}, {"frames": True, "sound": True}, "one kind of media"),
        ({"model": "hosted_vllm/x", "hears": False}, {"sound": True}, "hears: false"),
    ],
)
def test_what_cannot_arrive_is_refused(model, sent, cause):
    assert cause in Model.model_validate(model).refusal(**sent)
    assert Model.model_validate(model).refusal(frames=True) is None
