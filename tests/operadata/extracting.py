"""Helpers that run extraction on a test's footage."""

from pathlib import Path

import cv2
import numpy as np

from operadata.clips import REAL, Clip
from operadata.extraction.clip import extract_clip
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.layouts import read_layout
from operadata.layouts.inventory import with_hashes
from operadata.settings import FaceSettings, Sampling


def job(*samplings, detector="cascade", models=None, count=8, windows=False, **settings):
    faces = Faces(FaceSettings(detector="insightface" if models else detector, **settings), models)
    return Extraction(faces, samplings or (Sampling(count=count, windows=windows),), "test")


def extract(path, work=None, **fields):
    return extract_clip(Clip(path.name, path.name, REAL, **fields), path.parent, work or job())


def listed(root, layout="folders"):
    return with_hashes(read_layout(layout, root).clips, root, root.with_suffix(".json"))


def build(root, out, work=None, layout="folders", clips=None, **options):
    """Extracts a dataset into `out`, with a cache beside it."""
    cache = out.with_name(f"{out.name}-cache")
    return extract_dataset(clips or listed(root, layout), root, out, cache, work or job(), **options)


def column(rows, name):
    return [row[name] for row in rows]


def centres(crops):
    return np.reshape(column(crops, "box"), (-1, 2, 2)).mean(axis=1)


def contents(folder: Path):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def covered(image, keypoints, colour=(20, 18, 18)):
    """Returns the image with an oval from below the nose down over the chin, like a stage beard."""
    top, radius = (keypoints[2] + keypoints[3:].mean(axis=0)) / 2, np.linalg.norm(keypoints[1] - keypoints[0])
    centre = int(top[0]), int(top[1] + radius)
    return cv2.ellipse(image.copy(), centre, (int(radius * 1.2), int(radius)), 0, 0, 360, colour, -1)
