import json
import re

import numpy as np
import pandas as pd
import pytest

from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.tables import write_table
from operadata.identities import similarity
from operadata.identities.corrections import Correction
from operadata.identities.tracked import blocks_text, read_blocks, read_corrections
from tests.operadata.identities.studies import clip, column, group, people, unit, vector

NAMES = list("abcdefgh")
ALIAS = [clip(f"zed/{take}", "zed", "a") for take in range(2)]


def joined(grouping, dataset="d"):
    """Return the clip ids of each group that has more than one clip."""
    members = grouping.groups[dataset].groupby("group").clip_id.agg(sorted)
    return sorted(ids for ids in members if len(ids) > 1)


def findings(grouping, dataset="d"):
    return grouping.matches[dataset][["kind", "identity", "other_identity"]].fillna("").to_numpy().tolist()


def test_names_sources_origins_and_hashes_join_a_group_but_donors_do_not(tmp_path):
    rows = [
        *(clip(f"name{n}", "x") for n in (1, 2)),
        *(clip(f"absent{n}", label=1, source="gone") for n in (1, 2)),
        *(clip(f"origin{n}", f"o{n}", origin="show") for n in (1, 2)),
        *(clip(f"hash{n}", f"h{n}", sha256="same") for n in (1, 2)),
        *(clip(f"member{n}", sha256="archive", member=str(n)) for n in (1, 2)),
        clip("swap", "y", label=1, donor="x"),
    ]
    grouping = group(tmp_path, d=rows, e=[clip("namesake", "x"), clip("copy", "z", sha256="same")])
    assert joined(grouping) == [[f"{name}1", f"{name}2"] for name in ("absent", "hash", "name", "origin")]
    assert column(grouping, "group", "e").to_dict() == {"copy": "d/h1", "namesake": "e/x"}
    assert column(grouping, "donor_group").dropna().to_dict() == {"swap": "d/x"}
    assert (grouping.audits["d"]["faces"], grouping.audits["d"]["threshold"]) == ("not checked", None)


def test_passages_join_only_where_they_follow_one_face_at_one_time(tmp_path):
    passages = {"a@100,90": (0, 10), "b@400,90": (0, 10), "c@100,90": (10, 20), "d@104,92": (15, 25)}
    same = {"sha256": "show", "movement": vector("shot"), "look": vector("make-up")}
    rows = [clip(name, name[0], start_s=start, end_s=end, **same) for name, (start, end) in passages.items()]
    assert joined(group(tmp_path, d=rows)) == [["c@100,90", "d@104,92"]]


def test_faces_find_a_second_name_and_misfiled_clips(tmp_path):
    rows = [*people(NAMES), *ALIAS, clip("b/wrong", "b", "c"), clip("d/stranger", "d", "nobody")]
    grouping = group(tmp_path, d=[*rows, clip("e/swap", "e", "f", label=1, donor="f")])
    assert findings(grouping) == [["misfiled", "b", "c"], ["misfiled", "d", ""], ["same person", "zed", "a"]]
    audit = json.loads(json.dumps(grouping.audits["d"]))
    assert (audit["groups"], audit["largest_group"]) == (7, {"name": "d/b", "clips": 7, "share": 0.2414})
    assert "zed and a look like one person" in grouping.notes[2]
    write_table(tmp_path / "matches.parquet", grouping.matches["d"], schemas.MATCHES)


def test_a_match_across_datasets_appears_in_both(tmp_path):
    grouping = group(tmp_path, d=people(NAMES), e=[*people("xyz"), *ALIAS])
    assert findings(grouping) == [["same person", "a", "zed"]]
    assert findings(grouping, "e") == [["same person", "zed", "a"]]
    assert column(grouping, "block", "e")["zed/0"] == column(grouping, "block")["a/0"]


def test_unnamed_clips_are_named_after_their_faces(tmp_path):
    rows = [row | {"identity": None} for row in people(NAMES)]
    grouping = group(tmp_path, d=[*rows, clip("z", face="b", label=1, source="a/1"), clip("wild", face="c", label=1)])
    person = column(grouping, "person")
    assert (person["a/2"], person["z"], person["wild"]) == ("face:a/0", "face:a/0", "face:c/0")
    assert grouping.audits["d"]["assigned_identities"] == grouping.audits["d"]["groups"] == 8


