"""Divides frames into shots, from tiny sketches of them.

PySceneDetect finds the cuts. It has no detector of dissolves, so those are found here, as frames that are a mix of an
earlier and a later one. That also finds fades.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from operadata.media.timeline import duration_of

SAMPLES_PER_S = 12.5
"""About this many frames a second are looked at. Syllables are too quick for fewer."""
SKETCH_PIXELS = 64
IN_TRANSITION = -1
MIN_CUT_CHANGE = 8.0
"""PySceneDetect's `min_content_val`. Its default of 15 misses cuts between two views of one stage."""
CONSTANT = 8
"""Rows and columns that vary by fewer grey levels than this, such as black bars, are ignored."""
REACHES = (2, 3, 5, 8, 12, 18)
"""How many samples before and after a frame are tried as the two pictures that it mixes."""
MAX_CORRELATION = 0.8
"""The two pictures must differ by more than their lighting."""
MAX_RESIDUAL, MAX_DIP_ERROR = 0.15, 0.4
MAX_JUMP = 0.45
"""A larger step from one picture towards the other is a cut."""


def sampling_step(times: np.ndarray) -> int:
    """Returns every how many frames one is sampled."""
    return max(1, round(len(times) / duration_of(times) / SAMPLES_PER_S))


def sketch(image: np.ndarray) -> np.ndarray:
    """Returns the frame as a tiny square. Averaging a sample of its pixels is far quicker than averaging all."""
    sampled = cv2.resize(image, (4 * SKETCH_PIXELS, 4 * SKETCH_PIXELS), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, (SKETCH_PIXELS, SKETCH_PIXELS), interpolation=cv2.INTER_AREA)


def find_shots(sketches: Sequence[np.ndarray]) -> np.ndarray:
    """Returns the number of each sketch's shot, or `IN_TRANSITION` if it is part of a dissolve or a fade."""
    pictures = _without_borders(np.stack(sketches))
    starts, mixed = np.zeros((2, len(pictures)), bool)
    detector = AdaptiveDetector(min_scene_len=2, min_content_val=MIN_CUT_CHANGE)
    for sample, picture in enumerate(pictures):
        # The detector only counts frames, so the frame rate is arbitrary.
        for cut in detector.process_frame(FrameTimecode(sample, 25.0), cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)):
            starts[cut.frame_num] = True
    for first, last in _dissolves(pictures):
        mixed[first : last + 1] = True
    return np.where(mixed, IN_TRANSITION, np.cumsum(starts | mixed))


def _without_borders(pictures: np.ndarray) -> np.ndarray:
    varies = np.ptp(pictures, axis=0).max(axis=2) >= CONSTANT
    rows, columns = (varies.mean(axis=axis) >= varies.mean(axis=axis).max() / 2 for axis in (1, 0))
    return np.ascontiguousarray(pictures[:, rows][:, :, columns])


def _dissolves(pictures: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yields the first and last sample of each dissolve.

    Halfway from picture a to picture b, a dissolve shows m = (a + b) / 2. So does a slow pan, nearly. But only the mix
    loses detail: |m|² dips below the mean of |a|² and |b|² by |a - b|² / 4.
    """
    details = np.stack([_detail(picture) for picture in pictures])
    # Half a grey level of noise is added, so that a flat picture correlates with nothing.
    energy = np.einsum("ij,ij->i", details, details) + details.shape[1] / 4
    candidates = []
    for reach in (reach for reach in REACHES if 2 * reach < len(details)):
        a, m, b = np.s_[: -2 * reach], np.s_[reach:-reach], np.s_[2 * reach :]
        ab, am, mb = (np.einsum("ij,ij->i", details[x], details[y]) for x, y in ((a, b), (a, m), (m, b)))
        ends = energy[a] + energy[b]
        apart = ends - 2 * ab
        residual = (energy[m] - am - mb + (ends + 2 * ab) / 4) / apart
        dip_error = np.abs((ends / 2 - energy[m]) / (apart / 4) - 1)
        differ = ab < MAX_CORRELATION * np.sqrt(energy[a] * energy[b])
        mixes = differ & (residual < MAX_RESIDUAL) & (dip_error < MAX_DIP_ERROR)
        candidates += [(apart[first] * (1 - 4 * residual[first]), first, reach) for first in np.flatnonzero(mixes)]
    explained = np.zeros(len(details), bool)
    for _, first, reach in sorted(candidates, reverse=True):
        window = details[first : first + 2 * reach + 1] - details[first]
        progress = window @ window[-1] / (window[-1] @ window[-1])
        if explained[first + reach] or np.diff(progress).max() > MAX_JUMP:
            continue
        # Movement blurs the ends, so they are extrapolated from the middle half, with a sample to spare.
        quarter, three_quarters = first + np.interp([0.25, 0.75], np.sort(progress), np.arange(len(progress)))
        half = (three_quarters - quarter) / 2 + 1
        start, end = max(0, round(quarter - half)), round(three_quarters + half)
        explained[start : end + 1] = True
        yield start, end


def _detail(picture: np.ndarray) -> np.ndarray:
    """Returns the picture without its smooth shading."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (grey - cv2.GaussianBlur(grey, (0, 0), 3)).ravel()
