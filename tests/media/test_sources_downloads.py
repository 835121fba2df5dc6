from pathlib import Path

import pytest

from avtempo.core.errors import Stop
from avtempo.media.sources import offers
from support.acquiring import acquired, clip, enter_results, fill, statuses, transcribed, will_try_again
from support.clips import read_beeps
from support.media import ffmpeg
from support.site import VersionedSite


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    enter_results(tmp_path, monkeypatch)
    with VersionedSite() as site:
        yield site


def source(site, path="{id}.mp4", **options):
    return {"yt_dlp": {"url": f"{site.url}/{path}", "pause_seconds": 0, "retries": 0, **options}}


def stream(site, tmp_path, sounds=(("Mandarin", True), ("English", False)), sizes=((64, 96),)):
    """The stream `s`. Its second sound track has a beep and the higher bit rate."""
    files = {f"{size}.mp4": clip(3, size=size, gop=10) for size in sizes} | {"dub.mp4": clip(3, beeps=(1,))}
    folder = fill(tmp_path / "stream", files)
    pictures = [(folder / f"{size}.mp4", *size) for size in sizes]
    tracks = [(pictures[0][0], *sounds[0], 24), *((folder / "dub.mp4", *sound, 64) for sound in sounds[1:])]
    captions = [(code, f"WEBVTT\n\n00:00.000 --> 00:01.000\nin {code}\n") for code in ("de", "en", "zh-Hans")]
    site.add_stream("s", folder, pictures, tracks, captions)
    return source(site, "{id}/master.m3u8", max_short_side=64)


def test_link_rot_a_substitute_and_a_page_that_is_no_video(site):
    site.files = {"-a.mp4": clip(), "unasked.mp4": clip(), "mirror/b.mp4": clip(3), "junk.mp4": b"\1" * 999}
    rows = acquired(["-a", "b", "junk"], media=source(site), on_error="skip")
    assert statuses(rows) == {"-a": "ok", "b": "gone", "junk": "undecodable"}
    assert "404" in rows["b"].reason
    assert not will_try_again()
    assert Path(rows["-a"].path).read_bytes() == clip()
    assert rows["-a"].path.startswith("downloads/")

    site.requests, site.files["junk.mp4"] = [], clip()
    rows = acquired(["-a", "b", "junk"], media=source(site, substitutes={"b": f"{site.url}/mirror/b.mp4"}))
    assert [row.substitute for row in rows.values()] == [False, True, False]
    assert (rows["b"].origin, rows["b"].duration) == (f"{site.url}/mirror/b.mp4", 3)
    assert set(site.asked()) == {"mirror/b.mp4", "junk.mp4"}


def test_a_host_that_refuses_from_the_third_download_on(site):
    site.files, site.allowance = {f"{name}.mp4": clip() for name in "abcdef"}, 2
    with pytest.raises(Stop, match=r"(?s)4 faults.*c: blocked.*429.*f: blocked.*keeps refusing.*what has finished"):
        acquired("abcdef", media=source(site))
    assert "f.mp4" not in site.asked()
    assert list(statuses(acquired("abc", media=source(site), on_error="skip")).values()) == ["ok", "ok", "blocked"]
    assert will_try_again()
    site.requests, site.allowance = [], None
    assert set(statuses(acquired("abcd", media=source(site))).values()) == {"ok"}
    assert set(site.asked()) == {"c.mp4", "d.mp4"}


def test_a_broken_download_is_taken_up_again(site):
    site.files, site.cut_at = {"a.mp4": clip()}, {"a.mp4": 5000}
    assert statuses(acquired("a", media=source(site), on_error="skip")) == {"a": "blocked"}
    site.cut_at = {}
    assert Path(acquired("a", media=source(site))["a"].path).read_bytes() == clip()
    assert not site.requests[-2].headers["Range"].startswith("bytes=0-")


def test_a_broken_download_is_not_joined_to_another_version(site):
    site.files, site.cut_at = {"a.mp4": clip()}, {"a.mp4": 5000}
    assert statuses(acquired("a", media=source(site), on_error="skip")) == {"a": "blocked"}
    site.files, site.cut_at = {"a.mp4": clip(3)}, {}
    assert Path(acquired("a", media=source(site))["a"].path).read_bytes() == clip(3)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_site_is_asked_again_for_the_page_and_for_the_file(site, status):
    site.files, site.before = {"a.mp4": clip()}, {"a.mp4": [status, lambda: None, status]}
    assert Path(acquired("a", media=source(site, retries=1))["a"].path).read_bytes() == clip()


def test_a_stream_with_captions_a_dub_and_portrait_sizes(site, tmp_path):
    media = stream(site, tmp_path, sizes=((32, 48), (64, 96), (128, 192)))
    row = acquired("s", media=media)["s"]
    assert (row.width, row.height, row.has_sound) == (64, 96, True)
    assert row.duration == pytest.approx(3, abs=0.2)
    assert read_beeps(Path(row.path).read_bytes()) == []
    assert [Path(path).name for path in row.captions] == ["s.zh-Hans.vtt"]

    site.requests = []
    words = transcribed("s", media=media, transcripts={"languages": ["fr", "en"]})["s"]
    assert (words.source, [cue.text for cue in words.cues]) == ("captions:en", ["in en"])
    assert not [name for name in site.asked() if name.endswith(".ts")]


