import http.client
import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from avtempo.core.errors import Stop
from avtempo.report.server import serve
from support.project import wait_until

VIDEO = bytes(range(100))


class Running(NamedTuple):
    results: Path
    host: str
    port: int
    token: str


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("view")
    report = tmp_path / "results/report"
    (report / "tables").mkdir(parents=True)
    (report / "index.html").write_text("the page")
    (report / "tables/main.md").write_text("a table")
    (tmp_path / "results/private.txt").write_text("private")
    (report / "link.txt").symlink_to(tmp_path / "results/private.txt")
    for name in ("listed.mp4", "unlisted.mp4", "page.html"):
        (tmp_path / name).write_bytes(VIDEO)
    (tmp_path / "listed.mp4.gz").write_text("not listed")
    listed = {
        "k": str(tmp_path / "listed.mp4"),
        "relative": "../listed.mp4",
        "gone": "gone.mp4",
        "html": "../page.html",
    }
    (report / "media.json").write_text(json.dumps(listed))
    with viewing(report.parent) as running:
        yield running


@contextmanager
def viewing(results):
    """It must end on Ctrl-C, and print nothing more."""
    # A shell's background job starts with Ctrl-C ignored.
    code = "import signal, sys, avtempo.cli; signal.signal(2, signal.default_int_handler); sys.exit(avtempo.cli.main())"
    command = [sys.executable, "-c", code, "view", str(results), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        host, port, token = re.search(r"http://(.+):(\d+)/\?token=(\w+) ", process.stdout.readline()).groups()
        try:
            yield Running(results, host, int(port), token)
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)


def anonymous(server, target, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, target, headers=headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def get(server, target, method="GET", **headers):
    """As a browser does that has opened the printed address."""
    cookie = anonymous(server, f"/?token={server.token}")[2]["Set-Cookie"].partition(";")[0]
    return anonymous(server, target, method, Cookie=cookie, **headers)


def test_nothing_is_served_without_the_token(server):
    name = anonymous(server, f"/?token={server.token}")[2]["Set-Cookie"].partition("=")[0]
    for target in ("/", "/tables/main.md", "/a.mp4?media=k", "/absent", "/?token=", "/?token=%C3%A9", "/?token=0"):
        assert anonymous(server, target)[0] == anonymous(server, target, Cookie=f"{name}=0")[0] == 403
    assert anonymous(server, f"/a.mp4?media=k&token={server.token}")[:2] == (200, VIDEO)


def test_ctrl_c_among_requests_prints_nothing_and_each_start_has_its_own_token(server):
    answered = []

    def ask(other):
        with suppress(OSError, http.client.HTTPException):
            for _ in range(5000):
                answered.append(anonymous(other, f"/a.mp4?media=k&token={other.token}")[0])

    with ThreadPoolExecutor(4) as pool, viewing(server.results) as other:
        assert anonymous(other, f"/?token={server.token}")[0] == 403
        for _ in range(4):
            pool.submit(ask, other)
        wait_until(lambda: len(answered) > 20)
    assert set(answered) == {200}


def test_it_serves_the_report_and_its_media_on_loopback(server):
    assert server.host == "127.0.0.1"
    assert get(server, "/")[:2] == (200, b"the page")
    assert get(server, "/tables/main.md")[:2] == (200, b"a table")
    assert get(server, "/a.mp4?media=k")[:2] == get(server, "/a.mp4?media=relative")[:2] == (200, VIDEO)
    status, body, headers = get(server, "/a.mp4?media=k", "HEAD")
    assert (status, body, headers["Content-Length"], headers["Content-Type"]) == (200, b"", "100", "video/mp4")
    assert get(server, "/a.mp4?media=k", **{"Accept-Encoding": "gzip"})[1] == VIDEO
    assert get(server, "/?media=html")[2]["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize(
    ("wanted", "status", "body", "given"),
    [
        ("bytes=10-19", 206, VIDEO[10:20], "bytes 10-19/100"),
        ("bytes=90-", 206, VIDEO[90:], "bytes 90-99/100"),
        ("bytes=-5", 206, VIDEO[95:], "bytes 95-99/100"),
        ("bytes=95-500", 206, VIDEO[95:], "bytes 95-99/100"),
        ("bytes=100-", 416, b"", "bytes */100"),
        ("bytes=9-2", 200, VIDEO, None),
        ("bytes=0-1,5-6", 200, VIDEO, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ranges(server, wanted, status, body, given):
    found = get(server, "/a.mp4?media=k", Range=wanted)
    assert (*found[:2], found[2]["Content-Range"]) == (status, body, given)


def test_a_browser_may_hang_up_in_the_middle_of_a_file(server):
    """The fixture checks that nothing was printed."""
    with (server.results / "report/large.bin").open("wb") as file:
        file.truncate(1 << 28)
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", f"/large.bin?token={server.token}")
    with connection.getresponse() as response:
        assert response.read(10) == bytes(10)
    connection.close()
    assert get(server, "/large.bin", Range=f"bytes={(1 << 28) - 2}-")[:2] == (206, bytes(2))


def test_it_serves_nothing_else(server):
    unlisted = str(server.results.parent / "unlisted.mp4")
    targets = ["/../private.txt", "/%2e%2e/private.txt", "/..%2fprivate.txt", "/private.txt", "/link.txt", "/tables/"]
    targets += [unlisted, f"/{unlisted}", f"/?media={unlisted}", "/?media=gone", "/index.html%00", "/" + "a" * 5000]
    assert {target: get(server, target)[0] for target in targets} == dict.fromkeys(targets, 404)


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9000", 200), ("example.org", 403), ("127.0.0.1.example.org:80", 403), ("", 403)]
)
def test_the_host_header_must_name_this_machine(server, host, status):
    assert get(server, "/", Host=host)[0] == status


def test_no_report_and_a_taken_port_are_explained(server, tmp_path):
    with pytest.raises(Stop, match="There is no report in"):
        serve(tmp_path, 0)
    with pytest.raises(Stop, match="Choose another with --port"):
        serve(server.results, server.port)
