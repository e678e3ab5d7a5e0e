"""What can be checked of CUDA without a GPU."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from detectors.base import build
from detectors.check.__main__ import main
from detectors.check.data import generated_splits
from detectors.check.recipes import checked_detectors
from detectors.engine.devices import choose_device, cuda_arithmetic
from detectors.models.mesonet import MesoDetector
from operadata.common.errors import InputError
from tests.detectors.training import CPU, recipe_of

pytestmark = pytest.mark.integration
without_cuda = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
aten = torch.ops.aten
# Fake tensors can run neither a backward pass, which AnoGAN scores with, nor the motion branch's packed GRU.
NOT_FAKED = {("anogan", "score"), ("patchcore", "loss")}
CHANGES = {"han-multimodal": {"branches": ["audio"]}}


class AllOnes(TorchDispatchMode):
    """Fake tensors have no values. Where code reads one or indexes by a mask, this answers as if all were 1."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is aten._local_scalar_dense.default:
            return 1.0 if args[0].is_floating_point() else args[0].dtype == torch.bool or 1
        if operator is aten.index.Tensor:
            args = args[0], [each for index in args[1] for each in self.without_mask(index)]
        return operator(*args, **(kwargs or {}))

    @staticmethod
    def without_mask(index):
        is_mask = index is not None and index.dtype == torch.bool
        return [index.flatten().long()] * index.ndim if is_mask else [index]


def on_fake_cuda(detector, batch, method):
    """Calls the method with every weight, buffer and input replaced by a fake CUDA tensor."""

    def fake(tensor):
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cuda")

    with FakeTensorMode(allow_non_fake_inputs=True), AllOnes(), torch.no_grad():
        for module in detector.train(method == "loss").modules():
            for tensors in (module._parameters, module._buffers):
                tensors.update({name: fake(tensor) for name, tensor in tensors.items() if tensor is not None})
        windows = batch.windows and batch.windows.apply(fake)
        return getattr(detector, method)(replace(batch.with_pixels(fake), labels=fake(batch.labels), windows=windows))


@pytest.fixture(scope="module")
def crops():
    with generated_splits() as data:
        yield data.train


@pytest.mark.parametrize("name", checked_detectors())
def test_losses_and_scores_mix_no_devices(crops, name):
    detector = build(recipe_of(name, **CHANGES.get(name, {})), CPU)
    if name == "patchcore":
        detector.prepare(crops.at_most(2))
    batch = next(crops.batches(detector.needs, 4))
    if (name, "loss") not in NOT_FAKED:
        assert on_fake_cuda(detector, batch, "loss").is_cuda
    if (name, "score") not in NOT_FAKED:
        assert on_fake_cuda(detector, batch, "score")["score"].shape == (4,)


def test_fake_tensors_catch_a_tensor_left_on_the_cpu(crops):
    detector = build(recipe_of("mesonet"), CPU)
    detector.forward = lambda images: images.mean((1, 2, 3)) + torch.ones(len(images))
    with pytest.raises(RuntimeError, match=r"cuda.*cpu"):
        on_fake_cuda(detector, next(crops.batches(detector.needs, 4)), "loss")


def test_cuda_arithmetic_is_exact_and_repeatable_unless_training_allows_tf32():
    def settings():
        cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
        fused_attention = cuda.flash_sdp_enabled() or cuda.mem_efficient_sdp_enabled() or cuda.cudnn_sdp_enabled()
        return {each.fp32_precision for each in (cuda.matmul, cudnn.conv, cudnn.rnn)}, fused_attention

    before = settings()
    with cuda_arithmetic(torch.device("cuda"), tf32=True):
        with cuda_arithmetic(torch.device("cuda")):
            assert settings() == ({"ieee"}, False)
        assert settings() == ({"tf32"}, False)
    assert settings() == before


@without_cuda
def test_a_gpu_that_torch_cannot_use_is_an_error_unless_it_is_hidden(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(Path, "glob", lambda folder, pattern: iter([folder / "nvidia0"]))
    for wanted in ("cuda", "auto"):
        with pytest.raises(InputError, match="cannot use a GPU here"):
            choose_device(wanted)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device("auto").type != "cuda"


def test_the_check_command_passes_good_detectors_and_fails_one_that_does_not_repeat(monkeypatch, capsys):
    loss, calls = MesoDetector.loss, iter(range(1, 99))
    monkeypatch.setattr(MesoDetector, "loss", lambda self, batch: loss(self, batch) * next(calls))
    assert main(["--device", "cpu", "sdda", "mesonet"]) == 1
    *_, sdda, mesonet, total = capsys.readouterr().out.splitlines()
    assert sdda.endswith("ok") and mesonet.endswith("FAILED: training does not repeat") and total == "1 of 2 passed."
