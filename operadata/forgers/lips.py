"""Finds the lips in a view of a face, and opens them by any amount."""

from dataclasses import dataclass

import cv2
import numpy as np

from operadata.forgers.painting import View, ramp

STEP = 0.02
"""Face units between the samples from which lips are found."""
LIP_ROWS = 4
WIDEST_GAP = 0.4
SEAM = 0.012
"""The gap left between closed lips, which shows as their dark line."""


@dataclass(frozen=True)
class Lips:
    """The lips' position in face units. `top` and `bottom` are their inner edges, at the middle of the mouth."""

    x: float
    half_width: float
    left_y: float
    right_y: float
    top: float
    bottom: float

    @property
    def gap(self) -> float:
        return self.bottom - self.top


def find_lips(view: View, picture: np.ndarray, corners: np.ndarray, measured: bool) -> Lips:
    """Finds the lips by fitting three bands to the mouth's middle: a red lip, a dark or white gap, a red lip."""
    x, y = corners.mean(axis=0).tolist()
    half_width = float(np.clip((corners[1, 0] - corners[0, 0]) / 2, 0.25, 0.55))
    if not measured:
        x, y = _find_mouth(view, picture, x, y)
        # An opening that is too narrow still looks like a mouth; one that is too wide cuts the cheeks.
        half_width *= 0.88
    rows = np.arange(-22, 27) * STEP + y
    columns = np.arange(-30, 31) * STEP + x
    light, red = _sample(view, picture, columns, rows)
    middle = len(columns) // 2

    strip = np.s_[:, middle - 5 : middle + 6]
    brightness, redness = light[strip].mean(axis=1), red[strip].mean(axis=1)
    skin_red, lip_red = np.percentile(redness, [35, 90])
    lip = np.clip((redness - skin_red) / max(lip_red - skin_red, 0.03), -1, 1)
    dark = np.clip((0.55 - brightness / np.percentile(brightness, 55)) / 0.15, -1, 1)
    gap = np.maximum(dark, np.clip(0.2 - 1.5 * lip, -1, 0.5))

    # Every pair of a first and a last row of the gap is scored at once.
    first = np.arange(LIP_ROWS, len(rows) - LIP_ROWS)[:, None]
    last = first.T
    gaps, lips = (np.concatenate([[0], np.cumsum(values)]) for values in (gap, np.minimum(lip, 0.4 - dark)))
    above, below = lips[first] - lips[first - LIP_ROWS], lips[last + 1 + LIP_ROWS] - lips[last + 1]
    score = 0.5 * (gaps[last + 1] - gaps[first]) + above + below + np.minimum(above, below)
    crease = 1 - brightness / cv2.blur(brightness, (1, 7)).ravel()
    score += 8 * np.minimum(crease[first] + crease[last], 0.5)
    score -= ((0.65 * rows[first] + 0.35 * rows[last] - y) / 0.07) ** 2
    score[(last < first) | ((last - first) * STEP > WIDEST_GAP)] = -np.inf
    top, bottom = rows[LIP_ROWS + np.array(np.unravel_index(score.argmax(), score.shape))].tolist()

    level = 0.65 * top + 0.35 * bottom
    heights = []
    for side in (-1, 1):
        column = int(np.clip(middle + side * 0.85 * half_width / STEP, 2, len(columns) - 3))
        shade = light[:, column - 2 : column + 3].mean(axis=1)
        heights.append(float(rows[np.argmin(shade / shade.mean() + ((rows - level) / 0.2) ** 2)]))
    if not measured:
        heights = [sum(heights) / 2] * 2
    return Lips(x, half_width, heights[0], heights[1], top, bottom)


