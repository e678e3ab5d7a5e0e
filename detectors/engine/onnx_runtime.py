"""Runs a detector's networks in ONNX Runtime, which on a CPU was 1.1 (SDDA) to 2 times (a ViT) as fast as PyTorch."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from detectors.base import Detector
from operadata.common.progress import say

BREAK_EVEN_PIXELS = 80 * 224**2
"""For fewer pixels than this, converting a network can take longer than it saves."""
CHUNK_PIXELS = 4 * 224**2
"""The pixels in one call, few enough for the feature maps to stay in the processor's cache."""
MAX_WEIGHT_BYTES = 128 << 20
"""Larger networks stay in PyTorch, because converting holds several copies of the weights in memory."""
TOLERANCE = 1e-4


def accelerate(detector: Detector, crops: int | None = None) -> Detector:
    """Move the detector's networks to ONNX Runtime if that will save time, and return the detector.

    Its weights must be final. `crops` is how many it is about to score, or None if that is unknown.
    """
    for name in detector.networks:
        accelerate_network(detector.get_submodule(name), detector, crops)
    return detector


def accelerate_network(network: nn.Module, detector: Detector, crops: int | None) -> None:
    """Do the same for one network, which takes the detector's images."""
    if detector.device.type == "cpu" and (crops is None or crops * detector.recipe.size**2 >= BREAK_EVEN_PIXELS):
        small = sum(weight.nbytes for weight in network.parameters()) <= MAX_WEIGHT_BYTES
        if small and not isinstance(network.forward, _OnnxForward):
            network.forward = _OnnxForward(network, detector.recipe.detector)


def to_onnx(network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str] = ()) -> bytes:
    """Return the network as an ONNX graph that takes any batch size.

    This uses the deprecated tracing exporter. In torch 2.16, the one built on `torch.export` fails on han-multimodal,
    whose shapes depend on the data, and takes 5 s for an EfficientNet-B0 that is traced in 0.3 s.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=18,
            # Leaves an unknown operator for ONNX Runtime to refuse. Otherwise torch prints the whole graph to stdout.
            operator_export_type=torch.onnx.OperatorExportTypes.ONNX_FALLTHROUGH,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
        )
    return file.getvalue()


def open_session(model: bytes) -> Any:
    """Return an ONNX Runtime session on the CPU, with as many threads as PyTorch has."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class _OnnxForward:
    """Replaces a network's `forward`, and converts it on first use. Calls that need gradients still use PyTorch."""

    def __init__(self, network: nn.Module, name: str) -> None:
        self._network, self._name, self._eager = network, name, network.forward
        self._converted: Callable[[Tensor], Any] | None = None

    def __call__(self, images: Tensor) -> Any:
        if torch.is_grad_enabled() or torch.jit.is_tracing():
            return self._eager(images)
        self._converted = self._converted or self._convert(images[:1])
        return self._converted(images)

    def _convert(self, sample: Tensor) -> Callable[[Tensor], Any]:
        """Return the ONNX `forward` if it agrees with PyTorch. Otherwise tell the user, and return the original."""

        def forward(images: Tensor) -> Any:
            chunks = images.split(max(1, CHUNK_PIXELS // images[0, 0].numel()))
            parts = [session.run(None, {"images": chunk.contiguous().numpy()}) for chunk in chunks]
            outputs = [torch.cat([torch.from_numpy(part) for part in each]) for each in zip(*parts, strict=True)]
            return outputs[0] if isinstance(expected, Tensor) else outputs

        # Tracing with one image and checking with two catches a batch size that was fixed in the graph.
        pair = torch.cat([sample, sample.flip(-1)])
        expected = self._eager(pair)
        try:
            session = open_session(to_onnx(self._network, {"images": sample}))
            torch.testing.assert_close(forward(pair), expected, rtol=TOLERANCE, atol=TOLERANCE)
        except Exception as error:  # A missing runtime, a missing operator and a mismatch share no narrower base.
            cause = str(error).partition("\n")[0]
            say(f"{self._name} is scored in PyTorch, which is slower, because converting it to ONNX failed: {cause}")
            return self._eager
        return forward
