"""Measures a dataset: the size of its clips, and how long a few take to render, forge and extract."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from tempfile import mkdtemp

from assets.graph.graph import Graph
from assets.planning import clip_costs
from assets.planning.datasets import ClipSize, listed_clips
from assets.planning.measurements import Measurements, dataset_key, footage_key
from assets.stages.shared.extraction import extraction_job
from assets.study.footage import require_location
from operadata.clips import Clip
from operadata.common.cache import Cache
from operadata.common.errors import ClipError
from operadata.extraction.clip import extract_clip, open_clip
from operadata.faces.config import Faces
from operadata.forgers.clip import build
from operadata.forgers.job import ForgeTask, Forging
from operadata.forgers.registry import FORGERS
from operadata.layouts import dataset_root
from operadata.layouts.inventory import with_hashes
from sample_footage import render_performer

OPENED_CLIPS, TIMED_CLIPS, LONGEST_S = 24, 2, 4.0
"""How many clips are opened for their size, how many of those are timed, and the most seconds timed of each."""


def measure_footage(graph: Graph, dataset: str, known: Measurements, folder: Path) -> None:
    """Adds the dataset's measurements to `known`. `folder` takes the temporary files."""
    study, stages = graph.study, graph.stages
    if render := study.datasets[dataset].render:
        root, started = folder, time.process_time()
        clips = [render_performer(root, dataset, render.style, render.seed, 0, min(render.seconds, LONGEST_S))]
        ratio = (time.process_time() - started) / clip_costs.render_seconds(_size(clips[0], root))
        known.footage[footage_key(graph, stages[f"render-{dataset}"])] = ratio
        clips = with_hashes(clips, root, folder / "hashes.json")
    else:
        root, listed = dataset_root(require_location(graph.workspace, dataset)), listed_clips(graph, dataset)
        clips = listed[:: max(1, len(listed) // OPENED_CLIPS)]
        sizes = [astuple(size) for size in _each(clips, lambda clip: _size(clip, root), len(clips))]
        known.clips[dataset_key(graph, dataset)] = ClipSize(*map(statistics.fmean, zip(*sizes, strict=True)))

    extracting, finds_faces = stages[f"extract-{dataset}"], clip_costs.finds_faces(study, dataset)
    job = extraction_job(graph.workspace, study, dataset, extracting.args["protocols"], extracting.args["embed"])
    job.faces.finder()  # Loading the face models is no part of a clip's time.
    crop_bytes: list[int] = []

    def extract(clip: Clip) -> float:
        clip, started = _shortened(clip, root), time.process_time()
        crop_bytes.extend(len(row["image"]) for row in extract_clip(clip, root, job)["frames"])
        seconds = time.process_time() - started
        return seconds / clip_costs.extract_seconds(_size(clip, root), job.samplings, finds_faces)

    def forge(clip: Clip) -> float:
        clip = _shortened(clip, root)
        seconds = _forging_seconds(graph, dataset, clip, root, job.faces, folder)
        return seconds / clip_costs.forge_seconds(_size(clip, root), study.datasets[dataset], finds_faces)

    # The clips are taken from the middle outwards, since a listing often starts with one kind of clip.
    clips = clips[len(clips) // 2 :: 3] + clips
    known.footage[footage_key(graph, extracting)] = statistics.fmean(_each(clips, extract, TIMED_CLIPS))
    known.crop_bytes[dataset_key(graph, dataset)] = statistics.fmean(crop_bytes)
    if forging := stages.get(f"forge-{dataset}"):
        known.footage[footage_key(graph, forging)] = statistics.fmean(_each(clips, forge, 1))


def _each[T](clips: Sequence[Clip], measure: Callable[[Clip], T], count: int) -> list[T]:
    """Returns the results for the first `count` clips that are usable. If none is, it raises the last error."""
    results: list[T] = []
    error = ClipError("unreadable", "the dataset has no usable clip")
    for clip in clips:
        try:
            results.append(measure(clip))
        except ClipError as raised:
            error = raised
        if len(results) == count:
            break
    if not results:
        raise error
    return results


def _size(clip: Clip, root: Path) -> ClipSize:
    footage, _, passage, _ = open_clip(clip, root)
    seconds = passage.duration_s if footage.continuous else 0
    return ClipSize(len(passage.indices), seconds, footage.width * footage.height / 1e6)


def _shortened(clip: Clip, root: Path) -> Clip:
    passage = open_clip(clip, root)[2]
    return replace(clip, end_s=passage.start_s + LONGEST_S) if passage.duration_s > LONGEST_S else clip


def _forging_seconds(graph: Graph, dataset: str, clip: Clip, root: Path, faces: Faces, folder: Path) -> float:
    forgers = tuple(name for name in graph.study.datasets[dataset].forge if not FORGERS[name].external)
    job = Forging(faces, graph.study.forging, forgers, {}, folder, "", {})
    cache, started = Cache(Path(mkdtemp(dir=folder))), time.process_time()
    for forger in ("", *forgers):
        build(ForgeTask(clip, root, cache, job, forger), Path(mkdtemp(dir=folder)))
    return time.process_time() - started
