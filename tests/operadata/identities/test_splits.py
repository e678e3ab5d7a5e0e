import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operadata.common.errors import InputError
from operadata.identities.splits import DONOR_ELSEWHERE, HELD_OUT, UNASSIGNED, split_protocol
from operadata.settings import SplitSettings
from tests.operadata.identities.studies import clip, column, group, split_study

seeded = settings(max_examples=10, derandomize=True, deadline=None, database=None)
OFFICIAL = SplitSettings(kind="official")


def table(blocks, name="g", **columns):
    """Return one clip for each block, in a group named after the block."""
    groups = [f"{name}{block}" for block in blocks]
    rows = {"clip_id": [f"{name}{n}" for n in range(len(groups))], "label": 0, "person": groups, "group": groups}
    empty = dict.fromkeys(("method", "official_split", "donor_group")) | {"face_compared": True}
    return pd.DataFrame(rows | {"block": list(blocks)} | empty | columns)


def split(clips, how=None, role="target", methods=None):
    return split_protocol("p", how or SplitSettings(), {"d": role}, {"d": clips}, methods)["d"]


@pytest.mark.parametrize(("people", "folds", "val", "sizes"), [(8, 4, 0.5, [5, 1, 2]), (10, 5, 1.0, [6, 2, 2])])
def test_split_sizes_follow_folds_and_val(people, folds, val, sizes):
    kept, _ = split(table(range(people)), SplitSettings(folds=folds, val=val))
    assert pd.crosstab(kept.fold, kept.split)[["train", "val", "test"]].to_numpy().tolist() == [sizes] * folds
    assert kept.query("fold == 0 and split == 'val'").clip_id.iloc[0] == "g1"


# Groups 30 and above are donors who have no clips.
swaps = st.lists(st.tuples(st.integers(0, 29), st.integers(0, 33)), min_size=8, max_size=30)


@pytest.mark.integration
@seeded
@given(st.tuples(swaps, swaps, swaps), st.integers(3, 5))
def test_nothing_leaks_and_pretraining_is_fixed(drawn, folds):
    roles = {"a": "pretrain", "b": "target", "c": "test"}
    clips = {}
    for name, pairs in zip(roles, drawn, strict=True):
        fakes = table([owner for owner, _ in pairs], label=1, donor_group=[f"g{donor}" for _, donor in pairs])
        clips[name] = pd.concat([table(range(folds), name), fakes])
    result = split_protocol("p", SplitSettings(folds=folds), roles, clips, None)
    rows = pd.concat(kept.merge(clips[name]) for name, (kept, _) in result.items())
    uses = rows.melt(["fold", "split"], ["group", "donor_group"]).dropna()
    assert uses.groupby(["fold", "value"]).split.nunique().max() == 1 and not rows.leaks.any()
    for name, (kept, dropped) in result.items():
        assert sorted([*kept.clip_id, *dropped.clip_id]) == sorted([*clips[name].clip_id] * folds)
    alone = split(clips["a"], SplitSettings(folds=folds, rotate=False), "pretrain")[0].query("split != 'test'")
    for _, fold in result["a"][0].query("split != 'test'").groupby("fold"):
        assert fold[["clip_id", "split"]].to_numpy().tolist() == alone[["clip_id", "split"]].to_numpy().tolist()
    assert set(result["c"][0].split) == {"test"}


@pytest.mark.integration
@seeded
@given(st.lists(st.integers(0, 119), max_size=40), st.integers(3, 10), st.floats(0.01, 1))
def test_each_clip_is_tested_once(blocks, folds, val):
    clips = table([*range(folds), *blocks])
    kept, _ = split(clips, SplitSettings(folds=folds, val=val))
    assert sorted(kept.query("split == 'test'").clip_id) == sorted(clips.clip_id)


takes = st.lists(st.tuples(st.integers(0, 15), st.booleans(), st.none() | st.integers(0, 15)), min_size=3, max_size=20)


