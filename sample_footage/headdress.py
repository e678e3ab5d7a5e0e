"""Draws the headdress of each opera role."""

import numpy as np

from sample_footage.canvas import LEFT_RIGHT, Canvas, curve, oval, stroke, symmetric
from sample_footage.looks import GOLD, INK, RED, WHITE, Looks

KINGFISHER = np.array([36, 140, 206])
SILVER = np.array([226, 228, 236])


def paint_headdress(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    {"dan": _jewels, "sheng": _scholar_cap, "chou": _official_hat, "jing": _helmet}[looks.role](figure, looks, rng)


def _arc(wide: float, high: float, count: int | np.integer, reach: float = 1.35, y: float = -0.25) -> np.ndarray:
    """Returns points on an arc over the head, reaching `reach` radians to each side."""
    angle = np.linspace(-reach, reach, count)
    return np.column_stack([wide * np.sin(angle), y - high * np.cos(angle)])


def _rosette(figure: Canvas, centre: np.ndarray, radius: float, petal: np.ndarray, heart: np.ndarray) -> None:
    for offset in oval(0, 0, 0.62 * radius)[:-1:8]:
        figure.bead(centre + offset, 0.4 * radius, petal, gloss=0.5)
    figure.bead(centre, 0.36 * radius, heart)


def _pompom(figure: Canvas, centre: np.ndarray, radius: float, colour: np.ndarray, rng: np.random.Generator) -> None:
    figure.fill(stroke(curve(centre * 0.8, centre), 0.025), GOLD * 0.7)
    figure.bead(centre, radius, colour, gloss=0)
    for x, y in centre + oval(0, 0, radius)[::2] * rng.uniform(0.3, 1, (24, 1)):
        figure.fill(oval(x, y, 0.014), colour * rng.uniform(0.65, 1.15), 0.6)


def _jewels(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    """Draws the dan role's flat curls around the face, under rows of gems and silk flowers."""
    cheek = looks.cheek
    figure.fill_mirrored(
        stroke(curve((0.98, -0.6), (cheek, 0.2), (cheek - 0.08, 0.8), (looks.jaw, 1.25)), 0.25, 0.24, 0.17, 0), INK
    )
    for x, y in _arc(0.92, 0.74, 7, 1.2):
        figure.fill(oval(x, y, 0.19, 0.2), INK)
        figure.fill(stroke(oval(x, y, 0.13, 0.14)[2:22], 0, 0.02, 0), (92, 90, 104), 0.6, 0.008)
    for centre in _arc(1.36, 1.66, rng.integers(5, 8) * 2 + 1):
        figure.fill(stroke(curve(centre * 0.85, centre, centre * 1.14), 0.2, 0.27, 0), GOLD * 0.85)
        figure.fill(
            stroke(curve(centre * 0.85, centre, centre * 1.11), 0.14, 0.2, 0), KINGFISHER * 0.5 + looks.trim * 0.4
        )
        figure.bead(centre, 0.05, SILVER)
    for centre in _arc(1.2, 1.34, rng.integers(4, 6) * 2 + 1):
        _rosette(figure, centre, 0.17, SILVER, looks.silk)
    for centre in _arc(1.06, 1.08, 31):
        figure.bead(centre, 0.04, WHITE)
    for centre in _arc(0.92, 0.78, 7, 1.2):
        figure.bead(centre, 0.055, SILVER)
    _rosette(figure, np.array([0, -1.15]), 0.2, SILVER, RED)
    for side in LEFT_RIGHT:
        for y in np.arange(0.6, rng.uniform(1.5, 1.6), 0.09):
            figure.bead(side * [cheek + 0.2, y], 0.036, WHITE)
        for y, colour in ((-0.2, looks.silk), (0.14, np.array([240, 160, 184])), (0.46, looks.trim)):
            _rosette(figure, side * [cheek + 0.24, y], 0.2, colour, GOLD)


def _crown(figure: Canvas, looks: Looks, rng: np.random.Generator, height: float, colour: np.ndarray) -> np.ndarray:
    """Draws a brocade cap on a black headband, and returns the line of its brim."""
    wide = looks.cheek + 0.07
    brim = curve((-wide, -0.5), (-0.68, -0.93), (0, -1.08), (0.68, -0.93), (wide, -0.5))
    figure.fill(stroke(brim * [0.9, 1] + [0, 0.08], 0.14), INK, 0.4, 0.05)
    figure.fill_mirrored(stroke(curve((wide - 0.1, -0.65), (wide - 0.08, -0.2), (wide - 0.1, 0.25)), 0.2, 0.15, 0), INK)
    cap, pattern = figure.blank(), figure.blank()
    dome = curve(
        (wide, -0.5),
        (wide, -1.3),
        (0.7, height + 0.15),
        (0, height),
        (-0.7, height + 0.15),
        (-wide, -1.3),
        (-wide, -0.5),
    )
    cap.fill([*brim, *dome], colour)
    for x, y in _arc(0.85, 1.45, rng.integers(5, 8), 0.95):
        pattern.fill(stroke(oval(x, y, 0.1)[:40], 0.01, 0.035, 0.01), GOLD, 0.9)
        pattern.fill(oval(x, y, 0.03), WHITE)
    pattern.fill(stroke(dome, 0.1), GOLD, 0.8)
    cap.overlay(pattern, inside=cap)
    cap.shade(0.55 + 0.55 * cap.gaussian(0, -1.5, 0.85, 0.9) + 0.04 * cap.noise(rng, 0.6, 0.6))
    figure.overlay(cap)
    figure.fill(stroke(brim, 0.14), INK)
    figure.fill(stroke(brim - [0, 0.14], 0.1, 0.17, 0.1), GOLD * 0.75)
    for centre in brim[1::2] - [0, 0.14]:
        figure.bead(centre, 0.04, WHITE)
    return brim


def _scholar_cap(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    for x in np.linspace(0.2, 0.36, 9) + looks.cheek:
        figure.fill_mirrored(
            stroke(curve((looks.cheek + 0.24, -0.9), (x, -0.3), (x, 1.1)), 0.025), looks.trim * rng.uniform(0.6, 1.1)
        )
    figure.fill_mirrored(
        stroke(curve((0.9, -1.5), (1.35, -1.45), (1.46, -1.15), (looks.cheek + 0.24, -0.9)), 0.2, 0.14, 0.06),
        GOLD * 0.8,
    )
    _crown(figure, looks, rng, rng.uniform(-2.2, -2.0), looks.silk)
    _rosette(figure, np.array([0, -1.32]), 0.2, GOLD, np.array([96, 190, 150]))


def _official_hat(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    x, radius = rng.uniform([1.7, 0.24], [1.85, 0.32])
    figure.fill_mirrored(stroke(curve((0.9, -1.2), (x, -1.3)), 0.06), GOLD * 0.6)
    for scale, colour in ((1, GOLD * 0.8), (0.88, INK * 1.6), (0.55, GOLD * 0.8), (0.44, looks.silk * 0.8)):
        figure.fill_mirrored(oval(x, -1.3, radius * scale), colour)
    figure.fill(symmetric((0, -2.25), (0.6, -2.1), (0.7, -1.5), (0, -1.3)), INK * 1.5)
    _crown(figure, looks, rng, rng.uniform(-1.95, -1.85), INK * 1.6 + looks.silk * 0.12)
    figure.bead((0, -1.26), 0.12, looks.trim)


def _helmet(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    for centre in _arc(1.62, 1.9, rng.integers(4, 6) * 2 + 1):
        _pompom(figure, centre, 0.19, looks.silk, rng)
    figure.fill_mirrored(
        stroke(curve((1.15, -0.7), (looks.cheek + 0.24, 0.2), (looks.cheek + 0.2, 1.3)), 0.3, 0.36, 0.1), GOLD * 0.7
    )
    for side in LEFT_RIGHT:
        for y in (-0.25, 0.15, 0.55):
            _rosette(figure, side * [looks.cheek + 0.23, y], 0.16, looks.trim, WHITE)
    _crown(figure, looks, rng, -1.95, looks.trim * 0.8)
    for centre in _arc(1.22, 1.42, 12):
        figure.bead(centre, 0.075, SILVER)
    _pompom(figure, np.array([0, -1.6]), 0.26, RED, rng)
