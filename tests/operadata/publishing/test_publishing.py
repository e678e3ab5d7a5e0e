import html
import re

import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

from operadata.common.errors import InputError
from operadata.common.files import write_json
from operadata.common.spreadsheets import from_cell
from operadata.media.images import from_bytes
from operadata.publishing import sheets
from operadata.publishing.card import About, dataset_card
from operadata.publishing.names import safe_name
from operadata.publishing.release import write_release
from operadata.publishing.sheets import write_sheets
from tests.operadata.datasets import HOSTILE, change, read_csv, rename, rows_of, save

NAMES = {"ann/real.mp4": "../../up", "ann/swap.mp4": "=1+1", "bo/real.mp4": "Take", "cy/real.mp4": "take"}
NAMES |= {"bo/swap.mp4": HOSTILE, "cy/swap.mp4": "梅" * 300}
MATCH = {"kind": "same person", "dataset": "opera", "other_dataset": "opera", "similarity": 0.9}


def test_the_card_gives_the_counts_and_the_audits(folder):
    assert "left-out.csv" not in dataset_card("opera", folder, About())
    change(folder, "clips", "ann/swap.mp4", method="mouth-redraw", path="videos/a.mp4", built="videos/a.mp4")
    change(folder, "splits", "cy/swap.mp4", leaks=True)
    save(folder, "splits", [row for row in rows_of(folder, "splits") if row["clip_id"] != "bo/swap.mp4"])
    save(folder, "dropped", [{"clip_id": "bo/swap.mp4", "protocol": "main", "fold": 0, "reason": "donor"}])
    save(folder, "rejects", [{"identity": "bo", "reason": "no face", "frame_index": index} for index in (None, 1, 2)])
    save(folder, "shortcuts", [{"probe": "audio", "method": "all", "auc": 0.987, "n_clips": 6, "verdict": "shortcut"}])
    audit = {"faces": "checked", "threshold": 0.61, "groups": 3, "assigned_identities": 0}
    audit |= {"largest_group": {"name": "ann", "clips": 2, "share": 0.333}}
    audit |= {"official_crossings": {"identities": list("abcdef"), "origins": [], "files": ["x.mp4"]}}
    write_json(folder / "identities.json", audit)
    card = dataset_card("opera", folder, About("folders", "CC BY 4.0", "", "", True, {"faces": "cascade"}))
    for line in (
        "The footage is rendered",
        "built-in stand-ins** (mouth-redraw)",
        "| fake | swap | 2 | 2 | 4 |",
        "| no face | 1 | 2 |",
        "`videos/left-out.csv` lists any",
        "| bo | 1 | 2 | 2 |",
        "| main | 0 | 1 / 1 | 1 / 0 | 1 / 1 | 1 |",
        "| main | 0 of 1 (0.0%) | 1 of 2 (50.0%) |",
        "| main | donor | 1 |",
        "cosine of 0.61",
        "ann, with 2 clips (33%)",
        "Identities in more than one published split: 6 (a, b, c, d, e, …).\n- Files in",
        "| audio | all | 0.99 | 6 | shortcut |",
        "- Licence: CC BY 4.0\n- Consent: not stated",
        "| faces | cascade |",
    ):
        assert line in card


def test_the_card_shows_who_was_lost_and_why(folder):
    lost = [{"identity": "jing", "reason": reason} for reason in ("face too small", "no face", "no face")]
    lost += [{"identity": "ann", "reason": "mouth hidden"}] * 4 + [{"reason": "unreadable"}]
    frames = [{"identity": name, "reason": "too blurred", "frame_index": 3} for name in ("ann", "bo")]
    save(folder, "rejects", lost + frames)
    crops = rows_of(folder, "frames")
    hidden = [row["clip_id"] == "cy/real.mp4" or row["frame_index"] == 5 for row in crops]
    save(folder, "frames", [row | {"mouth_hidden": flag} for row, flag in zip(crops, hidden, strict=True)])
    card = dataset_card("opera", folder, About())
    assert "no clip left: 1 of 4** (jing)." in card
    assert (
        "| jing | 3 | 0 | 0 | no face, face too small | 0 |\n| not stated | 1 | 0 | 0 | unreadable | 0 |\n"
        "| ann | 4 | 1 | 2 | mouth hidden | 0 |\n| cy | 0 | 0 | 2 |  | 1 |\n| bo | 0 | 1 | 2 | too blurred | 0 |\n"
    ) in card


def test_tables_from_before_hidden_mouths_give_a_card_and_a_release(built, tmp_path):
    shard = built / "frames/part-00000.parquet"
    pq.write_table(pq.read_table(shard).drop_columns("mouth_hidden"), shard)
    assert "By person" not in dataset_card("opera", built, About())
    assert write_release(built, tmp_path / "out").startswith("12 images")


def test_a_plain_card_claims_nothing_and_truncates_long_tables(folder):
    save(folder, "rejects", [{"identity": f"p{n}", "reason": "no face"} for n in range(100)])
    card = dataset_card("opera", folder, About())
    assert "rendered" not in card and "stand-in" not in card
    assert card.count("audit\n\nNot checked.") == 2
    assert "70 more rows are not shown" in card


