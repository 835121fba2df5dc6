import json

import pytest

from avtempo.benchmarks.omni_duplexeval import official
from avtempo.core.errors import Stop
from avtempo.core.items import Response, Utterance
from support.duplex import benchmark, said, write_responses

IDS = {"RTD_OCR/1", "RTD_OCR/2", "PR_correction/2", "PR_correction/007"}
HELLO = said(("Hello.", 1, 2))


def read(folder, left_out=(), **settings):
    entry = benchmark(**settings)
    wanted = {identity for identity in IDS if not entry.leaves_out(identity)}
    return {response.id: response.utterances for response in official.read(entry, folder, wanted, left_out)}


@pytest.mark.parametrize("name", ["RTD_OCR/1", "rtd_ocr/1", "1"])
def test_each_place_of_a_file(tmp_path, name):
    assert read(write_responses(tmp_path, {name: HELLO})) == {"RTD_OCR/1": (Utterance("Hello.", 1, 2),)}


def test_a_splits_own_folder_can_be_the_root(tmp_path):
    assert list(read(write_responses(tmp_path / "PR_correction", {"2": HELLO}))) == ["PR_correction/2"]


def test_vllm_omnis_folder(tmp_path):
    both = {
        "sentences": HELLO,
        "chunks": [{"text": "Hel", "current_time": 1}, {"text": "lo.", "current_time": 2}],
    }
    files = {"RTD_OCR/1": both, "PR_correction/007": both, "RTD_OCR/1.meta": {"clock": "media"}, "RTD_OCR/2": []}
    folder = write_responses(tmp_path, files | {"duplex_metrics": {}, "RTD_OCR/.media/1": {}, "RTD_OCR/._1": 0})
    assert read(folder) == {
        "RTD_OCR/1": (Utterance("Hello.", 1, 2),),
        "RTD_OCR/2": (),
        "PR_correction/007": (Utterance("Hel", 1, 1, chunk=True), Utterance("lo.", 2, 2, chunk=True)),
    }


def test_files_of_items_that_do_not_run_are_passed_over(tmp_path):
    files = {"RTD_OCR/1": HELLO, "RTD_OCR/3": "broken", "PR_correction/99": "broken", "98": "broken"}
    assert list(read(write_responses(tmp_path, files), ["RTD_OCR/3"], tasks=["RTD_OCR"])) == ["RTD_OCR/1"]


@pytest.mark.parametrize(
    "data",
    [
        b'\xef\xbb\xbf[\r\n{"sentence": "Hello.", "start": "1", "end": " 2.0 "}\r\n]\r\n',
        '[{"Sentence": "Hello.", "START": 1, "End": 2}]'.encode("utf-16"),
        b'[{"sentence": "Hello.", "text": null, "start": 1, "end": 2, "time": NaN}, {"text": null}, {"text": ""}]',
        b'{"sentences": [{"content": " Hello. ", "start": "", "time": 1, "end": 2}], "chunks": null}',
        b'{"sentence": "Hello.", "start": 1, "end": 2}\n\n{"sentence": "", "start": 3}\n',
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "1.json").write_bytes(data)
    assert read(tmp_path) == {"RTD_OCR/1": (Utterance("Hello.", 1, 2),)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"RTD_OCR/1": [*HELLO, {"text": "When?"}]}, "RTD_OCR/1.json: entry 2: it has no time"),
        ({"1": [{"text": "a", "time": "1,500"}]}, "`time` is '1,500'"),
        ({"1": [{"text": "a", "start": -1}]}, "`start` is -1"),
        ({"1": [{"text": "a", "start": True}]}, "`start` is True"),
        ({"1": [{"text": "a", "start": 10**400}]}, "should be seconds"),
        ({"1": [{"words": "a", "start": 1}]}, "no `sentence`, `text` or `content`"),
        ({"1": [{"text": ["a"], "start": 1}]}, "which is no text"),
        ({"1": ["Hello."]}, "should be an object"),
        ({"1": {"response": "Hello."}}, "should hold a list"),
        ({"1": HELLO * 20_001}, "the limit is 20,000"),
        ({"1": HELLO, "1.meta": {"clock": "invalid"}}, "clock is invalid"),
        ({"2": HELLO}, "2.json could answer RTD_OCR/2 or PR_correction/2"),
        ({"1": HELLO, "RTD_OCR/1": HELLO}, "both answer RTD_OCR/1"),
        ({"RTD_OCR/9": HELLO}, "'RTD_OCR/9' is not in the annotations"),
        ({"9": HELLO}, "'9' is not in the annotations"),
        ({"RTD_ORC/1": HELLO}, "Did you mean 'RTD_OCR'"),
        ({}, "holds no <split>/<id>.json"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, files, message):
    with pytest.raises(Stop, match=message):
        read(write_responses(tmp_path, files))


@pytest.mark.parametrize("text", ["", "\n", '[{"text": "a", "ti', '{"text": "a", "time": 1}\n{"text": "b", "ti'])
def test_a_file_that_broke_off_is_not_silence(tmp_path, text):
    (tmp_path / "1.json").write_text(text)
    with pytest.raises(Stop, match=r"1\.json.*not valid JSON"):
        read(tmp_path)


def test_an_export_reads_back_the_same_and_leaves_nothing_stale(tmp_path):
    spoken = {
        "RTD_OCR/1": (Utterance("门开了。", 1, 2), Utterance(" a \ud800", 3, 3, chunk=True)),
        "RTD_OCR/2": (),
        "PR_correction/007": (Utterance("No.", 4, 5),),
    }
    responses = [Response(identity, utterances=utterances) for identity, utterances in spoken.items()]
    write_responses(tmp_path, {"PR_correction/2": HELLO})
    official.export(benchmark(), [*responses, Response("PR_correction/2", "failed")], tmp_path)
    assert read(tmp_path) == spoken


def test_an_export_has_the_times_that_were_judged(tmp_path):
    response = Response("PR_correction/2", utterances=(Utterance("No.", 4, 4, 1.5),))
    official.export(benchmark(add_latency=True), [response], tmp_path)
    written = json.loads((tmp_path / "PR_correction/2.json").read_text())
    assert written == [{"sentence": "No.", "start": 5.5, "end": 5.5, "current_time": 5.5}]
