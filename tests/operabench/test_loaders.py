"""`operabench.dataset` gives what our own loader and a sequential decode give, and a release opens in `datasets`."""

import av
import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import DataLoader

import operabench
from detectors.data.loading import Needs
from operadata.common.errors import InputError
from operadata.publishing.release import write_release
from tests.workspaces import run_here


@pytest.fixture(scope="module", autouse=True)
def validated(built):
    run_here(built, "validate")


def test_crops_and_windows_equal_those_of_our_loader_in_workers(built, data):
    crops = operabench.dataset("plain", "test", size=64, windows=True, workspace=built.root)
    (ours,) = data.test.batches(Needs(64, windows=True), len(data.test))
    (theirs,) = DataLoader(crops, len(crops), num_workers=1, multiprocessing_context="forkserver")
    assert torch.equal(theirs["image"] / 255, ours.images) and torch.equal(theirs["label"].float(), ours.labels)
    known, windows = ours.windows.index >= 0, ours.windows.index[ours.windows.index >= 0]
    assert known.any() and not theirs["mask"][~known].any()
    for name in ("faces", "features", "mask", "mel"):
        assert torch.equal(theirs[name][known], getattr(ours.windows, name)[windows])
    assert torch.equal(theirs["mouths"][known] / 255, ours.windows.mouths[windows])

    table = crops.to_pandas(images=True)
    assert table["clip_id"].tolist() == theirs["clip_id"] == data.test.rows["clip_id"].tolist()
    assert np.array_equal(np.stack(table["image"]), theirs["image"].permute(0, 2, 3, 1))


def test_runs_of_frames_equal_a_sequential_decode_in_shuffled_workers(built):
    runs = operabench.dataset("plain", "val", frames=8, step=2, workspace=built.root)
    table, decoded = runs.to_pandas(), {}
    for clip, file in table.groupby("clip_id")["built"].first().items():
        with av.open(built.data("plain") / file) as video:
            decoded[clip] = np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
    assert len(runs) == sum(len(frames) // 15 for frames in decoded.values()) > 2 * len(decoded)

    runs[0]  # Reading before the fork must leave the workers nothing to inherit.
    shuffled = {"shuffle": True, "generator": torch.Generator().manual_seed(0)}
    for item in DataLoader(runs, None, num_workers=2, multiprocessing_context="fork", timeout=120, **shuffled):
        expected = decoded[item["clip_id"]][item["frame_index"] :: 2][:8]
        assert np.array_equal(item["video"].permute(0, 2, 3, 1), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "other"}, "There is no dataset 'other'. There are: plain"),
        ({"split": "validation"}, "There are: train, val, test"),
        ({"fold": 1}, "There is no fold 1"),
        ({"frames": 1000}, "is a video of 1000 frames or more"),
    ],
)
def test_mistakes_get_a_message(built, arguments, message):
    with pytest.raises(InputError, match=message):
        operabench.dataset(**{"name": "plain", "workspace": built.root} | arguments)


def test_a_release_opens_in_hugging_face_datasets(built, tmp_path):
    import datasets

    write_release(built.data("plain"), tmp_path / "release")
    opened = datasets.load_dataset(str(tmp_path / "release"), cache_dir=tmp_path / "cache")
    assert list(opened) == ["train", "validation", "test"]
    for split, rows in zip(("train", "val", "test"), opened.values(), strict=True):
        assert rows.features["label"].names == ["real", "fake"]
        found = pd.DataFrame(list(rows)).set_index(["clip_id", "frame_index"]).sort_index()
        expected = operabench.dataset("plain", split, workspace=built.root).to_pandas(images=True)
        expected = expected.set_index(["clip_id", "frame_index"]).sort_index()
        assert found.index.equals(expected.index) and found["label"].tolist() == expected["label"].tolist()
        assert np.array_equal(np.stack(found["image"].map(np.asarray)), np.stack(expected["image"]))
