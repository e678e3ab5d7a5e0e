"""Runs Wav2Lip's or SadTalker's script, unedited, with lossless video files and with TorchScript weights.

Both write their frames through OpenCV's MPEG-4 encoder, which darkens and compresses them, and that would mark every
fake. This file runs in the generator's own environment, so it imports nothing of ours and suits Python 3.6.
"""

import importlib.util
import runpy
import sys
import zipfile
from pathlib import Path
from typing import Any

import cv2

_OpenCvWriter = cv2.VideoWriter


class LosslessWriter:
    """Replaces `cv2.VideoWriter`. It writes PNG frames in an AVI file, which readers accept under any name."""

    fourcc = staticmethod(cv2.VideoWriter_fourcc)  # type: ignore[attr-defined]

    def __init__(self, path: str, _codec: int, fps: float, size: Any) -> None:
        self._path, self._avi = Path(path), Path(f"{path}.avi")
        self._writer = _OpenCvWriter(str(self._avi), self.fourcc(*"MPNG"), fps, size)
        self.write, self.isOpened = self._writer.write, self._writer.isOpened

    def release(self) -> None:
        self._writer.release()
        if self._avi.exists():
            self._avi.replace(self._path)


def save_losslessly(path: str, images: Any, fps: float = 25, **_: Any) -> None:
    """Replaces `imageio.mimsave`."""
    writer = None
    for image in images:
        writer = writer or LosslessWriter(path, 0, fps, image.shape[1::-1])
        writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    if writer:
        writer.release()


class Checkpoint(dict):  # type: ignore[type-arg]
    """Serves the script as published, and as commonly edited to call `state_dict()`."""

    def state_dict(self) -> Any:
        return self["state_dict"]


def is_torchscript(path: Any) -> bool:
    if not isinstance(path, str) or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def accept_torchscript() -> None:
    """Makes `torch.load` return a TorchScript file's weights as the checkpoint that Wav2Lip's script expects."""
    torch: Any = importlib.import_module("torch")
    load = torch.load

    def load_either(path: Any, *args: Any, **options: Any) -> Any:
        if is_torchscript(path):
            return Checkpoint(state_dict=torch.jit.load(path, map_location="cpu").state_dict())
        return load(path, *args, **options)

    torch.load = load_either


def main() -> None:
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    vars(cv2)["VideoWriter"] = LosslessWriter
    if importlib.util.find_spec("imageio"):
        vars(importlib.import_module("imageio"))["mimsave"] = save_losslessly
    if any(map(is_torchscript, sys.argv[1:])):
        accept_torchscript()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
