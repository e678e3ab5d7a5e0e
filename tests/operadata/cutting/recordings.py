"""Builds uncut recordings from real talking heads, and scores a cut of them against what they are known to show."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from operadata.faces.finders import load_finder
from operadata.faces.geometry import square
from operadata.media.footage import open_footage
from operadata.media.sound import read_sound
from operadata.media.writer import FPS, SAMPLE_RATE, write_video

TILE, TAKE_FRAMES, QUIET_FRAMES = 256, 4 * FPS, 7
"""A take is a square of `TILE` pixels, twice the face's size. GRID's speakers are silent in the first frames."""
SAMPLES = SAMPLE_RATE // FPS
KINDS = {"solo": 0.55, "duet": 0.25, "wide": 0.08, "title": 0.06, "poster": 0.06}
TRANSITIONS = {"cut": 0.6, "dissolve": 0.3, "fade": 0.1}


@dataclass(frozen=True)
class Role:
    """One person in one shot. Places and sizes are in heights of the frame."""

    person: str
    take: tuple[Path, int]
    lips: str
    """`heard`, `unheard` if the sound is someone else's, or `listening`."""
    x: float
    side: float
    mirrored: bool


@dataclass(frozen=True)
class Shot:
    """It is shown alone from frame `start` to `end`, and mixed with a neighbour for `before` and `after` more."""

    kind: str
    roles: list[Role]
    start: int
    end: int
    before: int
    after: int
    fades_in: bool
    seed: int


def cast(shared, half):
    """Returns the takes of every other person who has sound. Half 0 is for tuning, and half 1 for reporting."""
    people = {f.name: [(file, 0) for file in sorted(f.iterdir())] for f in sorted(shared.glob("data/grid/*"))}
    for file in sorted(shared.glob("data/*/*/real.mp4")):
        with av.open(str(file)) as container:
            if container.streams.audio:
                takes = max(1, container.duration * FPS // 10**6 // TAKE_FRAMES)
                people[file.parent.name] = [(file, number * TAKE_FRAMES) for number in range(takes)]
    return dict(list(people.items())[half::2])


def plan(people, shots, seed):
    """Returns a random edit of these people."""
    rng, edit, start, before, fades_in = np.random.default_rng(seed), [], 0, 0, False
    for number in range(shots):
        kind = rng.choice(list(KINDS), p=list(KINDS.values()))
        transition = rng.choice(list(TRANSITIONS), p=list(TRANSITIONS.values())) if number < shots - 1 else "cut"
        places = {"solo": [0], "duet": [-0.42, 0.42], "wide": [-0.5, 0, 0.5]}.get(kind, [])
        roles = []
        for name, x in zip(rng.permutation(list(people)).tolist(), rng.permutation(places).tolist(), strict=False):
            take = people[name][rng.integers(len(people[name]))]
            lips = "heard" if not roles else "listening" if "grid" in take[0].parts else "unheard"
            side = rng.uniform(*{"solo": (0.5, 1.0), "duet": (0.48, 0.7), "wide": (0.1, 0.14)}[kind])
            roles.append(Role(name, take, lips, x + rng.uniform(-0.05, 0.05), side, bool(rng.integers(2))))
        end, after = start + int(rng.integers(60, 150)), 0 if transition == "cut" else int(rng.integers(10, 40))
        edit.append(Shot(kind, roles, start, end, before, after, fades_in, int(rng.integers(2**31))))
        start, before, fades_in = end + after, after, transition == "fade"
    return edit


def solos(people, frames):
    """Returns an edit that cuts from each person's first take to the next person's, at the same place."""
    return [
        Shot("solo", [Role(name, takes[0], "heard", 0, 0.9, False)], n * frames, (n + 1) * frames, 0, 0, False, n)
        for n, (name, takes) in enumerate(people.items())
    ]


def film(path, edit, shared, width=640, height=360):
    """Writes the edit as a video with sound."""
    sound = np.zeros((edit[-1].end, SAMPLES), np.float32)
    for shot in edit:
        for frame in range(shot.start - shot.before, shot.end + shot.after) if shot.roles else ():
            samples = _take(*shot.roles[0].take, shared)[1]
            index, forward = _back_and_forth(frame - shot.start, len(samples))
            sound[frame] += samples[index][:: 1 if forward else -1]

    def images():
        cameras = (_camera(shot, shared, width, height) for shot in edit)
        for (shot, picture), following in pairwise(_then_none(zip(edit, cameras, strict=True))):
            yield from map(picture, range(shot.start, shot.end))
            for step in range(shot.after):
                share, frame = (step + 1) / (shot.after + 1), shot.end + step
                weights = np.clip([1 - 2 * share, 2 * share - 1], 0, 1) if following[0].fades_in else (1 - share, share)
                yield cv2.addWeighted(picture(frame), weights[0], following[1](frame), weights[1], 0)

    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, images(), sound.ravel())
    return path


