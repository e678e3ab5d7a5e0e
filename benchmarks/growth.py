"""How time and memory grow from 1,000 clips to 10,000. The clips are tiny, so that what is done per clip shows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from assets.versioning.sync import sync
from benchmarks.common import command
from operadata.media.images import to_jpeg
from tests.workspaces import MESONET, TINY, new_workspace

STUDY = TINY | {
    "protocols": {"main": {"split": {"folds": 3, "rotate": False}, "frames": {"count": 1}}},
    "recipes": {"one": MESONET | {"batch": 64}},
    "runs": {"main": ["one"]},
    "ablations": {},
}
TIMED = ("extract-clips", "train-main-one", "score-main-one")


def measure(folder: Path) -> Iterator[str]:
    small, large = (_run(folder / f"growth-{count}", count) for count in (1000, 10_000))
    for stage in TIMED:
        (seconds, megabytes), (more_seconds, more_megabytes) = small[stage], large[stage]
        yield (
            f"{stage}: {seconds:.0f} to {more_seconds:.0f} s ({more_seconds / seconds:.1f}x), "
            f"{megabytes:.0f} to {more_megabytes:.0f} MB ({more_megabytes / megabytes:.2f}x)"
        )


def _run(folder: Path, count: int) -> dict[str, tuple[float, float]]:
    rng = np.random.default_rng(0)
    for number in range(count):
        path = (
            folder / "footage" / ("fake/noise" if number % 2 else "real") / f"person-{number // 20}" / f"{number}.jpg"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_jpeg(rng.integers(0, 256, (4, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1), 90))
    workspace = new_workspace(folder / "study", STUDY)
    command(workspace.root, "operabench", "add", "clips", folder / "footage")
    stages = [
        stage for stage in sync(workspace)[0].stages.values() if stage.kind not in ("validate", "audit", "report")
    ]
    return {stage.name: command(workspace.root, "assets", stage.name, stage.shape) for stage in stages}