def test_the_card_keeps_text_as_text(folder):
    def rendered(text):
        change(folder, "clips", "bo/swap.mp4", method=text)
        save(folder, "rejects", [{"identity": text, "reason": text}])
        save(folder, "matches", [MATCH | {"clip_id": text, "other_identity": text}])
        card = dataset_card(text, folder, About(text, text, text, text, False, {text: text}))
        return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(card)

    text = HOSTILE + " ![i](j) `c` _e_ ~~s~~ &amp; \\|\n\n# heading"
    plain, hostile = rendered("PLAIN"), rendered(text)
    assert re.findall("<[^>]*>", hostile) == re.findall("<[^>]*>", plain)
    assert html.unescape(hostile).count(" ".join(text.split())) == plain.count("PLAIN")


def test_names_never_collide_or_leave_their_folder():
    texts = ["a/b", "a-b", "a_b", "A_b", "a b", "..", ".", "", "con", "é", "e\u0301", "梅" * 300, "梅" * 301, "a\n"]
    names = [safe_name(text) for text in texts]
    assert len({name.casefold() for name in names}) == len(texts)
    assert all(re.fullmatch(r"[\w~-]+", name) and len(name.encode()) < 255 for name in names)
    assert "con" not in names


@pytest.fixture
def built(folder):
    (folder / "README.md").write_text("card")
    (folder / "videos").mkdir()
    (folder / "videos/a.mp4").write_bytes(b"video")
    change(folder, "clips", "ann/swap.mp4", built="videos/a.mp4", method="real")
    change(folder, "clips", "bo/swap.mp4", method="../m")
    rename(folder, NAMES)
    return folder


def test_a_release_holds_every_crop_whatever_the_names(built, tmp_path):
    out = tmp_path / "out"
    assert write_release(built, out).startswith("12 images of 6 clips, and 1 videos")
    metadata = read_csv(out / "metadata.csv")
    assert sorted(out.rglob("*.png")) == sorted(out / name for name in metadata["file_name"])
    for row, crop in zip(metadata.itertuples(), rows_of(built, "frames"), strict=True):
        assert (from_cell(row.clip_id), int(row.frame_index)) == (crop["clip_id"], crop["frame_index"])
        assert (out / row.file_name).read_bytes() == crop["image"]
        assert re.fullmatch(r"images/[\w~-]+/[\w~-]+/\d+\.png", row.file_name)
        assert row.file_name.startswith("images/real/") == (row.label == "0")
    assert list(read_csv(out / "splits/main/fold-0/train.csv")["clip_id"]) == ["../../up", "'=1+1"]
    assert len(read_csv(out / "clips.csv")) == 6
    assert (out / "README.md").read_bytes().endswith((built / "README.md").read_bytes())
    for name in ("videos/a.mp4", "audio/part-00000.parquet", "motion/part-00000.parquet"):
        assert (out / name).read_bytes() == (built / name).read_bytes()


def test_a_release_is_all_or_nothing(built, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "mine.txt").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        write_release(built, out)
    (out / "mine.txt").unlink()
    (built / "frames/part-00000.parquet").unlink()
    with pytest.raises(InputError, match="frames is missing"):
        write_release(built, out)
    assert sorted(tmp_path.iterdir()) == [built, out]
    assert not any(out.iterdir())


@pytest.mark.integration
def test_sheets_show_every_clip_and_its_findings_as_text(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "PAGE_CLIPS", 4)
    rename(folder, NAMES)
    save(folder, "matches", [MATCH | {"clip_id": HOSTILE, "other_clip_id": "take", "other_identity": HOSTILE}])
    index = write_sheets(folder, tmp_path / "sheets")
    first = index.read_text("utf-8")
    pages = first + (index.parent / re.findall(r'href="(.*?)"', first)[0]).read_text("utf-8")
    shown = [html.unescape(name) for name in re.findall("<h2>(.*?)</h2>", pages)]
    assert shown[0] == HOSTILE and sorted(shown) == sorted(NAMES.values())
    assert "same person; matches take" in first and "exclusions/opera.csv" in first
    assert "<script" not in pages and "http" not in pages
    images = {index.parent / name for name in re.findall(r'src="(.*?)"', pages)}
    assert len(images) == 6
    for image in images:
        sheet = from_bytes(image.read_bytes(), grey=True)
        assert sheet[64, [64, 192]].tolist() == pytest.approx([105, 140], abs=2)
        assert 0 < (sheet[130:, :128] > 128).sum() < (sheet[130:, 128:] > 128).sum()


def test_sheets_replace_only_their_own_files(folder, tmp_path):
    out = write_sheets(folder, tmp_path / "sheets").parent
    (out / "mine.jpg").touch()
    before = set(out.iterdir())
    rename(folder, {"bo/swap.mp4": "new"})
    write_sheets(folder, out)
    assert len(before - set(out.iterdir())) == 1 and (out / "mine.jpg").exists()
    (out / "index.html").write_text("mine")
    with pytest.raises(InputError, match="was not written by"):
        write_sheets(folder, out)
    assert (out / "index.html").read_text() == "mine"
