"""Recall's tools, as a model calls them and reads their results."""

import json
import re

import pytest

from support.mind import ask, except_for, now_of, read_card, role_of, stand_in
from support.server import Http

NOTES = {
    4: ("厨师把鸡蛋打进碗里。", ["厨师", "碗"], [["厨师", "拿着", "碗"]]),
    8: ("A dog sleeps by the door.", ["dog"], [["dog", "belongs to", "Mei"]]),
    12: ("A red card is held up.", ["red card"], [["Mei", "holds", "red card"]]),
    16: ("蛋糕放进了烤箱，鸡在院子里。", ["蛋糕"], []),
    20: ("The dog barks.", ["Dog"], []),
}


def writer(request):
    now = now_of(request)
    event, names, relations = NOTES.get(now, ("Quiet.", [], []))
    entities = [{"name": name, "type": "thing", "state": f"as at {now:g}"} for name in names]
    return {"event": event, "boundary": True, "key_frames": [now - 1], "entities": entities, "relations": relations}


@pytest.fixture
def use(run, serve):
    """Calls one tool at 22 s. Returns its result, and the times of the frames that were then looked at."""

    def call(tool, closing="done", reply=None, memory=None, **settings):
        def recall(request):
            return closing if request.text.count("<result>") > 1 else tool

        chat = except_for(writer=writer, recall=recall)
        server = serve(lambda request: reply(request) if "input" in request.body else chat(request))
        settings["memory"] = {"duplicate_seconds": 0, "buffer_seconds": 4} | (memory or {})
        call.done = run(server, [ask(22, "zebra?")], models={"e": server.model("hosted_vllm/e")}, **settings)
        last = [request for request in server.requests if role_of(request) == "recall"][-1]
        looked = [request for request in server.requests if role_of(request) == "look"]
        result = json.loads(re.findall("<result>(.*)</result>", last.text)[-1])
        return result, [read_card(image)[0] for request in looked for image in request.images]

    return call


def starts(result):
    return [event["start"] for event in result["events"]]


def test_events_are_found_by_chinese_words(use):
    result, looked = use({"tool": "search_events", "query": "鸡蛋在哪里"}, workers={"recall": {"recalled_frames": 1}})
    assert starts(result)[0] == 0 and looked == [3]


def test_a_window_gives_its_events_and_key_frames(use):
    result, looked = use({"tool": "time_window", "start": "4 s", "end": 12})
    assert (starts(result), looked) == ([4, 8], [7, 11])


def test_a_window_reaches_the_buffer_but_not_the_future(use):
    result, looked = use({"tool": "time_window", "start": 20.5, "end": 1e6})
    assert (starts(result), looked) == ([], [20.5, 21, 21.5])


def test_a_window_cannot_rewind_the_stream(use):
    result, looked = use({"tool": "time_window", "start": 4, "end": 12}, without=["key_frames"])
    assert (starts(result), looked) == ([4, 8], [])


def test_a_long_window_is_told_in_summaries(use):
    window = {"tool": "time_window", "start": 0, "end": 16}
    result, _ = use(window, memory={"micro_ticks": 1, "macro_events": 2}, workers={"recall": {"results": 2}})
    assert [event["text"] for event in result["events"]] == ["Cards seen: none.", "Cards seen: red."]


def test_an_entity_is_found_with_its_history(use):
    (dog, *_) = use({"tool": "find_entity", "name": "the dog"})[0]["entities"]
    assert (dog["first_seen"], dog["last_seen"], dog["appearances"]) == (4, 20, 2)
    assert dog["states"] == ["[4 s] as at 8", "[16 s] as at 20"]


def test_an_entitys_events(use):
    assert starts(use({"tool": "entity_events", "name": "dog"})[0]) == [4, 16]


def test_an_entitys_frames_of_which_the_worker_picks(use):
    result, looked = use({"tool": "entity_frames", "name": "dog"}, {"finding": "x", "frames": [19, 11, 30]})
    assert (result["frames"], looked) == ([7, 19], [19])


@pytest.mark.parametrize(("hops", "verbs"), [(1, ["belongs to"]), (2, ["belongs to", "holds"])])
def test_relations_are_followed_either_way(use, hops, verbs):
    result, _ = use({"tool": "follow_relations", "name": "dog", "hops": hops})
    assert [row[1] for row in result["relations"]] == verbs


def test_graph_tools_go_with_the_graph(use):
    assert "no tool" in use({"tool": "find_entity", "name": "dog"}, without=["graph"])[0]["error"]


def embeddings(request):
    rows = [
        {"object": "embedding", "index": index, "embedding": [float(bool(re.search("barks|puppy", text))), 0.1]}
        for index, text in enumerate(request.body["input"])
    ]
    usage = {"prompt_tokens": 5, "total_tokens": 5}
    return Http(200, {"object": "list", "model": "e", "data": rows[::-1], "usage": usage})


def test_embeddings_find_what_shares_no_word(use):
    query, workers = {"tool": "search_events", "query": "puppy"}, {"recall": {"embeddings": "e", "results": 1}}
    assert starts(use(query)[0]) == []
    assert starts(use(query, reply=embeddings, workers=workers, memory={"micro_ticks": 2})[0]) == [16]
    streamed = [call for call in use.done.tables["calls"] if call.role == "embeddings"]
    assert [(call.time, call.input_tokens) for call in streamed] == [(12, 5), (16, 5), (20, 5)]
    assert use.done.workers["embeddings"].calls == 5


def test_a_hollow_embedding_is_trouble_that_may_pass(run, serve):
    hollow = serve(lambda request: Http(200, {"object": "list", "model": "e", "data": []}))
    models, workers = {"e": hollow.model("openai/e")}, {"recall": {"embeddings": "e"}}
    done = run(serve(stand_in), [ask(5, "Why?")], models=models, workers=workers)
    assert (done.responses[0].status, done.passing, hollow.count) == ("failed", [True], 3)
