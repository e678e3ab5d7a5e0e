"""Draws the face's colours: brows and complexion, or an opera role's make-up."""

import numpy as np

from sample_footage.canvas import Canvas, curve, loop, oval, ramp, stroke, symmetric
from sample_footage.looks import GOLD, INK, RED, WHITE, Looks

JING_BASE_COLOURS = np.array([[186, 34, 36], [48, 92, 172], [222, 176, 62], [52, 134, 96], [128, 58, 120]])


def make_up(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    {"plain": _plain, "dan": _dan, "sheng": _sheng, "chou": _chou, "jing": _jing}[looks.role](face, looks, rng)


def _plain(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    face.blend(face.gaussian(0.6, 0.55, 0.34, 0.3) * rng.uniform(0.2, 0.5), looks.skin * [0.98, 0.74, 0.76])
    if not looks.feminine:
        jaw = ramp(face.y - 0.35 * face.gaussian(0.55, 0.8, 0.25, 0.4), 0.7, 1.0)
        face.blend(jaw * rng.uniform(0.05, 0.28) * (1 + 0.3 * face.noise(rng, 0.5, 0.6)), (58, 52, 54))
    y, weight = looks.brow_y, rng.uniform(0.06, 0.09) + 0.035 * (not looks.feminine)
    brow = curve((0.2, y + 0.04), (0.42, y - 0.01), (0.66, y - rng.uniform(0.01, 0.06)), (0.86, y + 0.07))
    face.fill_mirrored(stroke(brow, weight * 0.8, weight, weight * 0.8, 0.01), looks.hair * 0.7, 0.75, 0.018)
    for root in brow[:-4] + rng.normal(0, weight / 4, (len(brow) - 4, 2)):
        face.fill_mirrored(stroke(np.array([root, root + np.array([0.07, -0.025])]), 0.008, 0), looks.hair * 0.5, 0.4)
    for x, y in rng.uniform([-0.9, -0.7], [0.9, 1.4], (rng.integers(2, 14), 2)):
        face.fill(oval(x, y, rng.uniform(0.006, 0.016)), looks.skin * 0.55, rng.uniform(0.2, 0.6), 0.008)


def _rouge(face: Canvas, rng: np.random.Generator, powder: float, colour: np.ndarray) -> None:
    """Draws powder, then rouge that is strongest around the eyes and leaves out the nose."""
    face.blend(np.array(powder), (248, 230, 222))
    flush = face.gaussian(0.55, 0.0, 0.5, 0.3) * 0.62 + face.gaussian(0.66, 0.4, 0.42, rng.uniform(0.42, 0.6)) * 0.55
    nose = ramp(np.abs(face.x) - 0.16 * ramp(face.y, 0.2, 0.7), 0.04, 0.26)
    face.blend(np.minimum(flush * rng.uniform(0.85, 1.1), 0.9) * nose * ramp(face.y, -0.48, -0.24), colour)


def _lifted_eyes(face: Canvas, looks: Looks, lift: float, brow: float) -> None:
    face.fill_mirrored(
        loop((0.24, 0.04), (0.4, -0.12), (0.68, -0.14), (0.93, -lift), (0.7, 0.06), (0.46, 0.1)), INK, 0.95, 0.008
    )
    y = looks.brow_y
    line = curve((0.19, y + 0.04), (0.45, y - 0.05), (0.72, y - 0.6 * lift), (0.96, y - 0.9 * lift))
    face.fill_mirrored(stroke(line, 0.4 * brow, brow, 0.8 * brow, 0.005), INK, 0.95, 0.008)


def _dan(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    _rouge(face, rng, 0.88, np.array([226, 62, 98]) + rng.uniform(-14, 14, 3))
    _lifted_eyes(face, looks, rng.uniform(0.15, 0.21), rng.uniform(0.05, 0.07))


def _sheng(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    _rouge(face, rng, 0.45, np.array([216, 84, 72]) + rng.uniform(-12, 12, 3))
    top, wide = rng.uniform([-0.95, 0.09], [-0.7, 0.16])
    face.fill(symmetric((0, top), (wide * 0.6, top + 0.25), (wide, -0.4), (0, -0.3)), (214, 58, 54), 0.75, 0.035)
    _lifted_eyes(face, looks, rng.uniform(0.17, 0.24), rng.uniform(0.09, 0.125))


def _chou(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    face.blend(face.gaussian(0.66, 0.56, 0.3, 0.3) * rng.uniform(0.5, 0.75), (220, 78, 76))
    wide, top = rng.uniform([0.46, -0.32], [0.62, -0.22])
    patches = (
        symmetric((0, top), (wide * 0.85, top), (wide, 0.05), (wide * 0.8, 0.42), (0, 0.47)),
        symmetric((0, top + 0.1), (wide * 0.7, top), (wide * 1.1, 0.08), (0.3, 0.36), (0, 0.58)),
        symmetric((0, top - 0.25), (0.2, top), (wide, 0.08), (0.26, 0.38), (0, 0.6)),
    )
    patch = patches[looks.role_index % len(patches)]
    face.fill(patch, (206, 70, 66), 0.7, 0.05)
    face.fill(patch, WHITE, 0.96, 0.008)
    y = looks.brow_y
    face.fill_mirrored(
        stroke(curve((0.22, y - 0.1), (0.46, y - 0.11), (0.78, y + 0.08)), 0.05, 0.13, 0.02), INK, 0.92, 0.01
    )
    face.fill_mirrored(loop((0.25, 0.02), (0.48, -0.12), (0.8, 0.06), (0.5, 0.1)), INK, 0.85, 0.012)
    for y in (-0.1, -0.02):
        face.fill(stroke(curve((-0.09, y), (0, y - 0.03), (0.09, y)), 0, 0.02, 0), INK, 0.7)
    y = looks.mouth_y - 0.24
    face.fill_mirrored(
        stroke(curve((0.06, y), (0.26, y + 0.01), (0.5, y + rng.uniform(-0.1, 0.1))), 0.04, 0.06, 0), INK, 0.9
    )


def _jing(face: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    """Draws the three-tile pattern: a coloured forehead and cheeks, divided by black brows and eye sockets."""
    ground = JING_BASE_COLOURS[looks.role_index % len(JING_BASE_COLOURS)] * rng.uniform(0.9, 1.1, 3)
    sweep, droop, flame = rng.uniform([-0.82, 0.2, 0.1], [-0.62, 0.34, 0.2])
    face.blend(np.array(0.97), ground)
    band = loop((0.1, -0.2), (0.3, -0.62), (0.95, sweep - 0.2), (1.15, -0.2), (0.8, droop + 0.08), (0.22, 0.2))
    face.fill_mirrored(band, WHITE, 0.97, 0.006)
    face.fill_mirrored(
        stroke(curve((0.17, -0.26), (0.42, -0.43), (0.7, -0.52), (1.0, sweep)), 0.03, 0.2, 0.24, 0.06), INK
    )
    face.fill_mirrored(
        loop((0.2, 0.0), (0.45, -0.16), (0.8, -0.2), (1.06, -0.34), (0.88, 0.06), (0.66, droop), (0.4, 0.15)), INK
    )
    face.fill_mirrored(stroke(curve((0.4, -0.44), (0.66, -0.51), (0.9, sweep + 0.08)), 0, 0.035, 0), WHITE, 0.9)
    y = looks.mouth_y
    muzzle = symmetric((0, y - 0.3), (0.36, y - 0.3), (0.62, y + 0.05), (0.42, y + 0.46), (0, y + 0.55))
    face.fill(muzzle, WHITE, 0.95, 0.008)
    fold = curve((0.25, looks.nose_y - 0.06), (0.5, y - 0.3), (0.68, y), (0.58, y + 0.36))
    face.fill_mirrored(stroke(fold, 0.02, 0.1, 0.08, 0), INK)
    angle = np.linspace(0, rng.uniform(6, 9), 40)
    swirl = np.column_stack([np.cos(angle), np.sin(angle)]) * (0.15 - 0.013 * angle)[:, None]
    face.fill_mirrored(stroke(swirl + np.array([0.8, 0.64]), 0, 0.04, 0.02), WHITE, 0.9)
    emblem = symmetric((0, -0.62), (0.4 * flame, -0.4), (flame, -0.18), (0, 0)) + np.array([0, -0.46])
    face.fill(emblem, INK)
    face.fill(
        (emblem - [0, -0.69]) * 0.68 + [0, -0.69], GOLD if looks.role_index % len(JING_BASE_COLOURS) != 2 else RED
    )