def _sample(view: View, picture: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the brightness and redness on a grid of points."""
    patch = view.sample(picture, columns[None], rows[:, None]).astype(np.float32)
    light = patch @ np.array([0.5, 0.4, 0.1], np.float32) + 1
    return light, (patch[..., 0] - patch[..., 1]) / (light + 40)


def _find_mouth(view: View, picture: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Returns the mouth-sized spot near (`x`, `y`) that is reddest and darkest against the skin around it."""
    steps = np.arange(-20, 21) * 2 * STEP
    light, red = _sample(view, picture, x + steps, y + steps)
    spot = cv2.GaussianBlur(red - 0.15 * light / np.median(light), (0, 0), 4.5, sigmaY=2)
    contrast = spot[7:-7] - np.maximum(spot[:-14], spot[14:])
    near = np.exp(-((steps / 0.35) ** 2) - (steps[7:-7, None] / 0.6) ** 2)
    row, column = np.unravel_index(np.argmax((contrast + 1e-3) * near), contrast.shape)
    return x + float(steps[column]), y + float(steps[row + 7]) - 0.03


def open_lips(view: View, picture: np.ndarray, lips: Lips, gap: float, teeth: float) -> np.ndarray:
    """Returns the picture with its lips `gap` apart, the jaw moved to match, and the mouth's inside redrawn.

    `teeth` is how far the upper teeth show, in face units.
    """
    start, end = np.searchsorted(view.y[:, 0], [lips.top - 0.4, lips.top + 1.3])
    y, across = view.y[start:end], view.x - lips.x
    if not len(y):
        return picture
    along = across / lips.half_width
    inner = np.maximum(1 - (along / 0.92) ** 2, 0) ** 0.8
    line = lips.left_y + (lips.right_y - lips.left_y) * np.clip(along / 2 + 0.5, 0, 1)
    level = (lips.left_y + lips.right_y) / 2
    old_top, old_bottom = line + (lips.top - level) * inner, line + (lips.bottom - level) * inner

    gap = max(gap, SEAM)
    change = gap - lips.gap
    corner_drop = 0.15 * change * np.exp(-((across / 0.65) ** 4))
    top = old_top + corner_drop - 0.37 * change * inner
    bottom = top + gap * inner
    above = (top - old_top) * ramp(y - top, -0.38, -0.08)
    jaw = 0.55 * change * np.exp(-((across / 0.7) ** 2)) * ramp(y, lips.top + 1.3, lips.top + 0.75)
    below = jaw + (bottom - old_bottom - jaw) * ramp(y - bottom, 0.45, 0.12)
    upper = y < (top + bottom) / 2
    moved = view.sample(picture, view.x, y - np.where(upper, above, below))

    soft = 0.9 / view.unit
    inside = ramp(y - top, -soft, soft) - ramp(y - bottom, -soft, soft)
    left, right = np.searchsorted(along[0], [-1, 1])
    if right > left:
        part = np.s_[:, left:right]
        # The face's own brightest tones set the exposure of what is drawn.
        exposure = np.percentile(moved[part][::3, ::3], 85, axis=(0, 1))
        colours = _interior(along[part], y - top[part], bottom[part] - y, teeth * min(gap / 0.1, 1), exposure)
        moved[part] = np.clip(moved[part] + (colours - moved[part]) * inside[part][..., None] + 0.5, 0, 255)
    result = picture.copy()
    result[start:end] = moved
    return result


def _interior(along: np.ndarray, depth: np.ndarray, height: np.ndarray, teeth: float, skin: np.ndarray) -> np.ndarray:
    """Returns the colours of throat, tongue and teeth, from each pixel's distance to the upper and lower lip."""
    throat, tongue = skin * [0.22, 0.13, 0.14], skin * [0.62, 0.36, 0.42]
    enamel = 0.45 * skin + 0.42 * skin.max() * np.array([1, 0.97, 0.88])
    on_tongue = ramp(height, 0.1, 0) * ramp(depth, 0.07, 0.18) * ramp(np.abs(along), 0.75, 0.1)
    on_teeth = ramp(depth - teeth * (1 - 0.5 * along**2), 0.015, -0.015) * ramp(depth, -0.015, 0.025)
    on_teeth *= min(teeth / 0.03, 1)
    on_teeth *= ramp(np.abs(along), 0.85, 0.15) * (1 - 0.18 * np.cos(along * 13) ** 6)
    colours = throat + (tongue - throat) * on_tongue[..., None]
    return colours + (enamel - colours) * on_teeth[..., None]
