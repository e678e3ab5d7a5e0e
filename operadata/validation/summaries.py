"""Streams a large table into one row per clip, with its row count and the minimum and maximum of each measure."""

import struct
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
MERGE_EVERY = 256

Measure = tuple[str, str]
"""A column, and the name of what is measured in it."""


def _png_side(column: pa.Array, offset: int) -> pa.Array:
    """Return the width or height from each PNG's header, or 0 if its header or end marker is missing."""
    heads, tails = pc.binary_slice(column, 0, 24).to_pylist(), pc.binary_slice(column, -12, 1 << 30).to_pylist()
    return pa.array(
        struct.unpack_from(">I", head, offset)[0] if tail == PNG_END and head.startswith(PNG_START) else 0
        for head, tail in zip(heads, tails, strict=True)
    )


def _count(column: pa.Array, test: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Return how many items of each list pass `test`."""
    hits = np.flatnonzero(test(column.flatten()).to_numpy(zero_copy_only=False))
    ends = pc.list_value_length(column).fill_null(0).to_numpy().cumsum()
    return pa.array(np.diff(hits.searchsorted(ends), prepend=0))


MEASURES: dict[str, Callable[[pa.Array], pa.Array]] = {
    "value": lambda column: column,
    "nulls": lambda column: column.is_null(nan_is_null=True),
    "length": lambda column: pc.list_value_length(column),
    "non-finite values": lambda column: _count(column, lambda items: pc.invert(pc.is_finite(items)).fill_null(True)),
    "true values": lambda column: _count(column, lambda items: items.fill_null(False)),
    "PNG width": lambda column: _png_side(column, 16),
    "PNG height": lambda column: _png_side(column, 20),
}


def extreme(measure: Measure, end: str) -> str:
    """Return the name of the summary's column for a measure's `min` or `max`."""
    return f"{' '.join(measure)} ({end})"


def summarise(batches: Iterable[pa.Table], measures: Sequence[Measure], order: str | None) -> pd.DataFrame:
    """Return one row per clip. `runs` is 1 if its rows are adjacent and `order` increases, and more otherwise."""
    aggregations = {"rows": "sum", "runs": "sum"} | {extreme(m, end): end for m in measures for end in ("min", "max")}
    parts = [
        pd.DataFrame({"clip_id": pd.Series(dtype="str")} | {name: pd.Series(dtype=float) for name in aggregations})
    ]
    last_clip, last_position = None, np.nan
    for batch in filter(len, batches):
        clips = batch["clip_id"].to_numpy()
        positions = batch[order].to_numpy() if order else np.zeros(len(batch))
        continues = (clips == np.append([last_clip], clips[:-1])) & (np.diff(positions, prepend=last_position) > 0)
        last_clip, last_position = clips[-1], positions[-1]
        columns = {"clip_id": batch["clip_id"].to_pandas(), "rows": 1, "runs": ~continues}
        for column, name in measures:
            values = MEASURES[name](batch[column].combine_chunks()).to_numpy(zero_copy_only=False).astype(float)
            columns |= {extreme((column, name), end): values for end in ("min", "max")}
        parts.append(_by_clip([pd.DataFrame(columns)], aggregations))
        if len(parts) > MERGE_EVERY:
            parts = [_by_clip(parts, aggregations)]
    return _by_clip(parts, aggregations)


def _by_clip(parts: list[pd.DataFrame], aggregations: dict[str, str]) -> pd.DataFrame:
    return pd.concat(parts).groupby("clip_id", dropna=False, sort=False).agg(aggregations).reset_index()