def test_the_threshold_follows_make_up_and_ignores_wrong_labels(tmp_path):
    rows = people(NAMES, 6, make_up=1.5)
    clean = group(tmp_path, d=rows)
    wrong = group(tmp_path, d=[*rows, clip("x", "a", "b", 1.5), clip("y", "zed", "c", 1.5)])
    assert clean.audits["d"]["groups"] == 8 and clean.audits["d"]["threshold"] > 0.7
    assert wrong.audits["d"]["threshold"] == pytest.approx(clean.audits["d"]["threshold"], abs=0.02)
    assert len(findings(wrong)) == 2


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("models", "found"), [("buffalo_l", [0.42, 0.53]), ("/packs/unknown", [0.53])])
def test_the_threshold_depends_on_the_recognition_model(tmp_path, named, models, found):
    rows = people(NAMES, 4)
    for cosine in (0.42, 0.53):
        face, other = np.eye(512)[[round(100 * cosine), round(200 * cosine)]]
        later = cosine * face + (1 - cosine**2) ** 0.5 * other
        rows += [clip(f"{cosine}/{n}", f"{cosine}/{n}", embedding=unit(one)) for n, one in enumerate((face, later))]
    groups = column(
        group(tmp_path, models=models, d=[row if named else row | {"identity": None} for row in rows]), "group"
    )
    assert [cosine for cosine in (0.42, 0.53) if groups[f"{cosine}/0"] == groups[f"{cosine}/1"]] == found


def test_matches_do_not_chain(tmp_path):
    # Each face has a cosine of 0.67 with the next.
    chain = [clip(f"{n:03}", embedding=unit(sum(vector(str(n + k)) for k in range(3)))) for n in range(200)]
    assert 1 < group(tmp_path, d=chain).audits["d"]["largest_group"]["clips"] <= 4
    names = [f"p{n:02}" for n in range(30)]
    misfiled = [clip(f"stray{n}", names[n], names[n - 1]) for n in range(30)]
    grouping = group(tmp_path, d=people(names, 5) + misfiled)
    assert grouping.audits["d"]["groups"] == 30 and column(grouping, "group")["stray4"] == "d/p03"


def test_the_projected_search_finds_what_the_exact_one_does(monkeypatch):
    vectors = np.stack([unit(vector(str(n % 400)) + 0.8 * vector(f"take {n}")) for n in range(800)])
    monkeypatch.setattr(similarity, "EXACT_UP_TO", 0)
    monkeypatch.setattr(similarity, "COLUMNS", 300)
    assert similarity.cluster(vectors, 0.5).tolist() == [*range(400)] * 2


@pytest.mark.parametrize("change", [{}, {"duration_s": 5.0}, {"look": vector("other")}, {"movement": vector("other")}])
def test_a_duplicate_needs_movement_look_and_duration(tmp_path, change):
    cues = {"look": vector("look"), "movement": vector("movement")}
    grouping = group(tmp_path, d=[clip("a", "a", **cues), clip("b", "b", **cues | change)])
    assert findings(grouping) == ([] if change else [["duplicate", "b", "a"]])


def test_an_unrelated_dataset_changes_nothing(tmp_path):
    rows = people(NAMES) + ALIAS
    alone, with_others = group(tmp_path, d=rows), group(tmp_path, d=rows, a=people("stuvwxyz", 4, make_up=1.5), b=[])
    pd.testing.assert_frame_equal(alone.groups["d"], with_others.groups["d"])
    pd.testing.assert_frame_equal(alone.matches["d"], with_others.matches["d"])
    assert alone.audits["d"] == with_others.audits["d"]


