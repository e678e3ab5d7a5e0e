"""Extracts every person in one file, with the preprocessing that a model was trained with."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from operadata.clips import REAL, Clip
from operadata.common.errors import ClipError
from operadata.extraction.clip import Rows, open_clip, person_rows
from operadata.extraction.job import Extraction, Faces
from operadata.extraction.pictures import PersonCrops, main_person
from operadata.faces.geometry import Face
from operadata.faces.quality import TOO_SMALL
from operadata.faces.tracking import DetectingTracker, Position
from operadata.forgers.clip import KEYPOINTS, STILL, VIDEO, transcode
from operadata.forgers.mark import is_built
from operadata.forgers.source import Source
from operadata.media.footage import reading
from operadata.media.video import Video
from operadata.schemas import WINDOW_S
from operadata.settings import Preprocessing, Sampling

SEARCH_FRAMES = 4
"""How many evenly spaced frames are searched for other people."""
MAX_PEOPLE = 20
MAX_TIMELINE_CROPS = 360
Follow = Callable[[Extraction], PersonCrops]
Skipped = tuple[str, int, Face]
"""Why a face was not checked, a frame that shows it, and the face in that frame."""


@dataclass(frozen=True)
class Person:
    """One person's extracted rows, and how much of the file they cover."""

    rows: Rows
    """The rows at the model's own sampling."""
    timeline: Rows | None
    """One crop per window, if the model's sampling is too sparse to cover every window."""
    wanted_crops: int
    """How many evenly spaced frames the model's sampling takes from this file."""
    usable_crops: int
    """How many crops it got, including those from frames tried in place of rejected ones."""
    rejected: dict[str, int]
    """How many of the evenly spaced frames gave no crop, by reject reason."""


@dataclass(frozen=True)
class UncheckedFace:
    """A face that was detected but gave no usable crops. `box` is x0, y0, x1, y1 at `time_s` in the file."""

    reason: str
    time_s: float
    box: list[float]


@dataclass(frozen=True)
class FilePeople:
    """The people found in one file, and the parts of the file that were not examined."""

    people: list[Person]
    start_s: float
    """The time in the file at which the rows' `time_s` is zero."""
    notes: list[str]
    unchecked: list[UncheckedFace] = field(default_factory=list)
    decoded_s: float | None = None
    """How many seconds of video the file holds. None for a still."""
    declared_s: float | None = None
    """How many seconds its header declares if it is truncated, and otherwise the same as `decoded_s`."""

    @property
    def truncated(self) -> bool:
        return self.declared_s != self.decoded_s


def extract_people(path: Path, how: Preprocessing, models: Callable[[], Path], windows: bool) -> FilePeople:
    """Returns the people in a file, the main person first. A `<name>.keypoints.csv` beside it replaces detection."""
    notes: list[str] = []
    with reading(), _as_built(path, how.transcode_crf, notes) as (clip, root, source):
        settings = how.faces.model_copy(update={"detector": "given"}) if clip.keypoints else how.faces
        faces = Faces(settings, models() if settings.detector == "insightface" else None)
        samplings = (s.model_copy(update={"windows": s.windows and windows}) for s in how.extracted or [how.frames])
        job = Extraction(faces, tuple(dict.fromkeys(samplings)), "", embeddings=False, search_frames=SEARCH_FRAMES)
        footage, _, whole, passage = open_clip(clip, root)

        main = partial(main_person, clip, root, footage, whole, passage)

        def other(anchor: int, centre: np.ndarray, job: Extraction) -> PersonCrops:
            finder = faces.finder()
            assert finder
            return PersonCrops(footage, passage, job, DetectingTracker(finder, Position(centre, None))).collect(anchor)

        found, skipped = _find_people(job, main, other)
        dense = Sampling(count=min(MAX_TIMELINE_CROPS, max(1, int(passage.duration_s / WINDOW_S))), windows=windows)
        sparse = dense.count > len(passage.sample(how.frames))
        timeline_job = replace(job, samplings=(dense,), search_frames=0)
        people = [
            Person(
                person_rows(footage, whole, pictures, job),
                person_rows(footage, whole, follow(timeline_job), timeline_job) if sparse else None,
                *_crop_counts(pictures, how.frames),
            )
            for follow, pictures in found
        ]
        start_s, original = (source.passage.start_s, source.footage) if source else (0.0, footage)
        unchecked = [
            UncheckedFace(reason, round(float(footage.times[index]) + start_s, 3), face.box.round(1).tolist())
            for reason, index, face in skipped
        ]
        durations = (original.decoded_s, original.declared_s) if isinstance(original, Video) else (None, None)
    return FilePeople(people, start_s, notes, unchecked, *durations)


