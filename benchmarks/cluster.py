"""Extraction on one Ray node of one core, and on two."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import PACK, afresh, copies, filmed, timed
from operadata.common import cluster
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.layouts import loose_clips
from operadata.layouts.inventory import with_hashes
from operadata.settings import FaceSettings, Sampling
from tests.clusters import ray_cluster
from tests.workspaces import contents

CLIPS, WARM_UP = 24, 4


def measure(folder: Path) -> Iterator[str]:
    footage = copies(filmed(folder, 854, 480, 3), CLIPS + WARM_UP)
    # Ray reads a cluster's token once in a process.
    one, two = (afresh(_extract, footage, folder / f"nodes-{nodes}", nodes) for nodes in (1, 2))
    same = contents(folder / "nodes-1", "tables") == contents(folder / "nodes-2", "tables")
    yield (
        f"{CLIPS} clips, once the workers have started: {one:.1f} s on one node, {two:.1f} s on two, "
        f"{one / two:.2f}x; the output is {'identical' if same else 'DIFFERENT'}"
    )


def _extract(footage: Path, out: Path, nodes: int) -> float:
    root, listing = loose_clips([footage])
    clips = with_hashes(listing.clips, root, out.with_name("hashes.json"))
    job = Extraction(Faces(FaceSettings(), PACK), (Sampling(),), "")
    with ray_cluster(nodes) as (address, _), cluster.using(address):
        extract_dataset(clips[:WARM_UP], root, out / "warm", out / "cache", job)
        return timed(extract_dataset, clips[WARM_UP:], root, out / "tables", out / "cache", job)[0]
