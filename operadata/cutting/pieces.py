"""What cutting finds in part of a recording, how it is stored, and how the parts are joined."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from operadata.cutting.lips import Evidence

MAX_PASSAGE_S = 600
"""A longer appearance gets several rows, since forging limits a clip's length."""
RESULT = "part.json"
Span = tuple[str, float, float]
"""Why some footage is unusable, with its start and end."""


@dataclass(frozen=True)
class Piece:
    """One person's face, followed without a break."""

    places: np.ndarray
    """A row for each sighting: its time, and the face's x, y and width."""
    embedding: np.ndarray
    lips: Evidence
    thumbnail: Path

    @property
    def start_s(self) -> float:
        return float(self.places[0, 0])

    @property
    def end_s(self) -> float:
        return float(self.places[-1, 0])

    def is_at(self, time_s: float, x: float, y: float) -> bool:
        """Returns whether the point is on this face, in the sighting nearest to that time."""
        _, own_x, own_y, width = self.places[np.abs(self.places[:, 0] - time_s).argmin()]
        return bool(np.hypot(x - own_x, y - own_y) < width / 2)


@dataclass(frozen=True)
class Findings:
    """The pieces and unusable spans of a recording, or of part of it. The durations are always the recording's."""

    duration_s: float
    declared_s: float
    pieces: list[Piece]
    spans: list[Span]

    def write(self, folder: Path) -> None:
        """Stores it in the folder that holds its thumbnails."""
        stored = asdict(replace(self, pieces=[])) | {
            "pieces": [
                [piece.places.tolist(), piece.embedding.tolist(), asdict(piece.lips), piece.thumbnail.name]
                for piece in self.pieces
            ]
        }
        (folder / RESULT).write_text(json.dumps(stored))

    @classmethod
    def read(cls, folder: Path) -> "Findings":
        stored = json.loads((folder / RESULT).read_bytes())
        stored["pieces"] = [
            Piece(np.array(places), np.array(embedding, np.float32), Evidence(**lips), folder / thumbnail)
            for places, embedding, lips, thumbnail in stored["pieces"]
        ]
        return cls(**stored)

    @classmethod
    def joined(cls, parts: Sequence["Findings"]) -> "Findings":
        """Returns the findings of a whole recording from those of its parts, in order."""
        pieces: list[Piece] = []
        for part in parts:
            _extend(pieces, part.pieces)
        return replace(parts[0], pieces=pieces, spans=[span for part in parts for span in part.spans])


def _extend(pieces: list[Piece], later: Iterable[Piece]) -> None:
    """Appends the next part's pieces. One that continues an earlier piece starts with that piece's last sighting."""
    last_s = max((piece.end_s for piece in pieces), default=None)
    unfinished = [row for row, piece in enumerate(pieces) if piece.end_s == last_s]
    for piece in later:
        same = (row for row in unfinished if piece.start_s == last_s and pieces[row].is_at(*piece.places[0, :3]))
        row = next(same, None)
        if row is None or piece.end_s - pieces[row].start_s > MAX_PASSAGE_S:
            pieces.append(piece)
            continue
        unfinished.remove(row)
        earlier = pieces[row]
        places = np.concatenate([earlier.places, piece.places[1:]])
        pieces[row] = Piece(places, earlier.embedding + piece.embedding, earlier.lips + piece.lips, earlier.thumbnail)
