"""What a forger is given."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from operadata.forgers import voice
from operadata.forgers.painting import Shot
from operadata.forgers.program import Program
from operadata.forgers.source import Source
from operadata.forgers.track import Track


@dataclass(frozen=True)
class Take:
    """An external forger is always given `sound` and a `program`."""

    source: Source
    track: Track
    sound: np.ndarray | None
    rng: np.random.Generator
    program: Program | None

    def shots(self) -> Iterator[Shot]:
        """The real frames, decoded afresh, each with the face to forge."""
        return zip((image for _, image in self.source.frames()), self.track, strict=True)

    def loudness(self) -> np.ndarray:
        return voice.syllables(len(self.source.indices), self.rng) if self.sound is None else voice.loudness(self.sound)
