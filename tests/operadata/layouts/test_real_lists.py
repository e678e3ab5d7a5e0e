"""Reads the published lists, with an empty file for each clip that they name."""

import csv
import json
import shutil
from collections import Counter, defaultdict

from operadata.clips import FAKE, REAL, SPLITS
from operadata.layouts import read_layout
from tests.operadata.layouts.trees import put


def test_celeb_df(shared, tmp_path):
    file = shared / "data/lists/celeb-df-v2/List_of_testing_videos.txt"
    shutil.copy(file, put(tmp_path, file.read_text().split()[1::2]))
    clips = read_layout("celeb-df", tmp_path).clips
    assert Counter((clip.label, clip.split, clip.problem) for clip in clips) == {
        (REAL, "test", ""): 178,
        (FAKE, "test", ""): 340,
    }
    assert len({name for clip in clips for name in (clip.identity, clip.donor)} - {""}) == 56


def test_faceforensics(shared, tmp_path):
    lists = shutil.copytree(shared / "data/lists/faceforensics", tmp_path / "splits")
    for pair in (pair for split in SPLITS for pair in json.loads((lists / f"{split}.json").read_text())):
        put(tmp_path / "original_sequences/youtube/c23/videos", [f"{name}.mp4" for name in pair])
        put(
            tmp_path / "manipulated_sequences/Deepfakes/c23/videos",
            ["_".join(way) + ".mp4" for way in (pair, pair[::-1])],
        )
    clips = read_layout("faceforensics", tmp_path).clips
    assert Counter(clip.split for clip in clips) == {"train": 1440, "val": 280, "test": 280}
    splits = defaultdict(set)
    for clip in clips:
        splits[clip.origin].add(clip.split)
    assert (len(splits), sum(len(sides) > 1 for sides in splits.values())) == (977, 7)


def test_fakeavceleb(shared, tmp_path):
    file = shared / "data/lists/fakeavceleb/meta_data.csv"
    rows = csv.DictReader(file.read_text().splitlines())
    shutil.copy(file, put(tmp_path, [f"{row['path'].partition('/')[2]}/{row['filename']}" for row in rows]))
    listing = read_layout("fakeavceleb", tmp_path)
    fakes = [clip for clip in listing.clips if clip.label == FAKE and not clip.problem]
    assert sum(clip.label == REAL for clip in listing.clips) == 500
    people = {clip.identity for clip in listing.clips}
    assert (len(listing.clips), len(fakes), len(people)) == (21_566 - 22, 20_544, 500)
    assert {clip.method for clip in fakes} == {"wav2lip", "fsgan", "faceswap", "fsgan-wav2lip", "faceswap-wav2lip"}
    assert all(f"/{clip.identity}/" in clip.source and clip.donor in {"", *people} - {clip.identity} for clip in fakes)
    assert "first row: 22" in listing.notes[0] and "absent" not in " ".join(listing.notes)
