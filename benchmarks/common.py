"""Inputs and timers."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from assets.study.environment import tool_environment
from operadata.media.footage import open_footage
from operadata.media.sound import read_sound
from operadata.media.writer import FPS, SAMPLE_RATE

SHARED = Path(os.environ["OPERABENCH_TEST_DATA"]).resolve()
PACK, HEADS = SHARED / "face-models", SHARED / "data/talking-heads"


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def afresh(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, which shares no setting or warm cache with the other side of a comparison."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def command(folder: Path, module: str, *arguments: object) -> tuple[float, float]:
    """Its seconds, and the peak megabytes of its largest process."""
    started, line = time.perf_counter(), [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with (folder / "log").open("w+") as log:
        process = subprocess.Popen(line, cwd=folder, env=tool_environment(), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError((folder / "log").read_text())
    return time.perf_counter() - started, usage.ru_maxrss / 1e3


def filmed(folder: Path, width: int, height: int, seconds: int) -> Path:
    """A real talking head, enlarged before a grainy backdrop that drifts, as H.264 with sound."""
    path = folder / f"{height}p-{seconds}s.mp4"
    if path.exists():
        return path
    source, _ = open_footage(HEADS / "p02/real.mp4")
    faces = [image for _, image in source.frames(range(min(seconds * FPS, len(source.times))))]
    heard = read_sound(source, [(0, 8)])  # type: ignore[arg-type]
    assert heard
    grain = np.random.default_rng(0).integers(60, 200, (height // 12, width // 6, 3), np.uint8)
    backdrop, side = cv2.resize(grain, (2 * width, height), interpolation=cv2.INTER_CUBIC), max(256, height * 3 // 5)
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=FPS, options={"crf": "23", "preset": "veryfast"})
        video.width, video.height = width, height
        audio = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        samples = np.resize(np.nan_to_num(heard.spans[0]), seconds * SAMPLE_RATE).astype(np.float32)
        sound = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        sound.sample_rate = SAMPLE_RATE
        container.mux(audio.encode(sound) + audio.encode(None))
        for number in range(seconds * FPS):
            image = backdrop[:, number % width :][:, :width].copy()
            image[height - side :, (width - side) // 2 :][:, :side] = cv2.resize(
                faces[number % len(faces)], (side, side)
            )
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(video.encode(None))
    return path


def copies(path: Path, count: int) -> Path:
    """A folder of copies that differ in an empty box at the end, so that no cache takes one for another."""
    folder = path.with_name(f"{path.stem}-{count}")
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(path.read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4))
    return folder