def _crop_counts(pictures: PersonCrops, sampling: Sampling) -> tuple[int, int, dict[str, int]]:
    """Returns the `wanted_crops`, `usable_crops` and `rejected` of a `Person`."""
    wanted = pictures.passage.sample(sampling).tolist()
    usable = sum(sampling.name in row["samplings"] for row in pictures.rows())
    return len(wanted), usable, dict(Counter(pictures.rejects[index] for index in wanted if index in pictures.rejects))


def _find_people(
    job: Extraction, main: Follow, other: Callable[[int, np.ndarray, Extraction], PersonCrops]
) -> tuple[list[tuple[Follow, PersonCrops]], list[Skipped]]:
    """Follows the main person, then every other face in the kept whole frames. Also returns the faces it skipped."""
    first, finder = main(job), job.faces.finder()
    followed, found = [first], [(main, first)] if first.crops else []
    skipped = [] if first.crops or not first.faces else [_without_crops(first)]
    not_followed: list[Skipped] = []
    for index, image in first.search_frames.items():
        for face in sorted(finder.scan(image) if finder else [], key=lambda face: -face.size):
            if _is_followed(followed, index, face):
                continue
            if face.size < job.faces.settings.min_size or len(followed) == MAX_PEOPLE:
                small = face.size < job.faces.settings.min_size
                not_followed.append((TOO_SMALL if small else f"more than {MAX_PEOPLE} faces", index, face))
                continue
            follow = partial(other, index, face.centre)
            pictures = follow(replace(job, search_frames=0))
            repeated = sum(_is_followed(followed, *sighting) for sighting in pictures.faces.items())
            followed.append(pictures)
            if repeated >= len(pictures.faces) / 2:
                continue
            if len(pictures.crops) >= min(2, len(first.wanted)):
                found.append((follow, pictures))
            elif len(pictures.faces) > len(pictures.crops):
                skipped.append(_without_crops(pictures))
            elif face.measured:  # The cascade's one-frame detections are mostly false.
                skipped.append(("seen in one frame only", index, face))
    # A face that is small in one frame may have been followed from a frame where it is larger.
    not_followed = [entry for entry in not_followed if not _is_followed(followed, *entry[1:])]
    return found, skipped + _merge_repeats(not_followed, len(first.search_frames))


def _is_followed(followed: list[PersonCrops], index: int, face: Face) -> bool:
    """Returns whether the face in frame `index` belongs to one of the people already followed."""
    boxes = [pictures.faces[index].box for pictures in followed if index in pictures.faces]
    return any((box[:2] <= face.centre).all() and (face.centre <= box[2:]).all() for box in boxes)


def _without_crops(pictures: PersonCrops) -> Skipped:
    """Describes a person whose crops were rejected, by the most common reason."""
    reasons = {index: pictures.rejects[index] for index in pictures.faces if index in pictures.rejects}
    reason = Counter(reasons.values()).most_common(1)[0][0]
    index = next(index for index in reasons if reasons[index] == reason)
    return reason, index, pictures.faces[index]


def _merge_repeats(skipped: list[Skipped], searched_frames: int) -> list[Skipped]:
    """Merges the detections that lie at the same place in different frames."""
    groups: list[list[Skipped]] = []
    for entry in skipped:
        _, index, face = entry
        for group in groups:
            _, last_index, last = group[-1]
            if last_index != index and np.linalg.norm(last.centre - face.centre) < face.size:
                group.append(entry)
                break
        else:
            groups.append([entry])
    return [group[0] for group in groups if group[0][2].measured or len(group) >= min(2, searched_frames)]


@contextmanager
def _as_built(path: Path, crf: int | None, notes: list[str]) -> Iterator[tuple[Clip, Path, Source | None]]:
    """Yields the file as a clip, the folder that holds it, and its source if it was transcoded."""
    sidecar = path.with_suffix(".keypoints.csv")
    clip = Clip(path.name, path.name, REAL, keypoints=sidecar.name if sidecar.is_file() else "")
    built, source = is_built(path), None
    try:
        source = None if built or crf is None else Source(clip, path.parent, allow_truncated=True)
    except ClipError as error:
        if error.reason != "too long":
            raise
        notes.append("it is too long to be transcoded as the model's training footage was, and was read as it is")
    if source is None or crf is None:
        yield replace(clip, built=path.name * built), path.parent, None
        return
    with tempfile.TemporaryDirectory() as scratch:
        transcode(source, Path(scratch, "built"), crf)
        clip = replace(clip, built=STILL if source.is_still else VIDEO, keypoints=clip.keypoints and KEYPOINTS)
        yield clip, Path(scratch, "built"), source
