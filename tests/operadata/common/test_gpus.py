"""GPUs are counted from device files. No real GPU is involved."""

import pytest

from operadata.common import gpus

TWO = "nvidia0", "nvidia1", "nvidiactl"


@pytest.mark.parametrize(
    ("files", "visible", "expected", "trusting_wsl"),
    [
        (TWO, None, 2, 2),
        (TWO, "1", 1, 1),
        (TWO, "0,1,2", 2, 2),
        (TWO, "", 0, 0),
        (TWO, "-1", 0, 0),
        ((), "0", 0, 0),
        (("dxg",), None, 0, 1),
        (("dxg",), "0,1", 0, 2),
    ],
)
def test_only_the_gpus_given_to_this_process_count(tmp_path, monkeypatch, files, visible, expected, trusting_wsl):
    for name in files:
        (tmp_path / name).touch()
    monkeypatch.setattr(gpus, "DEVICE_FILES", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert (gpus.visible_gpus(), gpus.visible_gpus(trust_wsl=True)) == (expected, trusting_wsl)
