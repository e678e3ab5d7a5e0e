"""Drawing primitives that work in face units: the eyes lie at (-0.5, 0) and (0.5, 0), and y points down."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

UNIT = 64
"""Canvas pixels per face unit."""
LEFT_RIGHT = (np.array([-1, 1]), np.array([1, 1]))
"""Multiplying right-side points by these gives the left and the right side."""


class Canvas:
    """An image of premultiplied RGBA in [0, 255], covering a rectangle of face units."""

    def __init__(self, left: float, top: float, right: float, bottom: float) -> None:
        self.corner = np.round(np.array([left, top]) * UNIT).astype(int)
        width, height = np.round(np.array([right, bottom]) * UNIT).astype(int) - self.corner + 1
        self.pixels = np.zeros((height, width, 4), np.float32)
        self.x = ((np.arange(width) + self.corner[0]) / UNIT).astype(np.float32)[None]
        self.y = ((np.arange(height) + self.corner[1]) / UNIT).astype(np.float32)[:, None]

    def blank(self) -> Canvas:
        return Canvas(self.x[0, 0], self.y[0, 0], self.x[0, -1], self.y[-1, 0])

    def window(self, part: Canvas) -> tuple[slice, slice]:
        """Returns the slices of this canvas's pixels that a smaller canvas covers."""
        left, top = part.corner - self.corner
        return np.s_[top : top + part.pixels.shape[0], left : left + part.pixels.shape[1]]

    def fill(self, outline: ArrayLike, colour: ArrayLike, opacity: float = 1, blur: float = 0) -> None:
        points = np.asarray(outline) * UNIT - self.corner
        margin = 2 + 3 * blur * UNIT
        left, top = np.maximum(points.min(axis=0) - margin, 0).astype(int)
        right, bottom = np.minimum(points.max(axis=0) + margin + 1, self.pixels.shape[1::-1]).astype(int)
        if right <= left or bottom <= top:
            return
        # OpenCV's own anti-aliasing thickens thin shapes, so sample finely and average.
        fine = np.zeros(((bottom - top) * 4, (right - left) * 4), np.uint8)
        cv2.fillPoly(fine, [((points - [left, top]) * 4 + 2).astype(np.int32)], 255)
        alpha: np.ndarray = cv2.resize(fine, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        alpha = alpha * np.float32(opacity / 255)
        if blur:
            alpha = cv2.GaussianBlur(alpha, (0, 0), blur * UNIT)
        _mix(self.pixels[top:bottom, left:right], alpha, colour)

    def fill_mirrored(self, outline: ArrayLike, colour: ArrayLike, opacity: float = 1, blur: float = 0) -> None:
        """Fills a shape and its mirror image."""
        for side in LEFT_RIGHT:
            self.fill(np.asarray(outline) * side, colour, opacity, blur)

    def blend(self, alpha: np.ndarray, colour: ArrayLike) -> None:
        """Blends a colour over the whole canvas, with the opacity `alpha` at each pixel."""
        _mix(self.pixels, np.broadcast_to(alpha, self.pixels.shape[:2]).astype(np.float32), colour)

    def bead(self, centre: ArrayLike, radius: float, colour: ArrayLike, gloss: float = 0.8) -> None:
        """Draws a lit sphere and its shadow."""
        (x, y), tone = np.asarray(centre), np.asarray(colour)
        self.fill(oval(x, y + 0.25 * radius, 1.1 * radius), (8, 5, 8), 0.5, 0.2 * radius)
        self.fill(oval(x, y, radius), tone * 0.62)
        self.fill(oval(x - 0.1 * radius, y - 0.15 * radius, 0.72 * radius), tone, 1, 0.18 * radius)
        self.fill(oval(x - 0.3 * radius, y - 0.38 * radius, 0.24 * radius), (255, 255, 250), gloss, 0.12 * radius)

    def gaussian(self, x: float, y: float, wide: float, high: float) -> np.ndarray:
        """Returns a Gaussian spot with a peak of 1, mirrored to both sides."""
        return np.exp(-(((np.abs(self.x) - x) / wide) ** 2)) * np.exp(-(((self.y - y) / high) ** 2))

    def shade(self, gain: np.ndarray) -> None:
        self.pixels[..., :3] *= gain if gain.ndim == 3 else gain[..., None]

    def overlay(self, layer: Canvas, inside: Canvas | None = None) -> None:
        """Draws a canvas of the same size on top, clipped to the shape painted on `inside`."""
        pixels = layer.pixels if inside is None else layer.pixels * (inside.pixels[..., 3:] / 255)
        self.pixels = pixels + self.pixels * (1 - pixels[..., 3:] / 255)

    def noise(self, rng: np.random.Generator, wide: float, high: float) -> np.ndarray:
        """Returns noise of unit variance, blurred by `wide` and `high` pixels."""
        noise = cv2.GaussianBlur(rng.standard_normal(self.pixels.shape[:2], np.float32), (0, 0), wide, sigmaY=high)
        return noise / noise.std()


def _mix(pixels: np.ndarray, alpha: np.ndarray, colour: ArrayLike) -> None:
    pixels += (np.append(colour, 255).astype(np.float32) - pixels) * alpha[..., None]


def oval(x: float, y: float, wide: float, high: float | None = None) -> np.ndarray:
    return _circle() * [wide, wide if high is None else high] + [x, y]


def curve(*points: ArrayLike) -> np.ndarray:
    """Returns a smooth line through the points."""
    return _spline(len(points), closed=False) @ np.array(points)


def loop(*points: ArrayLike) -> np.ndarray:
    """Returns a smooth closed outline through the points."""
    return _spline(len(points), closed=True) @ np.array(points)


def symmetric(*points: ArrayLike) -> np.ndarray:
    """Returns a closed outline from its right half, which starts and ends on the middle line."""
    return loop(*points, *(np.array(points[-2:0:-1]) * [-1, 1]))


def stroke(line: np.ndarray, *widths: float) -> np.ndarray:
    """Returns the outline of a brush stroke whose width is interpolated through `widths`."""
    width = np.interp(np.linspace(0, len(widths) - 1, len(line)), np.arange(len(widths)), widths)
    along = np.gradient(line, axis=0)
    across = along[:, ::-1] * [1, -1] * (width / 2 / (np.hypot(*along.T) + 1e-9))[:, None]
    return np.concatenate([line + across, (line - across)[::-1]])


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """Returns a smoothstep that rises from 0 at `start` to 1 at `end`."""
    part = np.clip((value - start) / (end - start), 0, 1)
    return part * part * (3 - 2 * part)


@cache
def _circle() -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, 48)
    return np.column_stack([np.cos(angle), np.sin(angle)])


@cache
def _spline(count: int, closed: bool) -> np.ndarray:
    """Returns the matrix that turns `count` control points into points on their cubic spline."""
    knots = np.eye(count)[np.arange(count + closed) % count]
    spline = CubicSpline(np.arange(len(knots)), knots, bc_type="periodic" if closed else "natural")
    return spline(np.linspace(0, len(knots) - 1, 8 * len(knots)))
