"""Measuring a crop, and deciding whether it is good enough to keep."""

from dataclasses import dataclass

import cv2
import numpy as np

from operadata.faces.geometry import Face
from operadata.settings import FaceSettings

TOO_SMALL = "face too small"


@dataclass(frozen=True)
class Quality:
    confidence: float
    face_size: float
    visible: float
    contrast: float
    sharpness: float

    @classmethod
    def of(cls, face: Face, crop: np.ndarray, frame_shape: tuple[int, ...]) -> "Quality":
        corners = face.box.reshape(2, 2)
        inside = corners.clip(0, frame_shape[1::-1])
        visible = np.prod(inside[1] - inside[0]) / np.prod(corners[1] - corners[0])
        quarter = len(crop) // 4
        grey = cv2.cvtColor(crop[quarter:-quarter, quarter:-quarter], cv2.COLOR_RGB2GRAY)
        sharpness = cv2.Laplacian(grey, cv2.CV_32F).var()
        return cls(face.confidence, face.size, float(visible), float(grey.std()), float(sharpness))

    def reject_reason(self, settings: FaceSettings) -> str | None:
        """Returns why the crop is not good enough to keep, or None if it is."""
        if self.face_size < settings.min_size:
            return TOO_SMALL
        if self.visible < settings.min_visible:
            return "face cut off"
        if self.contrast < settings.min_contrast:
            return "too dark or flat"
        if self.sharpness < settings.min_sharpness:
            return "too blurred"
        return None
