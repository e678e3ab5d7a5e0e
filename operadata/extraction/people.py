"""Extracting every person of one file, as a model's training footage was extracted."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from operadata.clips import REAL, Clip
from operadata.common.errors import ClipError
from operadata.extraction.clip import Rows, open_clip, person_rows
from operadata.extraction.job import Extraction, Faces
from operadata.extraction.pictures import Pictures, main_person
from operadata.faces.tracking import Detecting, Position, tracker_for
from operadata.forgers.clip import KEYPOINTS, STILL, VIDEO, transcode
from operadata.forgers.mark import is_built
from operadata.forgers.source import Source
from operadata.media.footage import reading
from operadata.schemas import WINDOW_S
from operadata.settings import Preprocessing, Sampling

GLIMPSES, MOST_PEOPLE = 4, 20
MOST_TIMELINE_CROPS = 360
Follow = Callable[[Extraction], Pictures]


@dataclass(frozen=True)
class Person:
    rows: Rows
    """At the model's own sampling."""
    timeline: Rows | None
    """One crop a window, where that sampling leaves windows out."""


@dataclass(frozen=True)
class Cast:
    people: list[Person]
    start_s: float
    """Where the time of the rows starts in the file."""
    notes: list[str]


def everyone(path: Path, how: Preprocessing, models: Callable[[], Path], windows: bool) -> Cast:
    """The person whom a dataset would keep comes first. A file `<name>.keypoints.csv` replaces detection."""
    notes: list[str] = []
    with reading(), _as_built(path, how.transcode_crf, notes) as (clip, root, start_s):
        settings = how.faces.model_copy(update={"detector": "given"}) if clip.keypoints else how.faces
        faces = Faces(settings, models() if settings.detector == "insightface" else None)
        samplings = (s.model_copy(update={"windows": s.windows and windows}) for s in how.extracted or [how.frames])
        job = Extraction(faces, tuple(dict.fromkeys(samplings)), "", embeddings=False, glimpses=GLIMPSES)
        footage, _, whole, passage = open_clip(clip, root)

        def main(job: Extraction) -> Pictures:
            tracker = partial(tracker_for, clip, root, faces.finder())
            return main_person(footage, passage, int(passage.indices[0]), job, tracker, fixed=False)

        def other(anchor: int, centre: np.ndarray, job: Extraction) -> Pictures:
            finder = faces.finder()
            assert finder
            return Pictures(footage, passage, job, Detecting(finder, Position(centre, None))).collect(anchor)

        found = list(_people(job, main, other, notes))
        dense = Sampling(count=min(MOST_TIMELINE_CROPS, max(1, int(passage.duration_s / WINDOW_S))), windows=windows)
        sparse = dense.count > len(passage.sample(how.frames))
        again = replace(job, samplings=(dense,), glimpses=0)
        people = [
            Person(
                person_rows(footage, whole, pictures, job),
                person_rows(footage, whole, follow(again), again) if sparse else None,
            )
            for follow, pictures in found
        ]
    return Cast(people, start_s, notes)


def _people(
    job: Extraction, main: Follow, other: Callable[[int, np.ndarray, Extraction], Pictures], notes: list[str]
) -> Iterator[tuple[Follow, Pictures]]:
    first, finder = main(job), job.faces.finder()
    followed = [first]
    if first.crops:
        yield main, first
    for index, image in first.glimpses.items() if finder else ():
        assert finder
        for face in sorted(finder.scan(image), key=lambda face: -face.size):
            if face.size < job.faces.settings.min_size or any(_holds(known, index, face.centre) for known in followed):
                continue
            if len(followed) == MOST_PEOPLE:
                notes.append(f"only {MOST_PEOPLE} faces were followed")
                return
            follow = partial(other, index, face.centre)
            pictures = follow(replace(job, glimpses=0))
            centres = {frame: crop["box"].reshape(2, 2).mean(0) for frame, crop in pictures.crops.items()}
            taken = sum(any(_holds(known, *place) for known in followed) for place in centres.items())
            followed.append(pictures)
            # A face in one frame of many is more often a fault of the detector than a person.
            if len(centres) >= min(2, len(first.wanted)) and taken < len(centres) / 2:
                yield follow, pictures


def _holds(pictures: Pictures, index: int, point: np.ndarray) -> bool:
    box = pictures.crops[index]["box"] if index in pictures.crops else None
    return box is not None and bool((box[:2] <= point).all() and (point <= box[2:]).all())


@contextmanager
def _as_built(path: Path, crf: int | None, notes: list[str]) -> Iterator[tuple[Clip, Path, float]]:
    """The file as a clip, the folder that it lies in, and how many seconds a transcode cut from its start."""
    sidecar = path.with_suffix(".keypoints.csv")
    clip = Clip(path.name, path.name, REAL, keypoints=sidecar.name if sidecar.is_file() else "")
    built, source = is_built(path), None
    try:
        source = None if built or crf is None else Source(clip, path.parent)
    except ClipError as error:
        if error.reason != "too long":
            raise
        notes.append("it is too long to be transcoded as the model's training footage was, and was read as it is")
    if source is None or crf is None:
        yield replace(clip, built=path.name * built), path.parent, 0.0
        return
    with tempfile.TemporaryDirectory() as scratch:
        transcode(source, Path(scratch, "built"), crf)
        clip = replace(clip, built=STILL if source.is_still else VIDEO, keypoints=clip.keypoints and KEYPOINTS)
        yield clip, Path(scratch, "built"), source.passage.start_s
