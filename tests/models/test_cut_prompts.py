"""Servers that give the model less than they were sent, and honest ones that count tokens in their own way."""

import pytest

from avtempo.core.errors import ItemError, Stop
from avtempo.models.messages import Video, timed, user
from support.clips import clock_video
from support.driving import with_calls
from support.media import source
from support.server import Http, choice, error

TEXT = "Someone lifts the red cup. " * 400


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    return source(clock_video(folder / "v.mp4", 8, size=(640, 360), fps=1), folder).view()


def counting(count, **fields):
    def reply(request):
        if (tokens := count(request)) is None:
            return error(400, "This model's maximum context length is 2048 tokens.")
        usage = {"usage": {"prompt_tokens": tokens, "completion_tokens": 1}} if tokens else {}
        return Http(200, choice("A", finish_reason="stop").body | usage | fields)

    return reply


def words(request):
    return len(request.text.split())


def ask(server, folder, *parts):
    return with_calls({"m": server.model()}, folder, lambda calls: calls.chat("m", [user(*parts)])).text


def ollama(context):
    """Each part is a message. It drops the first ones until the rest fit, taking a picture for 768 tokens."""

    def count(request):
        parts = list(request.parts)
        while len(parts) > 1 and sum(768 if kind == "image" else len(part.split()) for kind, part in parts) > context:
            parts.pop(0)
        return sum(64 if kind == "image" else len(part.split()) for kind, part in parts)

    return counting(count, system_fingerprint="fp_ollama")


def test_frames_that_ollama_drops_fail_the_item_until_its_context_is_longer(serve, tmp_path, view):
    server, parts = serve(ollama(4096)), [*timed(view.frames(1, None)), "What happens?"]
    with pytest.raises(ItemError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(server, tmp_path, *parts)
    server.reply = ollama(8192)
    assert ask(server, tmp_path, *parts) == "A"


@pytest.mark.parametrize("context", [1000, 1024])
def test_any_server_that_cuts_the_text_is_found(serve, tmp_path, context):
    with pytest.raises(ItemError, match=f"read only {context:,} tokens"):
        ask(serve(counting(lambda request: min(words(request), context))), tmp_path, TEXT)


HONEST = {
    "a frugal tokenizer": lambda request: len(request.text) // 8 + 64 * len(request.images),
    "pictures are not counted": words,
    "no usage": lambda request: 0,
    "the same usage for all": lambda request: 1024,
    "full to its last token": lambda request: 2048 if request.parts[0][1] == TEXT else None,
    "cached tokens are left out": lambda request: words(request) - 24 * (request.parts[0][1] != TEXT),
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_server_is_believed(serve, tmp_path, view, kind):
    assert ask(serve(counting(HONEST[kind])), tmp_path, TEXT, *view.frames(1, None)) == "A"


def test_a_prompt_that_was_read_whole_vouches_for_shorter_ones(serve, tmp_path):
    async def work(calls):
        for text in (TEXT, TEXT[:-100], TEXT[:-200]):
            await calls.chat("m", [user(text)])

    server = serve(ollama(4096))
    with_calls({"m": server.model()}, tmp_path, work)
    assert [request.body.get("max_tokens") for request in server.requests] == [None, 1, None, None]


def test_sglang_is_given_frames_but_no_file(serve, tmp_path, view):
    server = serve(counting(words, metadata={"weight_version": "default"}))
    assert ask(server, tmp_path, *view.frames(1, None), "What happens?") == "A"
    with pytest.raises(Stop, match="Set `video: frames`"):
        ask(server, tmp_path, Video(view.clip((64, 36), fps=1), 1), "What happens?")