def test_a_track_called_original_wins_over_the_default(site, tmp_path):
    media = stream(site, tmp_path, sounds=(("Mandarin - original", False), ("English", True)))
    row = acquired("s", media=media)["s"]
    assert row.has_sound
    assert read_beeps(Path(row.path).read_bytes()) == []


def test_a_dub_alone_is_refused(site, tmp_path):
    with pytest.raises(Stop, match="only dubbed sound"):
        acquired("s", media=stream(site, tmp_path, sounds=(("English - dubbed-auto", True),)))


def test_the_original_is_not_guessed_from_the_bit_rate(site, tmp_path):
    folder = fill(tmp_path / "dash", {"in.mp4": clip()})
    tracks = "-map 0:v -map 0:a -map 0:a -c:v copy -b:a:0 24k -b:a:1 64k"
    ffmpeg(
        "-i", folder / "in.mp4", tracks, "-metadata:s:a:0 language=zho -metadata:s:a:1 language=eng", folder / "s.mpd"
    )
    site.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(Stop, match="its sound comes in eng, zho, and none is marked as the original"):
        acquired("s", media=source(site, "{id}.mpd"))


def test_a_stream_is_not_kept_without_a_piece_or_its_captions(site, tmp_path):
    media = stream(site, tmp_path)
    for failing in ({"s/picture0_1.ts": 404}, {"s/zh-Hans.vtt": 429}):
        site.statuses = failing
        assert statuses(acquired("s", media=media, on_error="skip")) == {"s": "blocked"}
    site.requests = []
    assert (acquired("s", media=media, transcripts={"languages": []})["s"].captions, site.requests) == ((), [])
    site.statuses = {}
    row = acquired("s", media=media)["s"]
    assert (row.fps, [Path(path).name for path in row.captions]) == (pytest.approx(10, abs=0.1), ["s.zh-Hans.vtt"])
    assert not [name for name in site.asked() if name.endswith(".ts")]


def test_cookies_are_sent_and_their_file_is_left_alone(site, tmp_path):
    site.files = {"a.mp4": clip()}
    jar = b"\xef\xbb\xbf# Netscape HTTP Cookie File\r\n127.0.0.1\tFALSE\t/\tFALSE\t0\tflavour\tginger\r\n"
    cookies = fill(tmp_path, {"cookies.txt": jar}) / "cookies.txt"
    acquired("a", media=source(site, cookies=cookies, max_mb_per_second=5))
    assert {request.headers["Cookie"] for request in site.requests} == {"flavour=ginger"}
    assert cookies.read_bytes() == jar
    cookies.write_text("[]")
    with pytest.raises(Stop, match="not a cookie file"):
        acquired("b", media=source(site, cookies=cookies))


@pytest.mark.parametrize(
    ("message", "gone"),
    [
        ("Video unavailable", True),
        ("Video unavailable. This video has been removed by the uploader", True),
        ("Private video. Sign in if you've been granted access to this video", True),
        ("HTTP Error 410: Gone", True),
        ("Video unavailable. This content isn't available, try again later.", False),
        ("Video unavailable. The uploader has not made this video available in your country", False),
        ("Sign in to confirm you’re not a bot", False),
        ("Sign in to confirm your age", False),
        ("HTTP Error 403: Forbidden", False),
        ("Requested format is not available", False),
    ],
)
def test_gone_is_told_from_blocked(message, gone):
    assert offers.is_gone(message) == gone


def test_real_captions_come_before_machine_translations():
    def tracks(query=""):
        return [{"ext": kind, "url": f"http://127.0.0.1/{kind}?{query}"} for kind in ("json3", "srt", "vtt")]

    automatic = {"zh-Hans": tracks("tlang=zh-Hans"), "en": tracks(), "de": tracks("tlang=de")}
    info = {"subtitles": {"zh-Hant": tracks(), "fr": tracks()}, "automatic_captions": automatic}
    chosen = offers.caption_offers(info, ["zh-CN", "zh-Hans", "en", "zh-Hant"])
    assert [(code, track["ext"]) for code, track in chosen] == [("zh-Hant", "vtt"), ("en", "vtt"), ("zh-Hans", "vtt")]


def test_youtubes_original_track_is_kept_with_every_picture():
    formats = [
        {"id": "picture", "acodec": "none", "vcodec": "avc1"},
        {"id": "dub", "acodec": "opus", "vcodec": "none", "abr": 160, "language_preference": 5},
        {"id": "original", "acodec": "opus", "vcodec": "none", "abr": 48, "language_preference": 10},
        {"id": "muxed dub", "acodec": "aac", "vcodec": "avc1", "language_preference": -1},
    ]
    assert [track["id"] for track in offers.with_original_sound(formats)] == ["picture", "original"]
