"""Says whom each new appearance shows. Those that are already listed keep their person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from operadata.cutting.appearances import IN_SYNC, LISTENING, REJECTED, STILL, Appearance
from operadata.cutting.people import unused_names
from operadata.identities.similarity import cluster
from operadata.identities.threshold import HIGHEST_UNNAMED, calibrate

ONE_FACE_TWICE = 0.8
"""Two faces in one frame are two people, unless they are this alike, as a singer and the screen behind her are."""
STRANGER_MARGIN = 0.1


def name_new(
    found: Sequence[Appearance], embeddings: np.ndarray, listed: Sequence[Appearance], models: str
) -> list[Appearance]:
    """Returns those of `found` that have no identity, with one. `listed` is everything in the people file.

    An appearance joins the most similar listed person of its cluster, and is rejected if all of that person is.
    """
    if all(one.identity for one in found):
        return []
    embeddings = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    labels = _clusters(found, embeddings, models)
    known: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, one in enumerate(found):
        if one.identity:
            known[labels[row]][one.identity].append(row)
    fresh = unused_names(one.identity for one in listed)
    unnamed: dict[int, str] = defaultdict(fresh.__next__)
    rejected = {one.identity for one in listed} - {one.identity for one in listed if not one.left_out}
    new = []
    for row, one in enumerate(found):
        if not one.identity:
            alike = {name: (embeddings[rows] @ embeddings[row]).mean() for name, rows in known[labels[row]].items()}
            name = max(alike, key=alike.__getitem__) if alike else unnamed[labels[row]]
            new.append(replace(one, identity=name, left_out=REJECTED if name in rejected else ""))
    singers = {one.identity for one in (*listed, *new) if one.lips == IN_SYNC and not one.left_out}
    return [replace(one, left_out=LISTENING) if one.lips == STILL and one.identity in singers else one for one in new]


def _clusters(found: Sequence[Appearance], embeddings: np.ndarray, models: str) -> np.ndarray:
    """Clusters the faces. Those seen together are known strangers, and show how alike make-up makes strangers."""
    cosines = {(a, b): float(embeddings[a] @ embeddings[b]) for a, b in _seen_together(found)}
    strangers = {pair: cosine for pair, cosine in cosines.items() if cosine < ONE_FACE_TWICE}
    floor = min(HIGHEST_UNNAMED, float(np.quantile([*strangers.values()] or [0], 0.9)) + STRANGER_MARGIN)
    threshold = max(floor, calibrate(embeddings, np.full(len(found), ""), models))
    return cluster(embeddings, threshold, [([a], [b]) for a, b in strangers])


def _seen_together(appearances: Sequence[Appearance]) -> Iterator[tuple[int, int]]:
    on_screen: list[int] = []
    for row, one in sorted(enumerate(appearances), key=lambda pair: (pair[1].path, pair[1].start_s)):
        on_screen = [r for r in on_screen if appearances[r].path == one.path and appearances[r].end_s > one.start_s]
        yield from ((other, row) for other in on_screen)
        on_screen.append(row)
