"""Extraction on one Ray node of one core, and on two."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import PACK, copies, filmed, timed
from operadata import cluster
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.inventory import with_hashes
from operadata.layouts import loose_clips
from operadata.settings import FaceSettings, Sampling
from tests.clusters import ray_cluster
from tests.workspaces import contents

CLIPS, WARM_UP = 24, 4


def measure(folder: Path) -> Iterator[str]:
    root, listing = loose_clips([copies(filmed(folder, 854, 480, 3), CLIPS + WARM_UP)])
    clips = with_hashes(listing.clips, root, folder / "hashes.json")
    job, seconds = Extraction(Faces(FaceSettings(), PACK), (Sampling(),), ""), []
    for nodes in (1, 2):
        out = folder / f"nodes-{nodes}"
        with ray_cluster(nodes) as (address, _), cluster.using(address):
            extract_dataset(clips[:WARM_UP], root, out / "warm", out / "cache", job)
            seconds.append(timed(extract_dataset, clips[WARM_UP:], root, out / "tables", out / "cache", job)[0])
    same = contents(folder / "nodes-1", "tables") == contents(folder / "nodes-2", "tables")
    yield (
        f"{CLIPS} clips, once the workers have started: {seconds[0]:.1f} s on one node, {seconds[1]:.1f} s on two, "
        f"{seconds[0] / seconds[1]:.2f}x; the output is {'identical' if same else 'DIFFERENT'}"
    )