@pytest.mark.integration
@seeded
@given(takes, takes)
def test_adding_clips_moves_nobody(tmp_path_factory, first, more):
    root = tmp_path_factory.mktemp("study")
    # Odd people have no names, and the added clips sort first, so the names taken from faces change.
    rows = [
        clip(
            f"{99 - n}",
            None if who % 2 else f"p{who}",
            f"p{who}",
            label=int(fake),
            donor=(fake and donor and f"p{donor}") or None,
        )
        for n, (who, fake, donor) in enumerate(first + more)
    ]
    before = group(root, d=rows[: len(first)])
    after = group(root, before.blocks, d=rows)
    old, new = column(before, "block"), column(after, "block")
    merged = column(before, "group").groupby(column(after, "group")).transform("nunique") > 1
    assert (old == new[old.index])[~merged].all()
    assert after.groups["d"].groupby("group").block.nunique().max() == 1


def test_a_merge_moves_the_smaller_group_and_says_so(tmp_path):
    rows = [clip("1", "a"), clip("2", "b"), clip("3", "b", origin="show")]
    after = group(tmp_path, group(tmp_path, d=rows).blocks, d=[*rows, clip("4", "a", origin="show")])
    assert len(after.notes) == 1 and "a moved from block 1 to 0" in after.notes[0]


def test_a_fake_is_kept_where_its_donor_is():
    clips = pd.concat([table(range(10)), table([0, 0], label=1, donor_group=["g5", "g1"], clip_id=["near", "far"])])
    kept, dropped = split(clips)
    assert kept.query("clip_id == 'near'").fold.nunique() == 5
    assert dropped.to_numpy().tolist() == [["far", "p", fold, DONOR_ELSEWHERE] for fold in (0, 1, 4)]


def test_methods_are_held_out_of_training_only():
    clips = table([*range(5)] * 3, label=[0] * 5 + [1] * 10, method=[None] * 5 + ["x"] * 5 + ["y"] * 5)
    kept, dropped = split(clips, methods=["x"])
    assert set(kept.merge(clips).query("method == 'y'").split) == {"test"}
    assert dropped.reason.tolist() == [HELD_OUT] * 20
    with pytest.raises(InputError, match="The methods are x, y"):
        split(clips, methods=["z"])


def test_official_keeps_the_published_split_and_marks_leaks():
    published = ["train", "train", "train", "test", "test", "test", None]
    clips = table([0, 1, 2, 0, 3, 4, 5], official_split=published, donor_group=[None] * 5 + ["g1", None])
    kept, dropped = split(clips, OFFICIAL)
    assert kept.split.tolist() == ["train", "val", "train", "test", "test", "test"]
    assert kept.clip_id[kept.leaks].tolist() == ["g3", "g5"]
    assert dropped.to_numpy().tolist() == [["g6", "p", 0, UNASSIGNED]]
    assert split(clips, OFFICIAL, "test")[0].clip_id.tolist() == ["g3", "g4", "g5"]


def test_leak_is_null_where_faces_were_not_compared():
    def leaks(rendered=(), **clips):
        roles = {name: "target" if name == "d" else "pretrain" for name in clips}
        return split_protocol("p", OFFICIAL, roles, clips, None, rendered)["d"][0].leaks.tolist()

    clips = table([0, 1, 0, 3, 4], official_split=["train", "val", "test", "test", "test"])
    unseen, stills = clips.assign(face_compared=False), table(range(5), "still", face_compared=False)
    assert leaks(d=clips) == leaks(["d"], d=unseen) == leaks(["e"], d=clips, e=stills) == [0, 0, 1, 0, 0]
    assert leaks(d=unseen) == leaks(d=clips, e=stills) == [0, pd.NA, 1, pd.NA, pd.NA]
    assert leaks(d=clips.assign(face_compared=clips.block != 4)) == [0, 0, 1, 0, pd.NA]


def test_official_without_a_published_split():
    assert split(table(range(5)), OFFICIAL)[0].split.tolist() == ["test", "val", "train", "train", "train"]
    assert split(table(range(2)), OFFICIAL, "test")[0].split.tolist() == ["test", "test"]
    with pytest.raises(InputError, match="publishes no test split"):
        split(table(range(5), official_split="train"), OFFICIAL)


def test_too_few_identities(tmp_path):
    grouping = group(tmp_path, d=[clip(name, name, face) for name, face in zip("abcde", "aacde", strict=True)])
    with pytest.raises(InputError, match=r"^d: .* 4 separate identities .* least 5.*folds to 4.*a joins 2.*b with a"):
        split_study(tmp_path, grouping)
