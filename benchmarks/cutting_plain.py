"""The usual way to cut: PySceneDetect, then insightface on every fifth frame, with a process per core."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from insightface.app import FaceAnalysis
from scenedetect import AdaptiveDetector, detect

from operadata.common.threads import cores, limit_threads
from operadata.faces.devices import session_arguments


def cut(pack: Path, path: Path) -> None:
    shots = [start.frame_num for start, _ in detect(str(path), AdaptiveDetector())]
    app = FaceAnalysis(name=str(pack), allowed_modules=["detection", "recognition"], **session_arguments(None))
    app.prepare(-1, det_size=(640, 640))
    video, faces = cv2.VideoCapture(str(path)), []
    for index in count():
        if not video.grab():
            break
        if index % 5 == 0:
            faces += [[index, *face.bbox, *face.embedding] for face in app.get(video.retrieve()[1])]
    np.savez(path.with_suffix(".npz"), shots=shots, faces=faces)


if __name__ == "__main__":
    limit_threads(1)
    pack, folder = map(Path, sys.argv[1:])
    # A fork server's workers would not count towards this process's CPU time.
    with ProcessPoolExecutor(cores(), get_context("fork")) as pool:
        list(pool.map(partial(cut, pack), sorted(folder.glob("*.mp4"))))
