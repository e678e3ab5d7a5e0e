"""`python -m benchmarks.opera_faces` measures the opera figures of docs/extraction.md. Labels are model-labelled."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from benchmarks.common import PACK, SHARED
from operadata.clips import REAL, Clip
from operadata.common.errors import ClipError
from operadata.extraction.clip import extract_clip
from operadata.extraction.job import Extraction, Faces
from operadata.faces.finders import InsightFace
from operadata.faces.geometry import Face, square
from operadata.faces.mouths import mostly_hidden, mouth_hidden
from operadata.faces.painted import painted_finder
from operadata.faces.tracking import DetectingTracker, Position
from operadata.media.footage import open_footage
from operadata.settings import FaceSettings, Sampling

DATA = SHARED / "data"
PHOTOGRAPHS = sorted(path for path in (DATA / "opera").iterdir() if path.suffix != ".mp4")
# A face is named by its photograph and its place from the left.
HIDDEN = """010.0 012.1 015.0 019.0 021.0 024.1 024.4 027.0 027.1 031.0 043.0 044.2 045.0 046.0 047.0 051.0 055.0 056.0
066.0 128.2"""
UNCLEAR_MOUTHS = "019.1 050.0 053.0"
LEFT_OUT = "016.0 016.1 044.0 128.0"
"""A copy of another photograph, a blur and an ornament."""
MONTAGE = "036"
WITH_MISSED_FACES = "024 027 044 097 126 128"
OBJECTS = "brick cat cell clock coffee coins colorwheel grass gravel hubble_deep_field moon page retina rocket text"
FINDER = InsightFace(PACK, FaceSettings().min_confidence)
type Seen = tuple[np.ndarray, Face]


def frames(path: Path, indices: range = range(1)) -> list[np.ndarray]:
    footage, _ = open_footage(path)
    return [image.copy() for _, image in footage.frames([index for index in indices if index < len(footage.times)])]


def opera_faces() -> dict[str, Seen]:
    """Returns each face of 30 px or more that the ordinary scan finds."""
    found = {}
    for path in PHOTOGRAPHS:
        (image,) = frames(path)
        for place, seen in enumerate(sorted(FINDER.scan(image), key=lambda face: face.centre[0])):
            face = DetectingTracker(FINDER, Position(seen.centre, None)).follow(0, image)
            if isinstance(face, Face) and face.size >= 30 and (name := f"{path.stem}.{place}") not in LEFT_OUT:
                found[name] = image, face
    return found


def ordinary_faces() -> dict[str, list[Seen]]:
    """Returns up to five frames of one real clip of each person."""
    found = defaultdict(list)
    for path in [*DATA.glob("*/*/real.mp4"), *(min(folder.iterdir()) for folder in DATA.glob("grid/*"))]:
        tracker = DetectingTracker(FINDER, None)
        for image in frames(path, range(3, 50, 10)):
            if isinstance(face := tracker.follow(0, image), Face):
                found[path.parent.name].append((image, face))
    return dict(sorted(found.items()))


def outcomes() -> Iterator[str]:
    job = Extraction(Faces(FaceSettings(), PACK), (Sampling(count=1, windows=False),), "", embeddings=False)
    counts = Counter[str]()
    for path in PHOTOGRAPHS:
        try:
            extract_clip(Clip(path.name, path.name, REAL), path.parent, job)
            counts["kept"] += 1
        except ClipError as error:
            counts[error.reason] += 1
    yield f"photographs: {dict(counts)}"


def false_faces() -> Iterator[str]:
    pictures = [np.atleast_3d(getattr(skimage.data, name)()) * np.ones(3, np.uint8) for name in OBJECTS.split()]
    for path in PHOTOGRAPHS:
        (image,) = frames(path)
        if (faces := FINDER.scan(image)) and path.stem not in WITH_MISSED_FACES:
            for face in faces:
                corners = (face.centre + np.array([[-0.8], [0.8]]) * face.size).astype(int).tolist()
                cv2.rectangle(image, corners[0], corners[1], image.mean(axis=(0, 1)).tolist(), -1)
            pictures.append(image)
    for name, finder in (("ordinary", FINDER), ("second", painted_finder(FINDER))):
        assert finder
        sizes = [round(max(face.size for face in faces)) for faces in map(finder.scan, pictures) if faces]
        yield f"the {name} search sees a face in {len(sizes)} of {len(pictures)} faceless pictures, of {sizes} px"


def behind_cloth(image: np.ndarray, face: Face, donor: Seen) -> list[Seen]:
    """Pastes a disc of the donor's costume over the mouth, and detects the face again."""
    side = int(face.size * 1.2)
    cloth = square(donor[0], donor[1].centre + np.array([0, 1.8 * donor[1].size]), donor[1].size * 1.2, side)
    x, y = face.keypoints[2] * 0.7 + face.keypoints[3:].mean(axis=0) * 0.3
    rows, columns = np.indices(image.shape[:2])
    inside = np.hypot(columns - x, rows - y - side / 2) < side / 2
    moved = cv2.warpAffine(cloth, np.array([[1, 0, x - side / 2], [0, 1, y]]), image.shape[1::-1])
    covered = np.where(inside[..., None], moved, image)
    return [(covered, again) for again in FINDER.near(covered, face.centre, face.size, 160)[:1]]


