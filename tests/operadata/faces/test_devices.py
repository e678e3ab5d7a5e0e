"""The face models use a GPU when they can, and never fall back to the CPU in silence. No real GPU is involved."""

import multiprocessing

import onnxruntime
import pytest

from operadata.common import cluster, gpus
from operadata.common.errors import InputError
from operadata.faces import devices
from operadata.faces.config import Faces
from operadata.faces.devices import CPU, CUDA, face_gpus, own_gpu
from operadata.settings import FaceSettings


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Looks like a machine with two GPUs and an ONNX Runtime that is built for them."""
    for name in ("nvidia0", "nvidia1", "nvidiactl"):
        (tmp_path / name).touch()
    monkeypatch.setattr(gpus, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(devices, "cores", lambda: 8)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return monkeypatch


@pytest.mark.parametrize(
    ("device", "numbers", "visible", "expected"),
    [
        ("auto", [], None, (0, 1)),
        ("cuda", [1], None, (1,)),
        ("auto", [], "1", (0,)),
        ("auto", [], "", ()),
        ("auto", [], "-1", ()),
        ("cpu", [1], None, ()),
        ("mps", [], None, ()),
    ],
)
def test_the_gpus_given_to_the_stage_are_used(machine, capsys, device, numbers, visible, expected):
    if visible is not None:
        machine.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert face_gpus(device, numbers) == expected
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("numbers", "visible"), [([], ""), ([2], "0,1")])
def test_a_missing_gpu_is_an_error(machine, numbers, visible):
    machine.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(InputError, match="Face detection needs GPU"):
        face_gpus("cuda", numbers)


@pytest.mark.parametrize(
    ("module", "name", "value", "reason"),
    [
        (onnxruntime, "get_available_providers", [CPU], "onnxruntime-gpu"),
        (cluster, "in_use", True, "a cluster"),
        (devices, "cores", 64, "OPERABENCH_CORES=32"),
    ],
)
def test_a_run_on_the_cpu_says_why(machine, capsys, module, name, value, reason):
    machine.setattr(module, name, lambda: value)
    assert face_gpus("cuda") == ()
    assert reason in capsys.readouterr().err


def test_workers_take_the_gpus_in_turn():
    with multiprocessing.get_context("spawn").Pool(1) as one, multiprocessing.get_context("spawn").Pool(1) as other:
        assert {pool.apply(own_gpu, [(3, 5)]) for pool in (one, other)} == {3, 5}


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="needs an ONNX Runtime without CUDA")
def test_a_session_that_fell_back_to_the_cpu_is_refused(shared):
    with pytest.raises(InputError, match="could not start CUDA on GPU 1"):
        Faces(FaceSettings(), shared / "face-models", (1,)).finder()
