"""The rule for passages of longer recordings."""

import random
from itertools import combinations

import pandas as pd
import pytest

from operadata.common.errors import InputError
from operadata.identities.corrections import Correction
from operadata.identities.splits import FRAMES_ELSEWHERE, RECORDING_ELSEWHERE
from operadata.settings import SplitSettings
from operadata.validation.leaks import find_leaks
from operadata.validation.loading import Dataset
from operadata.validation.measured_leak import leak_result
from tests.operadata.identities.studies import clip, column, group, people, split_study, vector, with_groups

THREE = SplitSettings(folds=3)


def passage(file, who, start, x=100, length=5, **columns):
    where = {"path": file, "sha256": file, "start_s": start, "end_s": start + length}
    return clip(f"{file}#{start}-{start + length}@{x},90", who, who, **where | columns)


def fake_of(real):
    return clip(f"fake/{real['clip_id']}", real["identity"], label=1, source=real["clip_id"])


def unnamed(rows):
    return [row | {"identity": None} for row in rows]


def galas(numbers, guest=1, **columns):
    """Return recordings of two singers each, and of a guest who is in them all and sings a duet in each."""
    cast = [[f"a{k}", f"b{k}"] * 2 + ["guest"] * guest for k in numbers]
    rows = [passage(f"g{k}", who, 10 * n) for k, own in zip(numbers, cast, strict=True) for n, who in enumerate(own)]
    rows += [passage(f"g{k}", "guest", 0, x=400) for k in numbers]
    return [row | {name: value.format(**row) for name, value in columns.items()} for row in rows]


def archive(seed):
    """Return passages and their fakes, with guests, duets and trios, and what each truly shows."""
    rng = random.Random(seed)
    rows, truth = [], {}
    for k in range(rng.randint(3, 5)):
        residents = [f"r{k}-{n}" for n in range(rng.randint(1, 3))]
        cast = residents + rng.sample(["x", "y", "z"], rng.randint(0, 2))
        shots = [[who] for who in residents] + [rng.sample(cast, rng.randint(1, min(3, len(cast)))) for _ in range(5)]
        for n, shot in enumerate(shots):
            for place, who in enumerate(shot, 1):
                start = 20 * n + rng.choice([0, 3, 5, 8])
                real = passage(f"g{k}", who, start, 150 * place)
                # The last choice is a fake whose real passage was rejected.
                for row in rng.choice([[real], [real, fake_of(real)], [fake_of(real)]][: 2 if len(shot) == 1 else 3]):
                    rows.append(row | {"embedding": real["embedding"]})
                    truth[row["clip_id"]] = (who, f"g{k}", set(range(start, start + 5)))
    return rows, truth


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 30))])
def test_people_and_frames_never_cross_with_or_without_names(tmp_path, seed):
    rows, truth = archive(seed)
    whole = ["d"] * (seed % 2)
    for listed in (rows, unnamed(rows)):
        grouping = group(tmp_path, whole=whole, d=listed)
        pairs = {(truth[clip_id][0], name) for clip_id, name in column(grouping, "group").items()}
        assert len(pairs) == len(dict(pairs)) == grouping.audits["d"]["groups"]
        kept, dropped = split_study(tmp_path, grouping, THREE, whole=whole)
        assert len(kept) + len(dropped) == 3 * len(rows) and not kept.leaks.any()
        for _, fold in kept.groupby("fold"):
            placed = [(row.split, *truth[row.clip_id]) for row in fold.itertuples()]
            for (split, who, file, frames), other in combinations(placed, 2):
                assert split == other[0] or not (who == other[1] or (file == other[2] and (whole or frames & other[3])))
            earlier = {"train": (), "val": ("train",), "test": ("train", "val")}
            shared = [any(o[0] in earlier[one[0]] and o[2] == one[2] for o in placed) for one in placed]
            assert fold.shared_recording.tolist() == shared
        assert whole or sorted(kept.clip_id[kept.split == "test"]) == sorted(truth)
        clips = with_groups(tmp_path, grouping)["d"]
        tables = {"clips": clips.drop(columns=grouping.groups["d"].columns[1:]), "groups": grouping.groups["d"]}
        dataset = Dataset(tmp_path, tables | {"splits": kept[["clip_id", "protocol", "fold", "split"]]})
        assert find_leaks({"d": dataset}, ["p"], whole) == {"d": []}


def test_a_duet_is_tested_for_each_singer_and_neither_it_nor_its_copy_trains_meanwhile(tmp_path):
    solos = [passage("g", who, 10 * n) for n, who in enumerate("abcde", 1)]
    duet = [passage("g", "a", 0, movement=vector("a")), passage("g", "c", 0, 400, movement=vector("c"))]
    duet = [row | {"look": vector("stage")} for row in duet]
    copy = duet[1] | {"clip_id": "copy", "path": "copy", "sha256": "copy"}
    rows = [*solos, *duet, copy, fake_of(copy)]
    kept, dropped = split_study(tmp_path, group(tmp_path, d=rows))
    fold = kept.fold[(kept.clip_id == duet[0]["clip_id"]) & (kept.split == "test")].item()
    assert set(dropped.clip_id[dropped.fold == fold]) == {duet[1]["clip_id"], "copy", "fake/copy"}
    assert set(dropped.reason) == {FRAMES_ELSEWHERE} and (kept.split == "test").sum() == len(rows)
    result, warnings = leak_result(kept)
    assert result == "passed" and "recording overlap in test: 7 of 9 (77.8%)" in warnings[0]


