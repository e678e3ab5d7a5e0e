"""The inputs that a forger receives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from operadata.forgers import voice
from operadata.forgers.painting import FaceFrame
from operadata.forgers.program import Program
from operadata.forgers.source import Source
from operadata.forgers.track import Track

Frames = Callable[[], Iterator[np.ndarray]]
"""Yields one image for each input frame. It may be called again, and then yields the same images."""
Painter = Callable[[Iterator[FaceFrame], np.ndarray, np.random.Generator], Iterator[np.ndarray]]


@dataclass(frozen=True)
class ForgerInput:
    """One real clip, ready to forge. For an external generator, `sound` and `program` are never None."""

    source: Source
    track: Track
    sound: np.ndarray | None
    seed: int
    program: Program | None

    def frames(self) -> Iterator[FaceFrame]:
        """Decodes the real frames again, and yields each with the face to forge."""
        return zip(self.source.images(), self.track, strict=True)

    def painted_by(self, paint: Painter) -> Frames:
        """Returns a built-in forger's frames, driven by the loudness. A clip without sound gets random syllables."""

        def frames() -> Iterator[np.ndarray]:
            rng, count = np.random.default_rng(self.seed), len(self.source.indices)
            loudness = voice.syllables(count, rng) if self.sound is None else voice.loudness(self.sound)
            return paint(self.frames(), loudness, rng)

        return frames
