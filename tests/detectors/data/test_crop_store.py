"""The store of decoded crops."""

import shutil

import numpy as np
import pandas as pd
import pytest

from detectors.data.crop_store import RECORDS, open_crops
from detectors.data.loading import Needs
from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.tables import read_table, write_table
from operadata.media.images import from_bytes


@pytest.fixture
def tables(built, tmp_path):
    """Two clips' tables, with the frames in two shards."""
    frames = read_table(built.data("plain") / "frames")
    for number, clip in enumerate(frames["clip_id"].unique()[:2]):
        write_table(tmp_path / "d/frames" / f"part-{number}.parquet", frames[frames["clip_id"] == clip], schemas.FRAMES)
    for name, schema in (("motion", schemas.MOTION), ("audio", schemas.AUDIO)):
        rows = read_table(built.data("plain") / name)
        rows = rows[rows["clip_id"].isin(frames["clip_id"].unique()[:2])]
        write_table(tmp_path / "d" / name / "part-0.parquet", rows, schema)
    return tmp_path / "d"


def load(tables, cache, clips=slice(None)):
    names = read_table(tables / "frames")["clip_id"].unique()[clips]
    listed = pd.DataFrame({"dataset": "d", "clip_id": names, "label": 0})
    with open_crops({"d": tables}, listed, "6 frames", cache, windows=True) as crops:
        return next(crops.of_clips(listed).batches(Needs(256, windows=True), len(crops)))


def stored_pixels(tables):
    return np.stack([from_bytes(png) for png in read_table(tables / "frames")["image"]])


def pixels(batch):
    return (batch.images * 255).round().byte().permute(0, 2, 3, 1).numpy()


def test_each_crop_gets_its_own_pixels_and_the_window_that_covers_it(tables, tmp_path):
    batch, frames = load(tables, tmp_path / "cache"), read_table(tables / "frames")
    np.testing.assert_array_equal(pixels(batch), stored_pixels(tables))
    for table, column, loaded in (
        ("motion", "features", batch.windows.features),
        ("audio", "log_mel", batch.windows.mel),
    ):
        windows = read_table(tables / table)
        for crop, index in zip(frames.itertuples(), batch.windows.index, strict=True):
            earlier = windows[(windows["clip_id"] == crop.clip_id) & (windows["start_s"] <= crop.time_s + 1e-6)]
            np.testing.assert_array_equal(loaded[index].flatten(), earlier[column].iloc[-1])


def test_only_the_needed_shards_are_decoded_and_only_once(tables, tmp_path, monkeypatch):
    load(tables, tmp_path / "cache", slice(1))
    assert len(list((tmp_path / "cache").rglob(RECORDS))) == 3
    expected = pixels(load(tables, tmp_path / "cache"))
    monkeypatch.delattr("detectors.data.crop_store.from_bytes")
    moved = shutil.copytree(tables, tmp_path / "moved")
    np.testing.assert_array_equal(pixels(load(moved, tmp_path / "cache")), expected)


def test_a_changed_shard_or_a_damaged_entry_is_decoded_again(tables, tmp_path):
    load(tables, tmp_path / "cache")
    shard = tables / "frames/part-0.parquet"
    write_table(shard, read_table(shard).assign(image=lambda rows: rows["image"].to_numpy()[::-1]), schemas.FRAMES)
    for file in (tmp_path / "cache").rglob(RECORDS):
        file.write_bytes(bytes(file.stat().st_size))
    np.testing.assert_array_equal(pixels(load(tables, tmp_path / "cache")), stored_pixels(tables))


def test_a_shard_with_a_broken_image_is_named(tables, tmp_path):
    shard = tables / "frames/part-1.parquet"
    write_table(shard, read_table(shard).assign(image=b"broken"), schemas.FRAMES)
    with pytest.raises(InputError, match=r"part-1\.parquet is damaged"):
        load(tables, tmp_path / "cache")
