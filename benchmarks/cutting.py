"""`operabench cut` beside `cutting_plain`, on two recordings of 720p. Both are timed as commands, with their start.

The plain way is too slow for a quick job on long recordings, so ours alone is also timed on the same footage repeated.
"""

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
from tests.operadata.making import remux

SIZE = {"width": 1280, "height": 720}
LONG_S = 240


def measure(folder: Path) -> Iterator[str]:
    archive, edits = folder / "720p", programme(SHARED, half=1, recordings=2, shots=10, seed=2)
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

    repeats = {name: LONG_S * FPS // edit[-1].end for name, edit in edits.items()}
    longer = [remux(archive / name, folder / f"long-{name}", times) for name, times in repeats.items()]
    long_s = sum(edits[name][-1].end * times for name, times in repeats.items()) / FPS
    own_s, cpu_s = _timed(folder, "operabench", "cut", *longer, "--out", folder / "long.csv", "--face-models", PACK)
    yield (
        f"{long_s:.0f} s of 720p: {own_s:.1f} s ours ({cpu_s:.1f} s of CPU), "
        f"{long_s / own_s:.1f} s of footage a second, {long_s / own_s / (seconds / plain[0]):.2f}x the plain rate"
    )


def film_all(folder: Path, edits: dict[str, list[Shot]], **size: int) -> None:
    with ProcessPoolExecutor(cores(), get_context("spawn"), limit_threads, (1,)) as pool:
        list(pool.map(partial(film, shared=SHARED, **size), [folder / name for name in edits], edits.values()))


def _timed(folder: Path, module: str, *arguments: object) -> tuple[float, float]:
    """Returns a command's wall time, and the CPU time of all its processes."""
    before = os.times()
    seconds, _ = command(folder, module, *arguments)
    after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system
