"""Draws the head: its outline, its height map and its lighting."""

import cv2
import numpy as np

from sample_footage.canvas import Canvas, curve, loop, oval, ramp, stroke, symmetric
from sample_footage.looks import Looks
from sample_footage.makeup import make_up

SHADOW = (52, 24, 22)


def paint_neck(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    neck, wide = figure.blank(), looks.jaw * 0.76
    side = curve((wide + 0.05, 1), (wide, 1.8), (wide + 0.12, 2.25), (wide + 0.7, 2.55))
    neck.fill([*side, (0, 3.3), *side[::-1] * [-1, 1]], looks.skin * [0.92, 0.88, 0.86])
    neck.shade((1 - 0.35 * ramp(np.abs(neck.x), 0.1, 0.9)) * (1 + 0.015 * neck.noise(rng, 0.7, 0.7)))
    shadow = figure.blank()
    shadow.fill(_outline(looks) + np.array([-0.1 * looks.light, 0.24]), SHADOW, 0.5, 0.1)
    neck.overlay(shadow, inside=neck)
    figure.overlay(neck)


def paint_head(figure: Canvas, looks: Looks, rng: np.random.Generator) -> None:
    ear = loop((-0.06, 0.05), (0.09, -0.1), (0.16, 0.1), (0.1, 0.42), (-0.06, 0.6)) + np.array([looks.cheek, 0])
    figure.fill_mirrored(ear, looks.skin * [0.82, 0.72, 0.7])
    figure.fill_mirrored(oval(looks.cheek + 0.03, 0.2, 0.05, 0.17), SHADOW, 0.45, 0.025)

    shape, face = figure.blank(), figure.blank()
    shape.fill(_outline(looks), looks.skin, blur=0.008)
    face.blend(np.array(1), looks.skin)
    make_up(face, looks, rng)
    _creases(face, looks)
    pores, blotches = face.noise(rng, 0.6, 0.6), face.noise(rng, 4, 4)
    face.shade(1 + rng.uniform(0.012, 0.034) * pores[..., None] + blotches[..., None] * [0.004, 0.011, 0.011])
    _light(face, looks, _relief(face, looks, shape.pixels[..., 3] / 255), rng.uniform(0.08, 0.2) * (1 + 0.25 * pores))
    figure.overlay(face, inside=shape)


def _outline(looks: Looks) -> np.ndarray:
    cheek, chin = looks.cheek, looks.chin
    skull = [(0, -1.5), (0.7, -1.25), (cheek - 0.02, -0.6), (cheek, 0.1), (cheek - 0.06, 0.7)]
    return symmetric(*skull, (looks.jaw, chin - 0.52), (looks.jaw * 0.48, chin - 0.11), (0, chin))


def _creases(face: Canvas, looks: Looks) -> None:
    y, wide = looks.nose_y, looks.nose_width
    face.fill(oval(-0.03 * looks.light, y + 0.13, wide * 0.85, 0.045), SHADOW, 0.32, 0.035)
    face.fill_mirrored(oval(wide * 0.52, y + 0.095, 0.058, 0.026), (44, 18, 18), 0.85, 0.014)
    wing = curve((wide * 0.8, y - 0.1), (wide * 1.05, y + 0.03), (wide * 0.85, y + 0.12))
    face.fill_mirrored(stroke(wing, 0, 0.03, 0.02), SHADOW, 0.42, 0.016)
    fold = curve((wide + 0.03, y), (wide + 0.19, y + 0.22), (looks.mouth_width + 0.14, looks.mouth_y))
    face.fill_mirrored(stroke(fold, 0.04, 0.04, 0), SHADOW, 0.12 if looks.feminine else 0.24, 0.035)
    face.fill_mirrored(stroke(curve((0.28, 0.1), (0.48, 0.19), (0.74, 0.13)), 0, 0.04, 0), SHADOW, 0.2, 0.025)
    face.blend(
        0.3 * face.gaussian(0.44, -0.07, 0.3, 0.17) + 0.18 * face.gaussian(0, looks.mouth_y + 0.27, 0.24, 0.07), SHADOW
    )


def _relief(face: Canvas, looks: Looks, alpha: np.ndarray) -> np.ndarray:
    """Returns the height map in face units: a dome over the outline, with the features added on top."""
    inward = cv2.distanceTransform((alpha > 0.5).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    dome = 0.62 * np.sqrt(1 - (1 - inward / inward.max()) ** 2)
    y, wide = looks.nose_y, looks.nose_width
    bridge = np.exp(-((face.x / 0.13) ** 2)) * ramp(face.y, -0.35, y) * ramp(face.y, y + 0.16, y - 0.04)
    return (
        cv2.GaussianBlur(dome, (0, 0), 5)
        + 0.13 * bridge
        + 0.05 * face.gaussian(0, y - 0.03, 0.13, 0.11)
        + 0.055 * face.gaussian(wide * 0.68, y + 0.02, 0.09, 0.09)
        - 0.085 * face.gaussian(0.42, -0.02, 0.27, 0.2)
        + 0.035 * face.gaussian(0.5, 0.0, 0.17, 0.12)
        + 0.05 * face.gaussian(0.6, 0.45, 0.3, 0.3)
        + 0.05 * face.gaussian(0, looks.mouth_y - 0.05, 0.4, 0.25)
        - 0.008 * face.gaussian(0, looks.mouth_y - 0.22, 0.045, 0.1)
        + 0.06 * face.gaussian(0, looks.chin - 0.24, 0.28, 0.17)
    )


def _light(face: Canvas, looks: Looks, relief: np.ndarray, gloss: np.ndarray) -> None:
    down, across = np.gradient(relief, face.y[:, 0], face.x[0])
    normal = np.dstack([-across, -down, np.ones_like(down)]) / np.sqrt(1 + across**2 + down**2)[..., None]
    lamp = np.array([0.42 * looks.light, -0.38, 1])
    facing = np.clip(normal @ (lamp / np.linalg.norm(lamp)), 0, 1)
    # Red light scatters furthest under skin, so shadows are warm.
    face.shade((0.42 + 0.61 * facing)[..., None] ** np.array([0.85, 1.05, 1.12]))
    face.blend(gloss * facing**36, (255, 250, 244))
