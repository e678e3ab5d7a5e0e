"""The usual way: decord, detection at 640 px in every frame, PNG files, a pass per modality, and a process per core."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from operadata.common.threads import cores, limit_threads
from operadata.faces.geometry import Face, aligned_crop
from operadata.media.timeline import Passage, spread


@cache
def _detector(pack: Path) -> Any:
    from insightface.app import FaceAnalysis
    from onnxruntime import SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = 1
    app = FaceAnalysis(
        name=str(pack), allowed_modules=["detection"], providers=["CPUExecutionProvider"], sess_options=options
    )
    app.prepare(-1, det_size=(640, 640))
    return app


def _largest(pack: Path, image: np.ndarray) -> Face:
    face = max(_detector(pack).get(image[..., ::-1]), key=lambda face: face.bbox[2] - face.bbox[0])
    return Face(face.bbox, face.kps)


def _reader(path: Path) -> Any:
    import decord  # Late, since a process that has loaded it crashes on importing torch.

    return decord.VideoReader(str(path), num_threads=1)


def crops(pack: Path, out: Path, path: Path) -> None:
    reader, points = _reader(path), []
    indices = spread(Passage.of(np.arange(len(reader)) / reader.get_avg_fps()).trimmed().indices, 32)
    for index, image in zip(indices, reader.get_batch(indices).asnumpy(), strict=True):
        face = _largest(pack, image)
        cv2.imwrite(str(out / f"{path.stem}-{index}.png"), aligned_crop(image, face)[..., ::-1])
        points.append(face.keypoints)
    np.save(out / f"{path.stem}-keypoints.npy", points)


def audio(pack: Path, out: Path, path: Path) -> None:
    from operadata.extraction.audio import log_mel

    with av.open(str(path)) as container:
        resampler = av.AudioResampler("flt", "mono", 16_000)
        frames = [part for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    np.save(
        out / f"{path.stem}-mel.npy", [log_mel(samples[at : at + 32_000])[0] for at in range(0, len(samples), 32_000)]
    )


def motion(pack: Path, out: Path, path: Path) -> None:
    from operadata.extraction.motion import Sighting, measure

    reader = _reader(path)
    seen = [Sighting.of(image := frame.asnumpy(), _largest(pack, image)) for frame in reader]
    windows = [measure(seen[at : at + 50]) for at in range(0, len(seen), 50)]
    np.save(out / f"{path.stem}-motion.npy", [window.features for window in windows if window])


if __name__ == "__main__":
    pack, folder, out = map(Path, sys.argv[1:4])
    out.mkdir()
    for name in sys.argv[4:]:
        with ProcessPoolExecutor(cores(), initializer=limit_threads, initargs=(1,)) as pool:
            list(pool.map(partial(globals()[name], pack, out), sorted(folder.glob("*.mp4"))))
