"""Draws the hair, both behind the head and over the forehead."""

import cv2
import numpy as np

from sample_footage.canvas import UNIT, Canvas, curve, symmetric
from sample_footage.looks import Looks


def paint_back_hair(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    if not looks.feminine:
        return
    wide, end = looks.cheek + rng.uniform(0.2, 0.32), 2.7 if looks.painted else rng.uniform(1.3, 2.7)
    hair = figure.blank()
    outline = symmetric((0, -1.6), (0.9, -1.25), (wide, 0), (wide + 0.04, end - 0.6), (wide - 0.2, end), (0, end - 0.1))
    hair.fill(outline, looks.hair, blur=0.02)
    hair.shade((1 + 0.2 * hair.noise(rng, 0.7, 16)) * (0.95 - 0.65 * hair.gaussian(0, 1.2, 1.0, 1.6)))
    figure.overlay(hair)


def paint_hair(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    parting = 0 if looks.painted else rng.uniform(-0.5, 0.5)
    brow, height = (-1.05, -1.68) if looks.painted else rng.uniform([-1.12, -1.85], [-0.85, -1.64])
    end, bulk = (0.75, 0.2) if looks.feminine else (0.15, rng.uniform(0.07, 0.15))
    hair, strands, shadow = figure.blank(), figure.blank(), figure.blank()
    for side in (-1, 1):
        cheek = side * looks.cheek
        temple = (cheek * 0.76, brow + (0.36 if looks.feminine else 0.14))
        inner = curve(
            (parting, brow), ((parting + temple[0]) / 2, brow + 0.07), temple, (cheek * 0.94, -0.25), (cheek, end)
        )
        outer = curve(
            (parting, height), (cheek * 0.6, height + 0.13), (cheek + side * bulk * 0.4, -1.05),
            (cheek + side * bulk, -0.35), (cheek + side * (bulk - 0.08), end),
        )  # fmt: skip
        outline = [*inner, *outer[::-1], (parting - side * 0.03, (brow + height) / 2)]
        shadow.fill(np.array(outline) * [0.97, 1] + [0, 0.05], (40, 20, 16), 0.45, 0.05)
        hair.fill(outline, looks.hair * 0.8, blur=0.016)
        _comb(strands, inner, outer, looks, rng)
    hair.overlay(strands)
    hair.shade(0.8 + 0.75 * hair.gaussian(0.5, -1.28, 0.45, 0.2) + 0.05 * hair.noise(rng, 0.6, 0.6))
    figure.overlay(shadow, inside=figure)
    figure.overlay(hair)


def _comb(strands: Canvas, inner: np.ndarray, outer: np.ndarray, looks: Looks, rng: np.random.Generator) -> None:
    """Draws single hairs that run between the hairline and the silhouette."""
    # OpenCV smooths lines on 8-bit pixels only.
    pixels = strands.pixels.astype(np.uint8)
    for _ in range(420):
        depth = rng.uniform(0, 1) + np.linspace(0, rng.normal(0, 0.09), len(inner))
        start = rng.integers(-6, len(inner) - 8)
        line = (inner + depth[:, None] * (outer - inner))[max(start, 0) : start + rng.integers(9, 20)]
        colour = np.minimum(looks.hair * rng.uniform(0.5, 1.55), 255)
        points = ((line * UNIT - strands.corner) * 16).astype(np.int32)
        cv2.polylines(pixels, [points], False, (*colour.tolist(), 255), 1, cv2.LINE_AA, 4)
    strands.pixels = pixels.astype(np.float32)
