"""`operabench cut` beside `cutting_plain`, on two recordings of 720p. Both are timed as commands, with their start."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import PACK, SHARED, command
from operadata.common.threads import cores, limit_threads
from operadata.cutting.appearances import read_appearances
from operadata.media.writer import FPS
from tests.operadata.cutting.recordings import Shot, film, programme, score

SIZE = {"width": 1280, "height": 720}


def measure(folder: Path) -> Iterator[str]:
    archive, edits = folder / "720p", programme(SHARED, half=1, recordings=2, shots=16, seed=2)
    film_all(archive, edits, **SIZE)
    seconds, manifest = sum(edit[-1].end for edit in edits.values()) / FPS, archive / "clips.csv"
    ours = _timed(folder, "operabench", "cut", archive, "--out", manifest, "--face-models", PACK)
    plain = _timed(folder, "benchmarks.cutting_plain", PACK, archive)
    for clock, own_s, plain_s in zip(("wall", "CPU"), ours, plain, strict=True):
        yield (
            f"{seconds:.0f} s of 720p, {clock} time: {plain_s:.1f} s plain, {own_s:.1f} s ours, "
            f"{plain_s / own_s:.2f}x; {seconds / own_s:.1f} s of footage a second"
        )
    counts = score(edits, read_appearances(manifest), **SIZE)
    yield f"{counts['found']} of {counts['appearances']} appearances found, {counts['mixed']} rows mixed"


def film_all(folder: Path, edits: dict[str, list[Shot]], **size: int) -> None:
    with ProcessPoolExecutor(cores(), get_context("spawn"), limit_threads, (1,)) as pool:
        list(pool.map(partial(film, shared=SHARED, **size), [folder / name for name in edits], edits.values()))


def _timed(folder: Path, module: str, *arguments: object) -> tuple[float, float]:
    """Returns a command's wall time, and the CPU time of all its processes."""
    before = os.times()
    seconds, _ = command(folder, module, *arguments)
    after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system
