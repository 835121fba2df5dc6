"""Faults in the media, through the real workflow."""

import shutil

import pytest

from support.acquiring import arena, clip, fill, offline, prompts
from support.hub import LOCATION, Hub, release, tar
from support.media import ffmpeg
from support.site import Site


def media(project):
    return {row["id"]: row for row in project.rows("arena/media.parquet")}


def coverage(project):
    row = project.metrics("arena", "it")["RTP", "accuracy"]
    return row["value"], row["n"], row["n_total"]


@pytest.mark.slow
def test_a_time_outside_the_video_is_named_before_any_call_and_a_mute_clip_runs(project, serve):
    server = serve(lambda request: "yes")
    fill(
        project.folder / "media",
        {"a.mp4": clip(10), "b/b.mp4": clip(10, beeps=(1,)), "mute.mp4": clip(10, sound=False)},
    )
    benchmark = arena(project, [("a", 5), ("b", 5), ("mute", 5), ("a", 12)])
    offline(project, server)
    assert "a/2: asked at 12 s, but a lasts 10.00 s" in project.run(ok=False)
    assert server.requests == []

    benchmark["on_error"] = "skip"
    project.run()
    assert {qid: len(request.sounds) for request in server.requests for qid in prompts([request])} == {1: 1, 2: 1, 3: 0}
    assert [row["notes"] for row in media(project).values()] == [[], [], ["no sound track"]]
    assert project.responses("arena", "it")["a/2"]["status"] == "no_media"
    assert coverage(project) == (100, 3, 4)


@pytest.mark.slow
def test_link_rot_and_a_host_that_starts_refusing(project, serve):
    server = serve(lambda request: "yes")
    with Site() as site:
        site.files, site.allowance = {f"{name}.mp4": clip(10) for name in ("-a", "c", "d", "e")}, 2
        downloads = {"url": f"{site.url}/{{id}}.mp4", "pause_seconds": 0, "retries": 0}
        arena(project, [(name, 5) for name in ("-a", "b", "c", "d", "e")], media={"yt_dlp": downloads}, on_error="skip")
        offline(project, server, audio=False)
        project.snakemake()
        assert [row["status"] for row in media(project).values()] == ["ok", "gone", "ok", "blocked", "blocked"]
        assert (coverage(project), set(prompts(server.take()))) == ((100, 2, 5), {1, 3})

        site.allowance, site.requests = None, []
        project.config["results"] = project.results.rename(project.folder / "moved").name
        project.snakemake()
        assert {one.name for one in site.requests if one.command == "GET"} == {"b.mp4", "d.mp4", "e.mp4"}
        assert (coverage(project), set(prompts(server.take()))) == ((100, 4, 5), {4, 5})

        site.requests = []
        project.snakemake()
        assert ({one.command for one in site.requests}, server.requests) == ({"HEAD"}, [])


@pytest.mark.slow
def test_a_colleagues_run_tells_other_bytes_from_other_content(project, serve):
    offline(project, serve(lambda request: "yes"))
    with Hub(release({name: tar({f"{name}/{name}.mp4": clip(10)}) for name in ("a", "b", "unasked")})) as hub:
        project.env = hub.environment(project.folder / "hub")
        benchmark = arena(project, [("a", 5), ("b", 5)], media={"archives": LOCATION})
        project.snakemake("arena/media.parquet")
        assert sorted(hub.downloads()) == ["videos/a.tar", "videos/b.tar", "videos/videos_manifest.jsonl"]
    shutil.copy(project.results / "arena/media.parquet", project.folder / "theirs.parquet")

    mine = fill(project.folder / "media", {"b.mp4": clip(10, beeps=(1,))})
    ffmpeg("-i", project.results / media(project)["a"]["path"], "-c copy -movflags +faststart", mine / "a.mp4")
    benchmark |= {"media": "media", "manifest": "theirs.parquet"}
    said = project.snakemake("arena/media.parquet", ok=False)
    assert "b: changed: it differs from the manifest's file in its sound" in said
    assert "a: changed" not in said

    fill(mine, {"b.mp4": clip(10)})
    project.snakemake("arena/media.parquet")
    assert ["same picture and sound" in "".join(row["notes"]) for row in media(project).values()] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_a_video_overwritten_during_a_run_is_named_and_costs_no_call_once_put_back(project, serve, on_error):
    folder = fill(project.folder / "media", {"a.mp4": clip(10)})

    def reply(request):
        if 1 in prompts([request]):
            fill(folder, {"a.mp4": clip(10, beeps=(1,))})
        return "yes"

    server = serve(reply)
    arena(project, [("a", 3), ("a", 6)], on_error=on_error)
    offline(project, server)
    assert "a.mp4 has changed since it was hashed" in project.snakemake(ok=on_error == "skip")
    assert set(prompts(server.take())) == {1}

    fill(folder, {"a.mp4": clip(10)})
    project.snakemake()
    assert (set(prompts(server.take())), coverage(project)) == ({2}, (100, 2, 2))
