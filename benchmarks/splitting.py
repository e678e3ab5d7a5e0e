"""Time and peak memory of grouping, auditing and splitting synthetic clips."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.common import afresh
from operadata import schemas
from operadata.common.tables import ShardWriter, read_table, write_table
from operadata.identities.splits import split_protocol
from operadata.identities.study import group_study
from operadata.identities.tracked import read_blocks
from operadata.settings import SplitSettings

CLIPS = 100_000
CASES = {"named": (20, True), "unnamed": (20, False), "strangers": (1, False)}
"""Clips per person, and whether they are named."""
BATCH = 5000


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def write_dataset(folder: Path, clips: int, each: int, named: bool) -> None:
    """All real, so that every clip is compared. One person's clips have a cosine of about 0.8."""
    rng = np.random.default_rng(0)
    person = rng.permutation(clips) // each
    faces = unit(rng.standard_normal((person.max() + 1, 512), np.float32))
    ids = [f"{number:06}.mp4" for number in range(clips)]
    rows = [
        {"clip_id": name, "label": 0, "identity": f"p{who}" if named else None, "sha256": name, "duration_s": 10}
        for name, who in zip(ids, person, strict=True)
    ]
    write_table(folder / "clips.parquet", rows, schemas.CLIPS)
    schema = pa.schema(list(schemas.CUES)[:4])
    with ShardWriter(folder / "cues", schema) as writer:
        for start in range(0, clips, BATCH):
            own = faces[person[start : start + BATCH]]
            noise, look, movement = (unit(rng.normal(size=(len(own), width))) for width in (512, 256, 320))
            cues = [ids[start : start + BATCH], list(unit(own + noise / 2)), list(look), list(movement)]
            writer.write(pa.table(cues, schema=schema))


def _split(folder: Path) -> str:
    start, cpu = time.perf_counter(), time.process_time()
    grouping = group_study({"synthetic": folder}, read_blocks(folder / "blocks.csv"), [])
    grouped = time.perf_counter()
    clips = read_table(folder / "clips.parquet").merge(grouping.groups["synthetic"])
    split_protocol("main", SplitSettings(), {"synthetic": "target"}, {"synthetic": clips}, None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{grouping.audits['synthetic']['groups']:,} groups; grouping {grouped - start:.1f} s, "
        f"five folds {time.perf_counter() - grouped:.1f} s, CPU {time.process_time() - cpu:.1f} s, peak {peak:.2f} GB"
    )


def measure(folder: Path) -> Iterator[str]:
    for number, (case, (each, named)) in enumerate(CASES.items()):
        (own := folder / f"splitting-{number}").mkdir()
        afresh(write_dataset, own, CLIPS, each, named)
        yield f"{case}, {CLIPS // each:,} people: {afresh(_split, own)}"
