"""Draws the eyes and the mouth, each on a small transparent canvas, because they change from frame to frame."""

import numpy as np

from sample_footage.canvas import LEFT_RIGHT, Canvas, curve, oval, ramp, stroke
from sample_footage.looks import INK, Looks

ALONG = np.linspace(-1, 1, 33)


def paint_eyes(looks: Looks, closed: float, gaze: float) -> Canvas:
    """Draws both eyes. `closed` runs from 0 to 1, and `gaze` from -1 (left) to 1."""
    eyes = Canvas(-0.9, -0.25, 0.9, 0.2)
    opening, balls = eyes.blank(), eyes.blank()
    x, level, arch = 0.5 + ALONG * looks.eye_width, 0.01 - looks.eye_slant * ALONG, 1 - ALONG**2
    lower = np.column_stack([x, level + 0.62 * looks.eye_height * arch * (1 + 0.2 * ALONG)])
    raised = np.column_stack([x, level - 1.1 * looks.eye_height * arch * (1 - 0.25 * ALONG)])
    upper = raised + closed * (lower - raised)

    painted_lids = {"dan": np.array([214, 96, 116]), "sheng": np.array([200, 104, 92]), "jing": INK * 2}
    lid = painted_lids.get(looks.role, looks.skin * 0.7)
    eyes.fill_mirrored([*raised, *lower[::-1]], lid, 1, 0.01)
    eyes.fill_mirrored(stroke(raised - [0, 0.05], 0, 0.016, 0), (50, 26, 24), 0.4, 0.01)
    if closed < 1:
        opening.fill_mirrored([*upper, *lower[::-1]], INK)
        balls.blend(np.array(1), (176, 140, 132))
        balls.blend(balls.gaussian(0.5, 0.02, 0.2, 0.2), (232, 226, 220))
        for side in LEFT_RIGHT:
            centre = 0.5 * side[0] + 0.04 * gaze
            balls.fill(oval(centre, -0.012, 0.096), looks.iris * 0.45)
            balls.fill(oval(centre, 0.0, 0.072), looks.iris, 1, 0.01)
            balls.fill(oval(centre, -0.012, 0.04), (8, 6, 8))
            balls.fill(oval(centre + 0.03 * looks.light, -0.035, 0.015), (255, 255, 255), 0.9)
        balls.fill_mirrored(stroke(upper, 0.06), (30, 16, 14), 0.45, 0.015)
        eyes.overlay(balls, inside=opening)
    lashes = 0.03 if looks.feminine or looks.painted else 0.02
    eyes.fill_mirrored(stroke(lower, 0.004, 0.01), (70, 36, 32), 0.5, 0.006)
    eyes.fill_mirrored(stroke(upper - [0, 0.006], 0.004, lashes, lashes, 0.012), INK, 0.92, 0.006)
    return eyes


def mouth_width(looks: Looks, opening: float, spread: float) -> float:
    """Returns the distance from the middle of the mouth to a corner."""
    return looks.mouth_width * (1 + 0.13 * spread - 0.05 * opening)


def paint_mouth(looks: Looks, opening: float, spread: float) -> Canvas:
    y, wide, lip = looks.mouth_y, mouth_width(looks, opening, spread), looks.lip * (1 - 0.12 * spread)
    mouth = Canvas(-0.58, y - 0.27, 0.58, y + 0.45)
    along = np.minimum(np.abs(mouth.x) / wide, 1)
    arch = 1 - along**2
    gap = 0.25 * opening * np.maximum(1 - (along / 0.94) ** 2, 0) ** 0.7
    seam = y + 0.012 * arch
    top, bottom = seam - 0.3 * gap, seam + 0.7 * gap
    crest = top - 0.8 * lip * arch * (1 - 0.26 * np.exp(-((along / 0.16) ** 2)))
    base = bottom + 1.15 * lip * arch**0.8

    def between(above: np.ndarray, below: np.ndarray, soft: float = 0.012) -> np.ndarray:
        return np.maximum(ramp(mouth.y - above, -soft, soft) - ramp(mouth.y - below, -soft, soft), 0)

    soft = 0.013 if looks.painted else 0.024
    mouth.blend(0.22 * between(bottom, base + 0.045 * arch, 0.04), (60, 28, 26))
    mouth.blend(between(crest, base, soft), looks.lips * 0.82)
    mouth.blend(between(bottom + 0.02 * arch, base - 0.02 * arch, 0.025), looks.lips)
    mouth.blend(0.28 * mouth.gaussian(0.04, y + 0.175 * opening + 0.55 * lip, 0.14, 0.022), (255, 232, 226))
    mouth.shade(1 + 0.035 * np.sin(75 * mouth.x / wide + 2 * np.sin(17 * mouth.x)))
    mouth.blend(0.85 * between(top - 0.011 * arch**0.3, bottom + 0.011 * arch**0.3, 0.016), looks.lips * 0.28)
    inside = between(top, bottom)
    mouth.blend(inside, (36, 12, 16))
    mouth.blend(inside * mouth.gaussian(0, y + 0.21, 0.2, 0.07), (142, 56, 62))
    teeth = between(top, np.minimum(bottom, y - 0.02 + 0.03 * arch)) * ramp(along, 0.85, 0.2)
    mouth.blend(teeth * (1 - 0.3 * np.cos(mouth.x * np.pi / 0.09) ** 8), (226, 218, 204))
    mouth.fill_mirrored(stroke(curve((wide - 0.05, y), (wide + 0.025, y - 0.004)), 0.02), (60, 26, 26), 0.5, 0.014)
    return mouth
