"""Miniature downloads. A builder fills `root`, calling `write(path)` for each video or still."""

import io
import tarfile
import tempfile
from pathlib import Path

FF_METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures")
FF_PAIRS = {"train": ("000", "003"), "val": ("001", "004"), "test": ("002", "005")}


def put(root, names, write=Path.touch):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write(root / name)
    return root


def put_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def put_tar(path, names, write=Path.touch, mode="w", format=tarfile.GNU_FORMAT):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(path, mode, format=format) as archive:
        for number, name in enumerate(names):
            file = Path(scratch, f"{number}{Path(name).suffix}")
            write(file)
            member = tarfile.TarInfo(name)
            member.size = file.stat().st_size
            archive.addfile(member, io.BytesIO(file.read_bytes()))
    return path


def manifest(root, write=Path.touch):
    put(root, ["mei/a.mp4", "mei/a_lips.mp4", "007/b.mp4"], write)
    rows = ["path,label,identity,method,source", "mei/a.mp4,real,mei,,", "007/b.mp4,real,007,,"]
    put_text(root / "clips.csv", "\n".join([*rows, "mei/a_lips.mp4,fake,mei,wav2lip,mei/a.mp4"]))
    return root


def folders(root, write=Path.touch):
    return put(root, ["real/mei/a.mp4", "real/cheng/b.mp4", "fake/wav2lip/mei/a.mp4", "fake/swap/cheng/c.mp4"], write)
