"""Renders a performance: the moving figure before its backdrop, with a camera's blur and noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import cv2
import numpy as np

from operadata.media.writer import FPS
from sample_footage.backdrop import paint_backdrop
from sample_footage.canvas import UNIT
from sample_footage.figure import Figure
from sample_footage.looks import Style, random_looks
from sample_footage.movement import Pose, random_poses
from sample_footage.voice import Song, sing

SIZE = 320
MESH = 40
"""The warp is smooth, so it is computed on a mesh this many points wide and enlarged."""


@dataclass(frozen=True)
class Performance:
    figure: Figure
    backdrop: np.ndarray
    song: Song
    poses: list[Pose]
    camera_seed: np.random.SeedSequence

    @property
    def sound(self) -> np.ndarray:
        """Mono at 16 kHz, in [-1, 1]."""
        return self.song.sound

    def frames(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields each RGB frame at 25 fps, with its (5, 2) keypoints. Every call yields the same frames."""
        rng = np.random.default_rng(self.camera_seed)
        figure, looks = self.figure, self.figure.looks
        scale, centre = rng.uniform(58, 65), complex(*rng.uniform([152, 150], [168, 158]))
        # Focus and noise differ by performer, so that softness alone does not mark a forgery.
        focus, noise_level = rng.uniform([0.25, 1.0], [0.85, 3.2])
        noise = rng.normal(size=(2 * SIZE, 2 * SIZE, 1)) + 0.4 * rng.normal(size=(2 * SIZE, 2 * SIZE, 3))
        noise = np.round(noise * noise_level).astype(np.int8)
        steps = (np.arange(MESH) + 0.5) * SIZE / MESH - 0.5
        mesh = (steps + 1j * steps[:, None] - centre) / scale

        for pose, opening, spread in zip(
            self.poses, self.song.loudness.tolist(), self.song.spread.tolist(), strict=True
        ):
            source = _pairs(pose.to_frontal(mesh, looks, opening)) * UNIT - figure.canvas.corner
            lookup = cv2.resize(source.astype(np.float32), (SIZE, SIZE))
            frontal = figure.image(opening, spread, pose.closed, pose.gaze)
            layer = cv2.remap(frontal, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
            image = cv2.add(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), cv2.multiply(self.backdrop, clear, scale=1 / 255))
            image = cv2.GaussianBlur(image, (5, 5), focus)
            top, left = rng.integers(SIZE, size=2)
            image = cv2.add(image, noise[top : top + SIZE, left : left + SIZE], dtype=cv2.CV_8U)
            keypoints = pose.to_camera(figure.keypoints(opening, spread) @ [1, 1j], looks, opening)
            yield image, _pairs(keypoints * scale + centre)


def performance(style: Style, seed: int, number: int, seconds: float) -> Performance:
    """Returns performer `number` of the set that `seed` generates. `seconds` does not change their appearance."""
    styles = get_args(Style)
    if style not in styles:
        raise ValueError(f"The style must be {' or '.join(styles)}, not {style!r}.")
    frames = round(seconds * FPS)
    if frames < 1:
        raise ValueError(f"A performance of {seconds} s holds no frame.")
    *seeds, camera_seed = np.random.SeedSequence([styles.index(style), seed, number]).spawn(4)
    paint_rng, voice_rng, pose_rng = map(np.random.default_rng, seeds)
    looks = random_looks(paint_rng, style, number)
    song = sing(voice_rng, frames, high=looks.feminine)
    return Performance(
        Figure(looks, paint_rng),
        paint_backdrop(looks, paint_rng, SIZE),
        song,
        random_poses(pose_rng, frames),
        camera_seed,
    )


def _pairs(points: np.ndarray) -> np.ndarray:
    """Converts complex points to (x, y) pairs."""
    return np.stack([points.real, points.imag], axis=-1)
