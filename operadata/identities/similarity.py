"""Finds and clusters similar vectors, in memory that does not grow with the number of pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

ROWS, COLUMNS = 512, 4096
EXACT_UP_TO = 20_000**2
Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]


class Sets:
    """A union-find over 0..n-1 that refuses to join the two sides of any pair in `apart`."""

    def __init__(self, n: int, apart: Iterable[tuple[Sequence[int], Sequence[int]]] = ()) -> None:
        self._parent = list(range(n))
        self._sides: dict[int, set[int]] = defaultdict(set)
        for number, (left, right) in enumerate(apart, 1):
            for side, members in ((number, left), (-number, right)):
                for member in members:
                    self._sides[member].add(side)

    def root(self, item: int) -> int:
        """Return the lowest member of the item's set."""
        parent = self._parent
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    def kept_apart(self, one: int, other: int) -> bool:
        """Return whether the sets of these two items must not be joined."""
        sides, other_sides = (self._sides.get(self.root(item), set()) for item in (one, other))
        return any(-side in sides for side in other_sides)

    def join(self, one: int, other: int) -> bool:
        """Join two sets unless they are kept apart, and return whether the items now share a set."""
        low, high = sorted((self.root(one), self.root(other)))
        if low != high and high in self._sides:
            if self.kept_apart(low, high):
                return False
            self._sides[low] |= self._sides.pop(high)
        self._parent[high] = low
        return True

    def roots(self) -> np.ndarray:
        return np.array([self.root(item) for item in range(len(self._parent))], int)


def cosines(a: np.ndarray, rows: np.ndarray, b: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the cosine of each `a[rows[i]]` with `b[columns[i]]`."""
    result = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), ROWS):
        part = slice(start, start + ROWS)
        left, right = a[rows[part]], b[columns[part]]
        products = np.einsum("ij,ij->i", left, right)
        result[part] = products
    return result


def means(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean vector of each label 0..k-1. The dot product of two means is their mean pairwise cosine."""
    counts = np.bincount(labels)
    weights = (1 / counts[labels]).astype(np.float32)
    return csr_array((weights, (labels, np.arange(len(labels)))), shape=(len(counts), len(labels))) @ vectors


def nearest(queries: np.ndarray, gallery: np.ndarray, minimum: float, offset: int | None = None) -> Pairs:
    """Return query rows, gallery rows and cosines of the matches that reach `minimum`, strongest first.

    Each query keeps its best match in every `COLUMNS` rows of the gallery. With `offset`, the queries are the
    gallery's rows from that index on, and each is compared only with earlier rows.
    """
    small_queries, small_gallery, lowered = _projected(queries, gallery, minimum)
    found = [np.empty((2, 0), int)]
    for top in range(0, len(queries), ROWS):
        end = len(gallery) if offset is None else min(offset + top + ROWS, len(gallery))
        for left in range(0, end, COLUMNS):
            tile = small_queries[top : top + ROWS] @ small_gallery[left : min(left + COLUMNS, end)].T
            if offset is not None and left + tile.shape[1] > offset + top:
                tile[~np.tri(len(tile), tile.shape[1], offset + top - left - 1, bool)] = -np.inf
            best = tile.argmax(axis=1)
            strongest = tile[np.arange(len(tile)), best]
            hits = np.flatnonzero(strongest >= lowered)
            found.append(np.stack([top + hits, left + best[hits]]))
    rows, columns = np.concatenate(found, axis=1)
    exact = cosines(queries, rows, gallery, columns)
    order = np.argsort(-exact, kind="stable")[: np.count_nonzero(exact >= minimum)]
    return rows[order], columns[order], exact[order]


def cluster(
    vectors: np.ndarray, threshold: float, apart: Iterable[tuple[Sequence[int], Sequence[int]]] = ()
) -> np.ndarray:
    """Return cluster labels 0..k-1. Average linkage keeps one chance match from joining two clusters."""
    sets, centres, sizes = Sets(len(vectors), apart), vectors.copy(), [1] * len(vectors)
    roots = pending = np.arange(len(vectors))
    while len(pending):
        order = np.concatenate([np.setdiff1d(roots, pending), pending])
        gallery, offset = centres[order], len(order) - len(pending)
        rows, columns, _ = nearest(gallery[offset:], gallery, threshold, offset)
        tried, merged = set(), False
        for one, other in zip(pending[rows].tolist(), order[columns].tolist(), strict=True):
            low, high = sorted((sets.root(one), sets.root(other)))
            if low == high or (low, high) in tried:
                continue
            tried.add((low, high))
            if centres[low] @ centres[high] >= threshold and sets.join(low, high):
                sizes[low] += sizes[high]
                centres[low] += (centres[high] - centres[low]) * (sizes[high] / sizes[low])
                merged = True
        roots = sets.roots()
        pending = np.unique(roots[pending[rows]]) if merged else pending[:0]
    return pd.factorize(roots)[0]


def _projected(queries: np.ndarray, gallery: np.ndarray, minimum: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Randomly project a large search to fewer dimensions, and lower `minimum` by four times the resulting error."""
    dimensions = 64 if minimum >= 0.8 else 128
    if len(queries) * len(gallery) <= EXACT_UP_TO or queries.shape[1] <= dimensions:
        return queries, gallery, minimum
    directions = np.random.default_rng(0).normal(size=(queries.shape[1], dimensions))
    basis = np.linalg.qr(directions)[0].astype(np.float32)

    def project(vectors: np.ndarray) -> np.ndarray:
        small = vectors @ basis
        before, after = np.einsum("ij,ij->i", vectors, vectors), np.einsum("ij,ij->i", small, small)
        lengths = before / (after + 1e-12)
        return small * np.sqrt(lengths)[:, None]

    return project(queries), project(gallery), minimum - 4 * (1 - minimum**2) / dimensions**0.5
