"""Grouping and splitting of real footage and published lists."""

import csv
import json
import shutil
from dataclasses import replace

import av
import pandas as pd
import pytest

from operadata.clips import SPLITS
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.identities.splits import split_protocol
from operadata.identities.study import group_study
from operadata.layouts import read_layout
from operadata.layouts.inventory import with_hashes
from operadata.media.writer import write_video
from operadata.settings import FaceSettings, Sampling, SplitSettings
from sample_footage import render_performer
from tests.operadata.identities.studies import column, group, listed, with_groups
from tests.operadata.layouts.trees import put


def re_encode(source, target):
    target.parent.mkdir(exist_ok=True)
    with av.open(str(source)) as video:
        write_video(target, (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)), None, crf=32)


def extract_and_group(root, clips, faces):
    job = Extraction(faces, (Sampling(count=5, windows=False),), "1")
    extract_dataset(with_hashes(clips, root, root / "hashes.json"), root, root / "d", root / "cache", job)
    return group_study({"d": root / "d"}, pd.DataFrame(), [])


def strict_split(root, grouping):
    """Return the kept and the dropped rows of five strict folds."""
    clips = with_groups(root, grouping)
    kept, dropped = split_protocol("p", SplitSettings(), {"d": "target"}, clips, None)["d"]
    return kept.merge(clips["d"]), dropped


def report(name, kept):
    """Print and return the number of clips by fold, split and label."""
    counts = pd.crosstab(kept.fold, [kept.split, kept.label])
    print(f"\n{name}\n{counts}")
    return counts


@pytest.mark.parametrize("detector", ["insightface", "cascade"])
def test_a_re_encoded_clip_under_a_new_name_lands_with_its_speaker(shared, tmp_path, detector):
    for speaker in ("s1", "s2", "s4", "s29", "s30"):
        (tmp_path / speaker).mkdir()
        shutil.copy(min((shared / "data/grid" / speaker).iterdir()), tmp_path / speaker)
    re_encode(tmp_path / "s1/bbaf2n.mpg", tmp_path / "newcomer/copy.mp4")
    faces = Faces(FaceSettings(detector=detector), shared / "face-models")
    grouping = extract_and_group(tmp_path, read_layout("folders", tmp_path).clips, faces)
    splits = strict_split(tmp_path, grouping)[0].pivot(index="fold", columns="identity", values="split")
    assert splits.newcomer.equals(splits.s1) and grouping.audits["d"]["groups"] == 5
    assert grouping.audits["d"]["matches"]["duplicate"] == 1


@pytest.mark.integration
def test_rendered_performers_stay_apart_and_their_copies_do_not(tmp_path):
    clips = [render_performer(tmp_path, f"p{number}", "opera", 0, number, 1.0) for number in range(4)]
    re_encode(tmp_path / "p0.mp4", tmp_path / "copy.mp4")
    clips.append(replace(clips[0], clip_id="copy.mp4", path="copy.mp4", identity="q"))
    grouping = extract_and_group(tmp_path, clips, Faces(FaceSettings(detector="given"), None))
    assert column(grouping, "group").tolist() == ["d/p0", "d/p0", "d/p1", "d/p2", "d/p3"]


def test_faceforensics(shared, tmp_path):
    lists = shutil.copytree(shared / "data/lists/faceforensics", tmp_path / "splits")
    pairs = [pair for split in SPLITS for pair in json.loads((lists / f"{split}.json").read_text())]
    put(tmp_path / "original_sequences/youtube/c23/videos", [f"{name}.mp4" for pair in pairs for name in pair])
    fakes = ["_".join(way) + ".mp4" for pair in pairs for way in (pair, pair[::-1])]
    put(tmp_path / "manipulated_sequences/Deepfakes/c23/videos", fakes)
    grouping = group(tmp_path, d=listed(read_layout("faceforensics", tmp_path).clips))
    videos = json.loads((lists / "conversion_dict.json").read_text())
    crossing = sorted(videos[name].split()[0] for name in ("605", "639", "837", "875", "982", "755", "954"))
    assert grouping.audits["d"]["official_crossings"] == {"identities": [], "origins": crossing, "files": []}
    kept, dropped = strict_split(tmp_path, grouping)
    assert dropped.empty and report("FaceForensics++, one method", kept)["test"].stack().between(190, 210).all()


def test_simulated_celeb_df(shared, tmp_path):
    """The test list is padded to the published counts, swapping only within the published sets of donors."""
    file = shared / "data/lists/celeb-df-v2/List_of_testing_videos.txt"
    names = dict.fromkeys(file.read_text().split()[1::2])
    people = [n for n in range(62) if n not in (14, 15, 18)]
    donor_sets = [[*range(10, 14)], [*range(39, 49)], [*range(49, 59)], [36]]
    donor_sets[0] = [n for n in people if not any(n in donor_set for donor_set in donor_sets[1:])]
    swaps = [(a, b) for donor_set in donor_sets for a in donor_set for b in donor_set if a != b]
    for folder, total, candidates in (
        ("Celeb-real", 590, (f"id{a}_{take:04}" for take in range(10) for a in people)),
        ("YouTube-real", 300, (f"{n:05}" for n in range(300))),
        ("Celeb-synthesis", 5639, (f"id{a}_id{b}_{take:04}" for take in range(10) for a, b in swaps)),
    ):
        unlisted = [path for name in candidates if (path := f"{folder}/{name}.mp4") not in names]
        names |= dict.fromkeys(unlisted[: total - sum(name.startswith(folder) for name in names)])
    shutil.copy(file, put(tmp_path, names))
    grouping = group(tmp_path, d=listed(read_layout("celeb-df", tmp_path).clips))
    assert (len(names), len(grouping.audits["d"]["official_crossings"]["identities"])) == (6529, 56)
    counts = report("Celeb-DF v2, simulated", strict_split(tmp_path, grouping)[0])
    assert counts.min().min() >= 100 and counts["train", 1].min() >= 1500


def test_fakeavceleb(shared, tmp_path):
    file = shared / "data/lists/fakeavceleb/meta_data.csv"
    rows = csv.DictReader(file.read_text().splitlines())
    shutil.copy(file, put(tmp_path, [f"{row['path'].partition('/')[2]}/{row['filename']}" for row in rows]))
    grouping = group(tmp_path, d=listed(read_layout("fakeavceleb", tmp_path).clips))
    kept, _ = strict_split(tmp_path, grouping)
    counts = report("FakeAVCeleb", kept)
    assert counts.min().min() >= 90 and counts["train", 1].min() >= 6000
    assert kept.clip_id.str.split("/").str[1].groupby([kept.fold, kept.split]).nunique().min() == 5
