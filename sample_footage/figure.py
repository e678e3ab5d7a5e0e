"""The performer facing the camera: painted once, with eyes and mouth added per frame."""

import numpy as np

from sample_footage.canvas import Canvas
from sample_footage.costume import paint_costume
from sample_footage.features import mouth_width, paint_eyes, paint_mouth
from sample_footage.hair import paint_back_hair, paint_hair
from sample_footage.head import paint_head, paint_neck
from sample_footage.headdress import paint_headdress
from sample_footage.looks import Looks


class Figure:
    def __init__(self, looks: Looks, rng: np.random.Generator) -> None:
        self.looks = looks
        self.canvas = canvas = Canvas(-2.8, -2.7, 2.8, 3.2)
        for paint in (paint_back_hair, paint_neck, paint_costume, paint_head):
            paint(canvas, looks, rng)
        if looks.feminine or not looks.painted:
            paint_hair(canvas, looks, rng)
        if looks.painted:
            paint_headdress(canvas, looks, rng)
        tint = rng.uniform(0.92, 1.08) * (1 + rng.uniform(-0.04, 0.05) * np.array([1, 0, -1]))
        self._light = np.ones_like(canvas.pixels)
        self._light[..., :3] = (1 + 0.06 * looks.light * canvas.x - 0.02 * canvas.y)[..., None] * tint
        self._still = _to_bytes(canvas.pixels * self._light)
        self._eyes: dict[tuple[float, float], tuple[tuple[slice, slice], np.ndarray]] = {}

    def image(self, opening: float, spread: float, closed: float, gaze: float) -> np.ndarray:
        """Returns the figure with the given mouth and eyes, as premultiplied 8-bit RGBA."""
        # The eyes have few states, so each is painted once.
        state = (round(closed * 4) / 4, round(gaze * 2) / 2)
        if state not in self._eyes:
            self._eyes[state] = self._patch(paint_eyes(self.looks, *state))
        image = self._still.copy()
        for window, pixels in (self._eyes[state], self._patch(paint_mouth(self.looks, opening, spread))):
            image[window] = pixels
        return image

    def keypoints(self, opening: float, spread: float) -> np.ndarray:
        x, y = mouth_width(self.looks, opening, spread), self.looks.mouth_y
        return np.array([[-0.5, 0], [0.5, 0], [0, self.looks.nose_y], [-x, y], [x, y]])

    def _patch(self, part: Canvas) -> tuple[tuple[slice, slice], np.ndarray]:
        window = self.canvas.window(part)
        pixels = part.pixels + self.canvas.pixels[window] * (1 - part.pixels[..., 3:] / 255)
        return window, _to_bytes(pixels * self._light[window])


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.clip(pixels + 0.5, 0, 255).astype(np.uint8)
