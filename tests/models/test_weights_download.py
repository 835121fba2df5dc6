import json

from avtempo.models.weights import download
from support.hub import REVISION, Hub


class BusyOnce(Hub):
    """Holds a model, and is busy the first time that it is asked."""

    def respond(self, request):
        if len(self.requests) == 1:
            return 503, {"Retry-After": "0"}, b""
        if request.name.startswith("api/"):
            file = {"type": "file", "path": "model.safetensors", "size": 7, "oid": "cd" * 20}
            about = {"id": "owner/model", "sha": REVISION, "siblings": [{"rfilename": file["path"]}]}
            return 200, {}, json.dumps([file] if "/tree/" in request.name else about).encode()
        return 200, {"X-Repo-Commit": REVISION, "ETag": f'"{"cd" * 20}"'}, b"weights"


def test_a_busy_hub_is_asked_again_for_weights(tmp_path, monkeypatch):
    with BusyOnce() as hub:
        hub.use(monkeypatch, tmp_path)
        folder = download("m", "owner/model", None)
    assert (tmp_path / folder / "model.safetensors").read_bytes() == b"weights"