def test_partners_share_a_block_where_people_are_plenty_and_recorded_blocks_stay(tmp_path):
    solos = [passage("g", f"p{n:02}", 10 + 10 * n) for n in range(12)]
    rows = [*solos, passage("g", "p00", 0), passage("g", "p01", 0, 400)]
    grouping = group(tmp_path, d=rows)
    assert column(grouping, "block").nunique() == 11 and split_study(tmp_path, grouping)[1].empty
    before = group(tmp_path, d=solos)
    pd.testing.assert_frame_equal(group(tmp_path, before.blocks, d=rows).blocks, before.blocks)


def test_frames_go_to_pretraining_before_a_target(tmp_path):
    early = [passage("g", who, 10 * n) for n, who in enumerate("abc")]
    grouping = group(tmp_path, d=[*people("xyz"), *(passage("g", "x", 10 * n, 400) for n in range(3))], e=early)
    kept, dropped = split_study(tmp_path, grouping, THREE, {"e": "pretrain", "d": "target"})
    assert kept[kept.path == "g"].groupby(["fold", "start_s"]).split.nunique().max() == 1
    assert len(kept.query("dataset == 'e' and split != 'test'")) == 6 and len(dropped)


def test_an_official_split_counts_shared_frames_as_a_leak(tmp_path):
    places = [("a", 0, 100, "train"), ("b", 10, 100, "val"), ("c", 0, 400, "test"), ("d", 5, 400, "test")]
    rows = [passage("g", who, start, x, official_split=split) for who, start, x, split in places]
    kept, dropped = split_study(tmp_path, group(tmp_path, d=rows), SplitSettings(kind="official"))
    assert dropped.empty and kept.identity[kept.leaks].tolist() == ["c"]


@pytest.mark.parametrize(
    ("whole", "columns"),
    [(["d"], {}), ([], {"origin": "{path}"}), (["d"], {"origin": "{path}", "sha256": "{clip_id}"})],
    ids=["the parameter", "passages with an origin", "one clip in each file"],
)
def test_a_guest_with_the_most_clips_does_not_chain_whole_recordings(tmp_path, whole, columns):
    before = group(tmp_path, whole=whole, d=galas(range(2), 6, **columns))
    grouping = group(tmp_path, before.blocks, whole=whole, d=galas(range(2), 6, **columns) + galas([2], 9, **columns))
    assert grouping.audits["d"]["groups"] == 7 and not grouping.notes
    kept, dropped = split_study(tmp_path, grouping, THREE, whole=whole)
    assert set(dropped.identity) == {"guest"} and set(dropped.reason) == {RECORDING_ELSEWHERE}
    assert kept.groupby(["fold", "path"]).split.nunique().max() == 1 and not kept.shared_recording.any()


def test_asking_for_whole_recordings_regroups_their_people_once_and_says_so(tmp_path):
    rows = galas(range(3))
    after = group(tmp_path, group(tmp_path, d=rows).blocks, whole=["d"], d=rows)
    assert any("moved from block" in note for note in after.notes)
    assert set(split_study(tmp_path, after, THREE, whole=["d"])[1].identity) == {"guest"}
    assert not group(tmp_path, after.blocks, whole=["d"], d=rows).notes


FACELESS = [{**row, "embedding": None} for row in unnamed(galas([0]))]
DUET = [passage("g", "a", 0), passage("g", "b", 0, 400)]
OVERLAPPING = [passage("g", who, 4 * n) for n, who in enumerate("abc")]


@pytest.mark.parametrize(
    ("rows", "options", "says"),
    [
        (FACELESS, {}, "Passages of g0 have neither names nor face embeddings"),
        (galas(range(3), origin="{path}", sha256="{clip_id}"), {}, "share the origin g0, g1, g2.*whole_recordings"),
        (galas(range(2)), {"whole": ["d"]}, r"each recording \(g0, g1\) stays whole.*whole_recordings: false"),
        (OVERLAPPING, {}, "The same footage joins b with a, c with b"),
        ([*people("abc"), clip("f", "a", label=1, source="b/0")], {}, "The source b/0 and its fakes have different"),
        (people("abc"), {"corrections": [Correction("same", "d", "a", "b")]}, "line in corrections.csv joins a"),
        ([*people("cd"), *DUET], {}, r"on screen together \(d/a, d/b\).*folds to 3"),
        ([*people("c"), *DUET], {}, "its frames are in another split. Add passages in which these people appear alone"),
    ],
    ids=["no faces", "origin", "whole", "overlap", "source", "correction", "duet", "only a duet"],
)
def test_the_error_names_the_real_link(tmp_path, rows, options, says):
    with pytest.raises(InputError, match=says) as raised:
        split_study(
            tmp_path, group(tmp_path, d=rows, **options), SplitSettings(folds=4), whole=options.get("whole", ())
        )
    assert "Face matching" not in str(raised.value) and "swap faces" not in str(raised.value)
