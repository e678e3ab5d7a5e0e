"""The inputs that a forger receives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from operadata.forgers import voice
from operadata.forgers.painting import FaceFrame
from operadata.forgers.program import Program
from operadata.forgers.source import Source
from operadata.forgers.track import Track


@dataclass(frozen=True)
class ForgerInput:
    """One real clip, ready to forge. For an external generator, `sound` and `program` are never None."""

    source: Source
    track: Track
    sound: np.ndarray | None
    rng: np.random.Generator
    program: Program | None

    def frames(self) -> Iterator[FaceFrame]:
        """Decodes the real frames again, and yields each with the face to forge."""
        return zip((image for _, image in self.source.frames()), self.track, strict=True)

    def loudness(self) -> np.ndarray:
        """Returns the driving loudness per frame. A clip without sound gets random syllables."""
        return voice.syllables(len(self.source.indices), self.rng) if self.sound is None else voice.loudness(self.sound)
