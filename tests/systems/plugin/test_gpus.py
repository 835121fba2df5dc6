"""An adapter and its GPU, with a stand-in for torch. tests/adapters/test_transformers.py meets the real one."""

import pytest

from avtempo.core.errors import Stop
from avtempo.media.view import View
from avtempo.systems.plugin.adapters import Adapter, shipped_adapters
from support.driving import drive, item, make_system


@pytest.mark.parametrize(
    ("has_cuda", "devices", "message"),
    [
        (False, ["cpu"], "finds none that it can use"),
        (True, ["cuda", "meta"], "not all of its weights are on its GPUs"),
        (True, ["cuda", "cuda"], None),
    ],
)
def test_an_adapter_that_is_given_a_gpu_never_runs_on_the_cpu(shop, monkeypatch, has_cuda, devices, message):
    shop.write(f"""
        import sys
        from types import SimpleNamespace as Fake
        sys.modules["torch"] = Fake(__version__="2", cuda=Fake(is_available=lambda: {has_cuda}))
        class Mine(Replay):
            def __init__(self, **options):
                self.model = Fake(parameters=lambda: [Fake(device=Fake(type=name)) for name in {devices}])
            def ask(self, turn, view):
                return "1"
    """)
    adapter = Adapter(summary="", code=f"{shop.folder}/mine.py:Mine", has_run_on="nothing", defaults={"weights": None})
    monkeypatch.setitem(shipped_adapters(), "mine", adapter)
    monkeypatch.chdir(shop.folder)

    def reply(gpus):
        system = make_system(strategy="plugin", plugin="mine", resources={"gpus": gpus})
        try:
            return drive(system, [item()], View.blank(1), {}, shop.folder)["1"].text
        finally:
            system.shutdown()

    if message:
        with pytest.raises(Stop, match=message):
            reply(1)
    assert reply(0 if message else 1) == "1"
