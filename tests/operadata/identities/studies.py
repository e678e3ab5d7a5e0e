"""Datasets whose faces and movement are seeded random vectors."""

import zlib

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.common.tables import read_table, write_table
from operadata.identities.splits import split_protocol
from operadata.identities.study import group_study
from operadata.settings import SplitSettings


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


def group(root, blocks=None, corrections=(), models="", whole=(), **datasets):
    folders = {name: write(root / name, rows) for name, rows in datasets.items()}
    return group_study(folders, pd.DataFrame() if blocks is None else blocks, corrections, models, whole)


def column(grouping, name, dataset="d"):
    return grouping.groups[dataset].set_index("clip_id")[name]


def split_study(root, grouping, how=None, roles=None, whole=()):
    """Return the kept and the dropped rows of every dataset, with their clips' columns, as the split stage would."""
    clips = with_groups(root, grouping)
    matches = pd.concat(grouping.matches.values())
    joins = {name: audit["joins"] for name, audit in grouping.audits.items()}
    roles = roles or dict.fromkeys(clips, "target")
    result = split_protocol("p", how or SplitSettings(), roles, clips, None, (), whole, matches, joins)
    return [pd.concat(result[name][n].merge(clips[name]).assign(dataset=name) for name in roles) for n in (0, 1)]


def with_groups(root, grouping):
    return {name: read_table(root / name / "clips.parquet").merge(rows) for name, rows in grouping.groups.items()}
