"""Small footage and short calls for the forging tests."""

from dataclasses import replace

import numpy as np

from operadata.clips import REAL, Clip
from operadata.faces.config import Faces
from operadata.faces.keypoint_files import write_keypoints
from operadata.forgers.dataset import forge_dataset
from operadata.forgers.job import Forging
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import with_hashes
from operadata.media.footage import open_footage
from operadata.media.sound import read_sound
from operadata.media.writer import FPS, write_video
from operadata.settings import FaceSettings, ForgeSettings

BUILT_INS = ("mouth-redraw", "portrait-puppet")
FRAMES, TRIMMED = 35, 5
KEPT = FRAMES - 2 * TRIMMED


def film(root, name, images, sound=None, keypoints=None, **fields):
    write_video(root / f"{name}.mp4", images, sound, crf=18)
    if keypoints is not None:
        write_keypoints(root / f"{name}.csv", keypoints)
    clip = Clip(name, f"{name}.mp4", REAL, identity=name, keypoints="" if keypoints is None else f"{name}.csv")
    return replace(clip, **fields)


def job_for(base, forgers=BUILT_INS, detector="given", models=None, generators=None, **settings):
    faces = Faces(FaceSettings(detector=detector), models)
    generators = generators or {}
    return Forging(faces, ForgeSettings(**settings), forgers, generators, base, "1", dict.fromkeys(generators, "1"))


def forge(clips, root, work, job, exclusions=None):
    """Builds the clips in `work/out`, and returns them by `clip_id`."""
    hashed = with_hashes(clips, root, work / "memo.json")
    listed = forge_dataset(hashed, root, work / "out", work / "cache", job, exclusions or Exclusions())
    return {clip.clip_id: clip for clip in listed}


def pictures(path):
    footage, _ = open_footage(path)
    return np.array([image for _, image in footage.frames(range(len(footage.times)))], np.float32)


def heard(path):
    footage, _ = open_footage(path)
    sound = read_sound(footage, [(0, len(footage.times) / FPS)])
    return None if sound is None else np.nan_to_num(sound.spans[0])


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
