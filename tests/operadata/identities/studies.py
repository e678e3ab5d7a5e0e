"""Datasets whose faces and movement are seeded random vectors."""

import zlib

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.common.tables import read_table, write_table
from operadata.identities.study import group_study


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def vector(seed, size=512):
    return unit(np.random.default_rng(zlib.crc32(seed.encode())).normal(size=size))


def clip(clip_id, identity=None, face=None, make_up=0.0, **columns):
    """Return a real clip, unless `label` says otherwise. Clips with the same `face` have a cosine of about 0.9."""
    row = {"clip_id": clip_id, "identity": identity, "label": 0, "sha256": clip_id, "duration_s": 3.0, "width": 640}
    if face:
        row["embedding"] = unit(unit(vector(face) + make_up * vector("make-up")) + vector(f"take {clip_id}") / 3)
    return row | columns


def people(names, each=3, **columns):
    return [clip(f"{name}/{take}", name, name, **columns) for name in names for take in range(each)]


def listed(clips):
    """Return a layout's clips as table rows."""
    names = ("label", "method", "donor", "source", "origin")
    return [
        clip(one.clip_id, one.identity, official_split=one.split, **{name: getattr(one, name) for name in names})
        for one in clips
    ]


def write(folder, rows):
    rows = [
        {key: None if isinstance(value, str) and not value else value for key, value in row.items()} for row in rows
    ]
    write_table(folder / "clips.parquet", rows, schemas.CLIPS)
    write_table(folder / "cues/part-00000.parquet", rows, schemas.CUES)
    return folder


def group(root, blocks=None, corrections=(), models="", **datasets):
    folders = {name: write(root / name, rows) for name, rows in datasets.items()}
    return group_study(folders, pd.DataFrame() if blocks is None else blocks, corrections, models)


def column(grouping, name, dataset="d"):
    return grouping.groups[dataset].set_index("clip_id")[name]


def with_groups(root, grouping):
    return {name: read_table(root / name / "clips.parquet").merge(rows) for name, rows in grouping.groups.items()}
