"""Measures a dataset: the size of its clips, and how long a few take to render, forge and extract."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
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
from operadata.forgers.registry import is_external
from operadata.layouts import dataset_root
from operadata.layouts.inventory import with_hashes
from sample_footage import render_performer

OPENED_CLIPS, TIMED_CLIPS = 24, 3
LONGEST_S = {"render": 2.4, "forge": 1.5, "extract": 4.0}
"""The most seconds of a clip that are timed."""
Timing = tuple[float, float]
"""The measured and the assumed seconds of one clip."""


def measure_footage(graph: Graph, dataset: str, known: Measurements, folder: Path) -> None:
    """Adds the dataset's measurements to `known`. `folder` takes the temporary files."""
    study, stages = graph.study, graph.stages

    def record(kind: str, timings: Iterable[Timing]) -> None:
        measured, assumed = map(sum, zip(*timings, strict=True))
        known.footage[footage_key(graph, stages[f"{kind}-{dataset}"])] = measured / assumed
        known.write(graph)

    if render := study.datasets[dataset].render:
        root, seconds, started = folder, min(render.seconds, LONGEST_S["render"]), time.process_time()
        clip = render_performer(root, dataset, render.style, render.seed, 0, seconds)
        record("render", [(time.process_time() - started, clip_costs.render_seconds(_size(clip, root)))])
        clips = with_hashes([clip], root, folder / "hashes.json")
    else:
        root, listed = dataset_root(require_location(graph.workspace, dataset)), listed_clips(graph, dataset)
        listed = [clip for clip in listed if (root / clip.path).exists()]  # The others are on colleagues' machines.
        sizes = dict(_each_usable(_spread(listed, OPENED_CLIPS), lambda clip: (clip, _size(clip, root))))
        known.clips[dataset_key(graph, dataset)] = _mean(list(sizes.values()))
        clips = _spread(sorted(sizes, key=lambda clip: sizes[clip].frames * sizes[clip].megapixels), TIMED_CLIPS)

    args, finds_faces = stages[f"extract-{dataset}"].args, clip_costs.finds_faces(study, dataset)
    job = extraction_job(graph.workspace, study, dataset, args["protocols"], args["embed"])
    job.faces.finder()  # Loading the face models is no part of a clip's time.
    crop_bytes: list[int] = []

    def extract(clip: Clip) -> Timing:
        clip = _shortened(clip, root, LONGEST_S["extract"])
        assumed, started = (
            clip_costs.extract_seconds(_size(clip, root), job.samplings, finds_faces),
            time.process_time(),
        )
        crop_bytes.extend(len(row["image"]) for row in extract_clip(clip, root, job)["frames"])
        known.crop_bytes[dataset_key(graph, dataset)] = statistics.fmean(crop_bytes)
        return time.process_time() - started, assumed

    def forge(clip: Clip) -> Timing:
        clip = _shortened(clip, root, LONGEST_S["forge"])
        assumed = clip_costs.forge_seconds(_size(clip, root), study.datasets[dataset], finds_faces)
        return _forging_seconds(graph, dataset, clip, root, job.faces, folder), assumed

    record("extract", _each_usable(clips, extract))
    if f"forge-{dataset}" in stages:
        record("forge", _each_usable(clips, forge))


def _spread(clips: Sequence[Clip], count: int) -> list[Clip]:
    """Returns the middle clip of each of `count` equal parts, or all the clips if there are fewer."""
    parts = min(count, len(clips))
    return [clips[(2 * part + 1) * len(clips) // (2 * parts)] for part in range(parts)]


def _each_usable[T](clips: Sequence[Clip], measure: Callable[[Clip], T]) -> list[T]:
    """Returns the results for the clips that are usable. If none is, it raises the last error."""
    results, error = [], ClipError("unreadable", "the dataset has no usable clip")
    for clip in clips:
        try:
            results.append(measure(clip))
        except ClipError as raised:
            error = raised
    if not results:
        raise error
    return results


def _mean(sizes: Sequence[ClipSize]) -> ClipSize:
    frames = [size.frames for size in sizes]
    megapixels = statistics.fmean([size.megapixels for size in sizes], weights=frames)
    return ClipSize(statistics.fmean(frames), statistics.fmean(size.seconds for size in sizes), megapixels)


def _size(clip: Clip, root: Path) -> ClipSize:
    footage, _, passage, _ = open_clip(clip, root)
    seconds = passage.duration_s if footage.continuous else 0
    return ClipSize(len(passage.indices), seconds, footage.width * footage.height / 1e6)


def _shortened(clip: Clip, root: Path, most_s: float) -> Clip:
    passage = open_clip(clip, root)[2]
    return replace(clip, end_s=passage.start_s + most_s) if passage.duration_s > most_s else clip


def _forging_seconds(graph: Graph, dataset: str, clip: Clip, root: Path, faces: Faces, folder: Path) -> float:
    forgers = tuple(name for name in graph.study.datasets[dataset].forge if not is_external(name))
    job = Forging(faces, graph.study.forging, forgers, {}, folder, "", {})
    cache, started = Cache(Path(mkdtemp(dir=folder))), time.process_time()
    for forger in ("", *forgers):
        task = ForgeTask(clip, root, cache, job, forger)
        cache.get_or_build(task.key, partial(build, task))
    return time.process_time() - started
