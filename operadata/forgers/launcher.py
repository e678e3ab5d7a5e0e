"""Runs Wav2Lip's or SadTalker's script, unedited, with lossless video files and with TorchScript weights.

Both write their frames through OpenCV's MPEG-4 encoder, which darkens and compresses them, and that would mark every
fake. This file runs in the generator's own environment, so it imports nothing of ours and suits Python 3.6.
"""

import importlib.util
import logging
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


class LosslessImageioWriter:
    """Replaces `imageio.get_writer`, which takes RGB frames and learns their size from the first."""

    def __init__(self, path: str, fps: float = 25, **_: Any) -> None:
        self._path, self._fps = path, fps
        self._writer: Any = None

    def append_data(self, image: Any) -> None:
        self._writer = self._writer or LosslessWriter(self._path, 0, self._fps, image.shape[1::-1])
        self._writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def save_losslessly(path: str, images: Any, **options: Any) -> None:
    """Replaces `imageio.mimsave`."""
    with LosslessImageioWriter(path, **options) as writer:
        for image in images:
            writer.append_data(image)


def exit_if_no_face(record: logging.LogRecord) -> bool:
    """Ends SadTalker where it would only warn that it has found no face, and animate the whole picture as one."""
    if record.getMessage().startswith("No facial landmarks detected"):
        sys.exit(record.getMessage())
    return True


class Checkpoint(dict):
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
            # Recent releases of PyTorch keep the reader, but not its public name.
            read = getattr(torch.jit, "load", None) or torch.jit._serialization.load
            return Checkpoint(state_dict=read(path, map_location="cpu").state_dict())
        return load(path, *args, **options)

    torch.load = load_either


def main() -> None:
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    vars(cv2)["VideoWriter"] = LosslessWriter
    if importlib.util.find_spec("imageio"):
        imageio = importlib.import_module("imageio")
        for module in (imageio, getattr(imageio, "v2", imageio)):
            vars(module).update(mimsave=save_losslessly, get_writer=LosslessImageioWriter)
    logging.getLogger("src.utils.croper").addFilter(exit_if_no_face)
    if any(map(is_torchscript, sys.argv[1:])):
        accept_torchscript()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
