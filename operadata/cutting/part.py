"""Cuts two minutes of a recording. That is the unit of work, so memory is flat and little is lost by a stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from operadata.common.errors import ClipError
from operadata.common.files import digest
from operadata.common.sources import SourceFile
from operadata.cutting import lips
from operadata.cutting.account import DAMAGED, MIN_PASSAGE_S, TOO_SHORT, TOO_SMALL, TRANSITION
from operadata.cutting.following import DETECT_EVERY, MAX_GAP_S, Follower, Sighting, Track, is_face
from operadata.cutting.pieces import Findings, Piece, Span
from operadata.cutting.runs import by_person, unmixed, within_shots
from operadata.cutting.shots import IN_TRANSITION, find_shots, sampling_step
from operadata.cutting.thumbnails import jpeg
from operadata.faces.config import Faces
from operadata.faces.finders import Finder
from operadata.faces.mouths import mouth_hidden_in_crop
from operadata.faces.painted import painted_finder
from operadata.media.footage import open_footage, reading
from operadata.media.sound import read_sound
from operadata.media.timeline import spread
from operadata.media.video import Video

VERSION = 1
"""Raise it when the findings change, so that cached ones are not used."""
PART_S = 120
CONTEXT_S = 2.0
"""This much is also read on each side, to see a dissolve or a change of person that straddles the boundary."""
TIMEOUT_S = 3600
MOUTH_CHECKS = 9


@dataclass(frozen=True)
class Part:
    recording: SourceFile
    start_s: float
    end_s: float
    faces: Faces
    models_hash: str

    @property
    def key(self) -> str:
        settings = self.faces.settings.model_dump(exclude={"models", "min_kept"})
        return digest("cut", VERSION, self.recording.sha256, self.start_s, self.end_s, settings, self.models_hash)

    @property
    def sources(self) -> list[SourceFile]:
        return [self.recording]

    def timeout_s(self) -> float:
        return TIMEOUT_S


def cut_part(part: Part, folder: Path) -> None:
    """Writes the part's findings and thumbnails into the folder."""
    video, _ = open_footage(part.recording.path)
    if not isinstance(video, Video):
        raise ClipError("unreadable", "it is a still, not a recording")
    with reading():
        findings = Findings(video.decoded_s, video.declared_s, [], [])
        if part.start_s < video.decoded_s:
            _find(part, video, findings, folder)
    findings.write(folder)


def _find(part: Part, video: Video, findings: Findings, folder: Path) -> None:
    finder, step = painted_finder(part.faces.finder()), sampling_step(video.times)
    assert finder
    # All parts sample the same frames of the recording, and neighbours share one sighting, by which they are joined.
    detected = np.append(video.times[:: step * DETECT_EVERY], video.decoded_s)
    start_s, end_s = detected[np.searchsorted(detected[:-1], [part.start_s, part.end_s])].tolist()
    first, last = np.searchsorted(video.times, [start_s - CONTEXT_S, end_s + CONTEXT_S]).tolist()
    follower = Follower(finder, part.faces.settings)
    for index, image in video.frames(range(first - first % step, last, step)):
        follower.add(float(video.times[index]), image, detect=index % (step * DETECT_EVERY) == 0)
    times = np.array(follower.times)
    gaps = [(a, b) for a, b in pairwise([start_s, *times.tolist(), end_s]) if b - a > MAX_GAP_S]
    spans: list[Span] = [(DAMAGED, *gap) for gap in gaps]
    if len(times):
        shots, loudness = find_shots(follower.sketches), _loudness(video, times[0], times[-1])
        spans += _unusable_spans(follower, shots, end_s)
        for track, fault, run, embedding in _runs(follower, shots, finder, part.faces.settings.min_confidence):
            own = [sighting for sighting in run if start_s <= times[sighting.sample] <= end_s]
            if fault:
                spans.append((fault, times[run[0].sample], times[run[-1].sample]))
            elif len(own) > 1:
                thumbnail = folder / f"{len(findings.pieces)}.jpg"
                thumbnail.write_bytes(jpeg(max(own, key=lambda sighting: sighting.face.confidence).crop))
                places = _places(own, times, shots)
                findings.pieces.append(Piece(places, embedding, _lips(track, own, times, loudness), thumbnail))
    findings.spans.extend((why, max(a, start_s), min(b, end_s)) for why, a, b in spans if a < end_s and b > start_s)


def _runs(
    follower: Follower, shots: np.ndarray, finder: Finder, min_confidence: float
) -> Iterator[tuple[Track, str | None, list[Sighting], np.ndarray]]:
    """Yields each run of a face with its track, and with either its fault or its embedding."""
    for track in follower.tracks:
        for fault, stretch in within_shots(track, shots):
            if not is_face(stretch, min_confidence):
                continue
            if fault or follower.times[stretch[-1].sample] - follower.times[stretch[0].sample] < MIN_PASSAGE_S / 2:
                yield track, fault or TOO_SHORT, stretch, np.zeros(0)
                continue
            first, last = unmixed(stretch, shots, finder)
            yield from ((track, TRANSITION, end, np.zeros(0)) for end in (stretch[: first + 1], stretch[last:]))
            for run, embedding in by_person(stretch[first : last + 1], finder):
                if is_face(run, min_confidence):
                    yield track, None, run, embedding


def _places(run: list[Sighting], times: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """Returns the run's `Piece.places`. An end is moved out to a cut, if no detection lies between."""
    samples = [sighting.sample for sighting in run]
    first, last = np.flatnonzero(shots == shots[samples[0]])[[0, -1]]
    if samples[0] - first < DETECT_EVERY and IN_TRANSITION not in shots[max(0, first - 1) : first]:
        samples[0] = first
    if last - samples[-1] < DETECT_EVERY and IN_TRANSITION not in shots[last + 1 : last + 2]:
        samples[-1] = last
    return np.column_stack([times[samples], [[*one.face.centre, one.face.width] for one in run]])


def _loudness(video: Video, start_s: float, end_s: float) -> lips.Loudness:
    sound = read_sound(video, [(start_s, end_s + 0.2)])
    return lips.Loudness(sound.spans[0] if sound else np.zeros(0), start_s)


def _lips(track: Track, run: list[Sighting], times: np.ndarray, loudness: lips.Loudness) -> lips.Evidence:
    samples = np.array([one for one in range(run[0].sample + 1, run[-1].sample + 1) if one in track.mouths], int)
    checked = (run[row] for row in spread(np.arange(len(run)), MOUTH_CHECKS))
    hidden = float(np.mean([mouth_hidden_in_crop(sighting.crop, sighting.face) for sighting in checked]))
    pairs = [track.mouths[sample] for sample in samples]
    return lips.measure(pairs, np.column_stack([times[samples - 1], times[samples]]), loudness, hidden)


def _unusable_spans(follower: Follower, shots: np.ndarray, end_s: float) -> Iterator[Span]:
    """Yields the transitions with the frames beside them, and the spans in which searches found small faces."""
    times, last = [*follower.times, max(end_s, follower.times[-1])], len(shots)
    for shot, members in groupby(range(last), shots.__getitem__):
        samples = list(members)
        edges = [(samples[0], samples[-1] + 1)] if shot == IN_TRANSITION else []
        edges += [(max(0, samples[0] - DETECT_EVERY), min(last, samples[0] + DETECT_EVERY))] if samples[0] else []
        yield from ((TRANSITION, times[first], times[end]) for first, end in edges)
        if any(follower.searches.get(sample) for sample in samples):
            yield TOO_SMALL, times[samples[0]], times[samples[-1] + 1]