def mouths(opera: dict[str, Seen], ordinary: dict[str, list[Seen]]) -> Iterator[str]:
    donors = [seen for seen in opera.values() if seen[1].size > 70]
    for half, parity in (("tuning", 1), ("other", 0)):
        staged = {name: seen for name, seen in opera.items() if int(name[:3]) % 2 == parity}
        people = {name: seen for name, seen in ordinary.items() if zlib.crc32(name.encode()) % 2 == parity}
        sets = {
            "hidden in opera": [seen for name, seen in staged.items() if name in HIDDEN],
            "visible in opera": [seen for name, seen in staged.items() if name not in HIDDEN + UNCLEAR_MOUTHS],
            "pasted cloth": [
                seen for n, own in enumerate(people.values()) for seen in behind_cloth(*own[0], donors[n % len(donors)])
            ],
            "ordinary frames": [seen for own in people.values() for seen in own],
        }
        for kind, faces in sets.items():
            colour = sum(mouth_hidden(*seen) for seen in faces)
            greys = ((cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2), face) for image, face in faces)
            grey = sum(mouth_hidden(*seen) for seen in greys)
            yield f"{half} half, {kind}: {colour} of {len(faces)} marked; {grey} in grey"
        flags = {name: [mouth_hidden(*seen) for seen in own] for name, own in people.items()}
        marked = [name for name, own in flags.items() if any(own)]
        clips = sum(map(mostly_hidden, flags.values()))
        yield f"{half} half, ordinary clips: {clips} of {len(flags)}; frames of {marked}"


def strangers(opera: dict[str, Seen], ordinary: dict[str, list[Seen]]) -> Iterator[str]:
    faces = {name: seen for name, seen in opera.items() if name[:3] != MONTAGE}
    embeddings = {name: np.asarray(FINDER.embed(*seen)) for name, seen in faces.items()}
    embeddings |= {name: np.asarray(FINDER.embed(*own[0])) for name, own in ordinary.items()}
    for kind, pairs in {
        "one photograph": [pair for pair in combinations(faces, 2) if pair[0][:3] == pair[1][:3]],
        "two photographs": [pair for pair in combinations(faces, 2) if pair[0][:3] != pair[1][:3]],
        "no make-up": list(combinations(ordinary, 2)),
    }.items():
        cosines = np.array([np.dot(embeddings[one], embeddings[other]) for one, other in pairs])
        shares = ", ".join(f"{np.mean(cosines >= level):.1%} reach {level}" for level in (0.45, 0.5, 0.7))
        yield f"{kind}: {len(pairs)} pairs, {shares}, highest {cosines.max():.2f}"


if __name__ == "__main__":
    found = opera_faces(), ordinary_faces()
    for lines in (outcomes(), false_faces(), mouths(*found), strangers(*found)):
        print(*lines, sep="\n", flush=True)
