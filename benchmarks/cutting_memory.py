"""The peak memory of `operabench cut` on a short recording, and on three hours of the same footage."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.common import PACK, SHARED, afresh, command
from operadata.cutting.appearances import read_appearances
from operadata.media.writer import FPS
from tests.operadata.cutting.recordings import Shot, cast, film, solos
from tests.operadata.making import remux

PEOPLE, SHOT_S = 4, 2
"""Each minute has a shot of each person. The rest is a title, which keeps the job short."""


def measure(folder: Path) -> Iterator[str]:
    for minutes in (6, 180):
        # A new process's peak starts from its parent's size, so the footage is made elsewhere.
        recording, manifest = afresh(repeated, folder, minutes), folder / f"{minutes}-minutes.csv"
        _, megabytes = command(folder, "operabench", "cut", recording, "--out", manifest, "--face-models", PACK)
        rows = read_appearances(manifest)
        yield (
            f"{minutes} minutes of 180p: {megabytes:.0f} MB; {len(rows)} rows for {minutes * PEOPLE} shots, "
            f"{len({row.identity for row in rows})} names for {PEOPLE} people"
        )


def repeated(folder: Path, minutes: int) -> Path:
    if not (minute := folder / "minute.mp4").exists():
        edit = solos(dict(islice(cast(SHARED, 1).items(), PEOPLE)), SHOT_S * FPS)
        film(minute, [*edit, Shot("title", [], edit[-1].end, 60 * FPS, 0, 0, False, 0)], SHARED, 320, 180)
    return remux(minute, folder / f"{minutes}-minutes.mp4", repeats=minutes)
