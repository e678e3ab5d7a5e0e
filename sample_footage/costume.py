"""Draws the shoulders: an embroidered robe with crossed collars, or an everyday top."""

import numpy as np

from sample_footage.canvas import LEFT_RIGHT, Canvas, curve, oval, stroke
from sample_footage.looks import GOLD, WHITE, Looks


def paint_costume(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    neck, y = looks.jaw * 0.76 + 0.04, looks.chin + (0.0 if looks.painted else 0.25)
    neckline = curve(
        (-neck, y), (-neck * 0.7, y + 0.36), (0, y + rng.uniform(0.5, 0.62)), (neck * 0.7, y + 0.36), (neck, y)
    )
    shoulder = curve((neck, y), (1.2, y + 0.28), (2.1, y + 0.58), (2.6, y + 1.5))
    cloth = figure.blank()
    colour = looks.silk if looks.painted else looks.silk * 0.4 + rng.uniform(15, 110)
    cloth.fill([*neckline, *shoulder, (2.6, 4), (-2.6, 4), *shoulder[::-1] * [-1, 1]], colour)
    if looks.painted:
        cloth.overlay(_embroidery(figure.blank(), looks, rng), inside=cloth)
        for side in LEFT_RIGHT:
            collar = curve((neck + 0.03, y - 0.12), (neck * 0.7, y + 0.3), (0, y + 0.64), (-0.6, y + 1.1)) * side
            for out, width, tone in ((0.2, 0.36, GOLD), (0.2, 0.28, looks.trim), (0, 0.2, WHITE)):
                band = stroke(collar + side * [0.7 * out, out], 0.5 * width, width, width)
                cloth.fill(band, (0, 0, 0), 0.25, 0.03)
                cloth.fill(band, tone)
    else:
        cloth.fill(stroke(neckline, 0.08, 0.13, 0.08), colour * 0.72)
    folds = 0.06 * cloth.noise(rng, 6, 20) + 0.03 * cloth.noise(rng, 0.5, 0.5)
    cloth.shade(0.95 + folds - 0.35 * cloth.gaussian(0, y, 0.9, 0.45) - 0.3 * cloth.gaussian(2.6, 3, 0.8, 2))
    figure.overlay(cloth)


def _embroidery(thread: Canvas, looks: Looks, rng: np.random.Generator) -> Canvas:
    for column, x in enumerate(np.arange(0.9, 2.6, 0.42)):
        for y in np.arange(2.2 + 0.22 * (column % 2), 3.3, 0.44):
            thread.fill_mirrored(stroke(oval(x, y, 0.18)[rng.integers(10) : 40], 0, 0.028, 0), GOLD)
            for petal in oval(x, y, 0.07)[:-1:10]:
                thread.fill_mirrored(oval(petal[0], petal[1], 0.04), WHITE * 0.6 + looks.trim * 0.4)
    return thread