def test_corrections_override_faces_and_free_a_block(tmp_path):
    rows = [*people(NAMES), *ALIAS, clip("b/wrong", "b", "c"), clip("b/fake", "b", label=1, source="b/wrong")]
    before = group(tmp_path, d=rows)
    file = tmp_path / "corrections.csv"
    file.write_text("\ufeffKind;Dataset;Name;Other\nDifferent;d;A;zed\n\nshows;d;b\\wrong;c\nsame;d;g;h\n")
    after = group(tmp_path, before.blocks, read_corrections(file), d=rows)
    names, blocks = column(after, "group"), column(after, "block")
    assert names[["zed/0", "b/0", "b/wrong", "b/fake", "h/0"]].tolist() == ["d/zed", "d/b", "d/c", "d/c", "d/g"]
    assert blocks.nunique() == names.nunique() == 8 and not findings(after)
    assert any("zed moved" in note for note in after.notes)
    again = group(tmp_path, after.blocks, read_corrections(file), d=rows)
    assert blocks_text(again.blocks) == blocks_text(after.blocks) and not again.notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("alike,d,a,b", "'alike' is not a kind"),
        ("same,d,a,", "other must be filled in"),
        ("same,x,a,b", "'x' is not a dataset"),
        ("same,d,a,zedd", "'zedd' is not an identity of d. Did you mean 'zed'?"),
        ("shows,d,a/9,b", "'a/9' is not a clip"),
        ("different,d,b,a", "an earlier line says the opposite"),
    ],
)
def test_a_bad_correction_names_its_line(tmp_path, line, message):
    (file := tmp_path / "corrections.csv").write_text(f"kind,dataset,name,other\nsame,d,a,b\n{line}\n")
    with pytest.raises(InputError, match=re.escape(f"corrections.csv, line 3: {message}")):
        group(tmp_path, corrections=read_corrections(file), d=people("ab") + ALIAS)


def test_a_correction_applies_across_datasets(tmp_path):
    grouping = group(tmp_path, corrections=[Correction("different", "d", "a", "zed", "e")], d=people(NAMES), e=ALIAS)
    assert set(column(grouping, "group", "e")) == {"e/zed"} and not findings(grouping)


def test_blocks_round_trip_through_csv(tmp_path):
    grouping = group(tmp_path, d=[clip("1", "007"), clip("2", "=NA"), clip("3", "NA"), clip("四,.mp4")])
    (file := tmp_path / "blocks.csv").write_text(blocks_text(grouping.blocks), encoding="utf-8")
    pd.testing.assert_frame_equal(read_blocks(file), grouping.blocks)
    file.write_text("dataset,identity,clip_id,group,block\n<<<<<<< HEAD\n")
    with pytest.raises(InputError, match="line 2"):
        read_blocks(file)


@pytest.mark.parametrize("n", [20, 100, 300])
def test_assignment_fills_the_first_blocks_and_balances_labels(tmp_path, n):
    rows = [
        clip(f"{who}/{take}", f"{who:03}", label=int(who % 5 == 0)) for who in range(n) for take in range(1 + who % 7)
    ]
    clips = pd.DataFrame(rows).merge(group(tmp_path, d=rows).groups["d"])
    assert set(clips.block) == set(range(min(n, 120)))
    counts = pd.crosstab(clips.block % 4, clips.label)
    assert (counts.min() > 0).all() and (counts.max() - counts.min() <= 7).all()


def test_pairs_of_donors_share_a_block_and_large_donor_components_do_not(tmp_path):
    pairs = [clip(f"f{n}", f"p{n}", label=1, donor=f"p{n ^ 1}") for n in range(10)]
    ring = [clip(f"g{n}", f"q{n}", label=1, donor=f"q{(n + 1) % 10}") for n in range(10)]
    grouping = group(tmp_path, d=pairs + ring)
    blocks = column(grouping, "block")
    assert blocks["f4"] == blocks["f5"] and blocks.nunique() == 15 and grouping.audits["d"]["groups"] == 20


def test_another_dataset_of_the_same_footage_does_not_separate_donor_pairs(tmp_path):
    pairs = [clip(f"f{n}", f"p{n}", label=1, donor=f"p{n ^ 1}") for n in range(200)]
    actors = [clip(f"f{n}", f"p{n}", label=1, donor=f"actor{(n + 1) // 4}") for n in range(200)]
    blocks = column(group(tmp_path, d=pairs, e=actors), "block")
    assert all(blocks[f"f{n}"] == blocks[f"f{n ^ 1}"] for n in range(200)) and blocks.nunique() > 50
