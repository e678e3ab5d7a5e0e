"""Face detectors: insightface's SCRFD with ArcFace, and scikit-image's cascade."""

from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from operadata.common.errors import InputError
from operadata.faces.devices import require_gpu, session_arguments
from operadata.faces.geometry import Face, aligned_crop, square

REGION = 2.0
"""The side of the region searched around a known face, in face sizes."""
MIN_VOTES = 3
# With SCRFD, 150 real faces had keypoint scales of 0.8 or more, and faces lying on their side often under 0.5.
UPRIGHT_KEYPOINT_SCALE, MIN_KEYPOINT_SCALE = 0.75, 0.55
MAX_ROLL = 50
"""The tilt in degrees up to which the detector's keypoints are accurate."""
SURE_CONFIDENCE, CONFIDENCE_MARGIN = 0.75, 0.1


class Finder(ABC):
    min_confidence: float | None = None
    """The confidence below which detections are dropped. None if the detector gives none."""

    @abstractmethod
    def detect(self, image: np.ndarray, in_region: bool) -> list[Face]:
        """Returns the faces in an RGB image. With `in_region`, the wanted face is about half the image's height."""

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        """Returns the face's unit-length identity embedding, or None if there is no recognition model."""
        return None

    def near(self, image: np.ndarray, centre: np.ndarray, size: float, pixels: int, roll: float = 0) -> list[Face]:
        """Returns the faces in the region around `centre`, searched at a size of `pixels` square.

        `roll` is the expected tilt of the head. Detectors are trained on upright faces, and misplace the keypoints
        of others, so a doubtful detection is compared with those in the region's other three orientations.
        """
        return self._in_region(image, centre, size, pixels, roll)

    def _in_region(
        self, image: np.ndarray, centre: np.ndarray, size: float, pixels: int, roll: float = 0, min_size: float = 0
    ) -> list[Face]:
        """Does the work of `near`, but gives up after one look if no face is as large as `min_size`."""
        side = size * REGION
        region = square(image, centre, side, pixels)
        turns = round(roll / 90) if abs(roll) > MAX_ROLL else 0
        faces = self._detect_rotated(region, turns)
        if all(face.size * side / pixels < min_size for face in faces):
            return []
        if any(_is_doubtful(face, turns) for face in faces):
            retried = [face for extra in (1, 2, 3) for face in self._detect_rotated(region, turns + extra, True)]
            faces = [_best_detection(face, retried, turns) for face in faces]
        return [face.moved(side / pixels, centre - side / 2) for face in faces if can_be_aligned(face)]

    def _detect_rotated(self, region: np.ndarray, turns: int, only_upright: bool = False) -> list[Face]:
        """Detects faces after rotating the region by `turns` quarter turns, and maps them back."""
        faces = self.detect(np.ascontiguousarray(np.rot90(region, turns)), in_region=True)
        return [face.rotated_back(turns, len(region)) for face in faces if not only_upright or _is_upright(face, 0)]

    def scan(self, image: np.ndarray) -> list[Face]:
        """Returns the faces in a whole frame. It looks for ordinary faces, then one that fills it, then small ones."""
        extent = np.array(image.shape[1::-1])
        longer = int(extent.max())
        faces = self.detect_resized(image, min(max(longer // 2, 320), 640))
        large = self._in_region(image, extent / 2, longer, 192, min_size=0.4 * longer if faces else 0)
        # Part of a face that fills the frame can be mistaken for a smaller face.
        if not faces or any(face.size > max(0.8 * longer, 1.5 * max(f.size for f in faces)) for face in large):
            faces = large
        return faces or (self.detect_resized(image, 1280) if longer > 1920 else [])

    def detect_resized(self, image: np.ndarray, longer: int) -> list[Face]:
        """Detects faces after resizing the image so that its longer side is `longer` pixels."""
        scale = longer / max(image.shape[:2])
        size = tuple(max(1, round(side * scale)) for side in image.shape[1::-1])
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return [face.moved(1 / scale, np.zeros(2)) for face in self.detect(small, in_region=False)]


def can_be_aligned(face: Face) -> bool:
    """Returns False if the keypoints are too far from a face's layout to give a usable crop."""
    return face.keypoint_scale >= MIN_KEYPOINT_SCALE


def _is_upright(face: Face, turns: int) -> bool:
    """Returns whether the keypoints form an upright face once the picture is rotated by `turns` quarter turns."""
    tilt = (face.roll - 90 * turns + 180) % 360 - 180
    return abs(tilt) <= MAX_ROLL and face.keypoint_scale >= UPRIGHT_KEYPOINT_SCALE


def _is_doubtful(face: Face, turns: int) -> bool:
    return face.confidence < SURE_CONFIDENCE or not _is_upright(face, turns)


def _best_detection(face: Face, retried: list[Face], turns: int) -> Face:
    """Returns a clearly better detection of the same face from `retried`, or else `face`."""
    needed = face.confidence + (CONFIDENCE_MARGIN if _is_upright(face, turns) else -CONFIDENCE_MARGIN)
    same = [other for other in retried if np.linalg.norm(other.centre - face.centre) < face.size / 2]
    return max((other for other in same if other.confidence > needed), key=lambda f: f.confidence, default=face)


class InsightFace(Finder):
    def __init__(self, folder: Path, min_confidence: float, gpu: int | None = None) -> None:
        from insightface.app import FaceAnalysis

        try:
            models = FaceAnalysis(
                name=str(folder),
                allowed_modules=["detection", "recognition"],
                static_shape_sessions=False,
                **session_arguments(gpu),
            ).models
        except Exception as error:  # insightface asserts, and ONNX Runtime's errors share no narrower base.
            raise InputError(f"{folder}: insightface found no usable face detector there. {error}") from error
        if gpu is not None:
            for model in models.values():
                require_gpu(model.session, gpu)
        self._detector, self._recogniser = models["detection"], models.get("recognition")
        self.min_confidence = min_confidence

    def detect(self, image: np.ndarray, in_region: bool) -> list[Face]:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        boxes, keypoints = self._detector.detect(
            cv2.cvtColor(padded, cv2.COLOR_RGB2BGR), input_size=padded.shape[1::-1], det_thresh=self.min_confidence
        )
        if keypoints is None:
            raise InputError("The face detector gives no keypoints. Use an SCRFD model that has them (`bnkps`).")
        return [
            Face(box[:4].astype(float), points.astype(float), float(box[4]))
            for box, points in zip(boxes, keypoints, strict=True)
        ]

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        if self._recogniser is None:
            return None
        crop = aligned_crop(image, face, self._recogniser.input_size[0], margin=1.0)
        embedding = self._recogniser.get_feat(cv2.cvtColor(crop, cv2.COLOR_RGB2BGR))[0]
        return embedding / np.linalg.norm(embedding)


class Cascade(Finder):
    """Detects upright frontal faces, without keypoints or embeddings. It needs no download."""

    def __init__(self) -> None:
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade as Classifier

        self._classifier = Classifier(lbp_frontal_face_cascade_filename())

    def detect(self, image: np.ndarray, in_region: bool) -> list[Face]:
        side = min(image.shape[:2])
        step, smallest, largest = (1.1, side // 3, side * 2 // 3) if in_region else (1.2, max(24, side // 10), side)
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        # scikit-image's own merging averages a face with the smaller hits inside it, so we ask for every hit.
        hits = self._classifier.detect_multi_scale(
            grey,
            step,
            1,
            (smallest, smallest),
            (largest, largest),
            min_neighbor_number=1,
            intersection_score_threshold=2,
        )
        # Measured against SCRFD on real faces: the cascade's square is wider than the face, and sits a little low.
        squares = [(hit["c"] + hit["width"] * 0.49, hit["r"] + hit["height"] * 0.46, hit["width"]) for hit in hits]
        return [Face.from_centre(x, y, width * 0.7) for x, y, width in _merge_hits(np.reshape(squares, (-1, 3)))]


def _merge_hits(squares: np.ndarray) -> list[np.ndarray]:
    """Averages each cluster of similar (x, y, width) squares, and drops clusters that overlap a stronger one."""
    x, y, width = squares.T
    distances = np.hypot(x - x[:, None], y - y[:, None]) / np.maximum(width, width[:, None])
    similar = (distances < 0.2) & (np.abs(np.log(width / width[:, None])) < 0.3)
    votes = similar.sum(axis=1)
    free, merged = votes >= MIN_VOTES, []
    while free.any():
        best = np.argmax(votes * width * free)
        merged.append(squares[similar[best]].mean(axis=0))
        free &= distances[best] > 0.6
    return merged


@cache
def load_finder(detector: str, models: Path | None, min_confidence: float, gpu: int | None = None) -> Finder | None:
    """Returns the finder that `faces.detector` names, or None for `given`. It is loaded once per process."""
    if detector == "insightface":
        assert models is not None
        return InsightFace(models, min_confidence, gpu)
    return Cascade() if detector == "cascade" else None