def score(edits, appearances, width=640, height=360):
    """Counts the outcomes of a cut. `edits` holds the edit of each recording, by its path in the manifest.

    An appearance is found if rows cover 70% of it. A row is mixed if another shot makes up over a third of one of its
    frames. It is grouped rightly if its name is its person's, under the best one-to-one matching of names to people.
    """
    counts, covered, pairs = Counter(), Counter(), []
    for row in appearances:
        first, last = row.start_s * FPS, row.end_s * FPS - 1
        shot = max(edits[row.path], key=lambda shot: min(shot.end, last) - max(shot.start, first))
        x = (row.face_x - width / 2) / height
        role = min(shot.roles, key=lambda role: abs(role.x - x), default=None)
        counts["rows"] += 1
        if shot.kind not in ("solo", "duet") or abs(role.x - x) > role.side / 2:
            counts["false"] += 1
            continue
        counts["mixed"] += first < shot.start - shot.before / 3 - 0.5 or last > shot.end + shot.after / 3 - 0.5
        counts[role.lips, row.lips] += 1
        covered[row.path, shot.start, role] += min(shot.end, last + 1) - max(shot.start, first)
        pairs.append((role.person, row.identity))
    for path, edit in edits.items():
        for shot in (shot for shot in edit if shot.kind in ("solo", "duet")):
            for role in shot.roles:
                counts["appearances"] += 1
                counts["found"] += covered[path, shot.start, role] >= 0.7 * (shot.end - shot.start)
                counts["frames"] += shot.end - shot.start
    counts["covered frames"] = round(covered.total())
    (people, rows), (names, columns) = (np.unique(side, return_inverse=True) for side in zip(*pairs, strict=True))
    table = np.zeros((len(people), len(names)), int)
    np.add.at(table, (rows, columns), 1)
    counts["grouped"] = int(table[linear_sum_assignment(table, maximize=True)].sum())
    counts["people"], counts["names"] = table.shape
    counts["shared names"] = int(((table > 0).sum(axis=0) > 1).sum())
    return counts


def _then_none(items):
    yield from items
    yield None


def _back_and_forth(frame, length):
    """Returns the frame of a take that plays forwards and backwards in turn, and whether it is going forwards."""
    turn, index = divmod(frame, length)
    return (length - 1 - index, False) if turn % 2 else (index, True)


def _largest_face(image, shared):
    faces = load_finder("insightface", shared / "face-models", 0.5).scan(image)
    return max(faces, key=lambda face: face.size, default=None)


@cache
def _take(file, first, shared):
    """Returns the take's pictures, and its sound as one row for each."""
    video, _ = open_footage(file)
    indices = np.searchsorted(video.times, (first + np.arange(TAKE_FRAMES)) / FPS - 0.01)
    images = [image for _, image in video.frames(np.unique(indices[indices < len(video.times)]).tolist())]
    face = _largest_face(images[len(images) // 2], shared)
    sound = read_sound(video, [(first / FPS, (first + len(images)) / FPS)])
    samples = np.nan_to_num(sound.spans[0]) if sound else np.zeros(len(images) * SAMPLES)
    samples = samples.reshape(-1, SAMPLES) * 0.4 / max(np.abs(samples).max(), 1e-3)
    return [square(image, face.centre, 2 * face.size, TILE) for image in images], samples


def _camera(shot, shared, width, height):
    """Returns a function from a frame's number to the shot's picture, which pans and zooms slowly."""
    rng = np.random.default_rng(shot.seed)
    # Half of the shots have the same backdrop, so that a cut changes little but the person.
    scenery = np.random.default_rng(shot.seed * rng.integers(2)).integers(30, 200, (9, 16, 3), np.uint8)
    backdrop = cv2.resize(scenery, (width, height), interpolation=cv2.INTER_CUBIC)
    if not shot.roles:
        backdrop //= 6
        cv2.putText(backdrop, f"ACT {shot.seed % 9}", (width // 12, height // 2), 0, height / 180, (250, 230, 170), 2)
    if shot.kind == "poster":
        photographs = sorted(shared.glob("data/opera/*.jpg"))
        _, image = next(open_footage(photographs[rng.integers(len(photographs))])[0].frames([0]))
        if face := _largest_face(image, shared):
            backdrop[:, -height:] = square(image, face.centre, 3 * face.size, height)
    pan, zoom = rng.uniform(-0.02, 0.02, 2) * rng.integers(2) * bool(shot.roles) / FPS
    light, scene = rng.uniform(0.7, 1.15), cv2.copyMakeBorder(backdrop, 0, 0, width, width, cv2.BORDER_REFLECT)

    def picture(frame):
        elapsed = frame - shot.start
        image = scene[:, width - round(pan * elapsed * height) :][:, :width].copy()
        for role in shot.roles:
            tiles = _take(*role.take, shared)[0]
            tile = tiles[_back_and_forth(elapsed, QUIET_FRAMES if role.lips == "listening" else len(tiles))[0]]
            tile = cv2.convertScaleAbs(cv2.flip(tile, 1) if role.mirrored else tile, alpha=light)
            side, x = role.side * height * (1 + zoom * elapsed), width / 2 + (role.x + pan * elapsed) * height
            left = max(0, int(x - side / 2))
            strip = image[:, left : int(x + side / 2) + 1]
            place = np.array([[side / TILE, 0, x - side / 2 - left], [0, side / TILE, (height - side) / 2]])
            cv2.warpAffine(tile, place, strip.shape[1::-1], strip, borderMode=cv2.BORDER_TRANSPARENT)
        return image

    return picture


def programme(shared, half, recordings, shots, seed):
    """Returns the edits of several recordings. Each has eight of the half's people, so that some return in another."""
    people, rng = cast(shared, half), np.random.default_rng(seed)
    casts = ({name: people[name] for name in rng.choice(list(people), 8, False).tolist()} for _ in range(recordings))
    return {f"{n}.mp4": plan(chosen, shots, [seed, n]) for n, chosen in enumerate(casts)}
