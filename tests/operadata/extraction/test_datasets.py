"""Many clips: the tables, the cache, and runs that go wrong."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import psutil
import pytest
from PIL import Image

from operadata.common.errors import InputError
from operadata.common.reuse import AbsentFootageError
from operadata.extraction import dataset
from operadata.extraction.store import TABLES
from operadata.layouts.exclusions import Exclusions
from tests.operadata.extracting import build, contents, job, listed
from tests.operadata.layouts.trees import BUILDERS, forgerynet, put
from tests.operadata.making import encode, singer, tone

pytestmark = pytest.mark.integration


def writer():
    """Returns a function that writes a different small still or video on each call."""
    numbers = count()

    def write(path):
        number = next(numbers)
        images = [image[48:272, 48 + number // 40 :][:, :224] for image in singer()[0][number % 40 :][:3]]
        if path.suffix in (".png", ".jpg"):
            Image.fromarray(images[0]).save(path, compress_level=1)
        else:
            encode(path, images)

    return write


def table(out, name):
    return pd.read_parquet(out / name if (out / name).is_dir() else out / f"{name}.parquet")


@pytest.mark.parametrize("layout", [*BUILDERS, "forgerynet packed"])
def test_every_layout_extracts(tmp_path, in_process, layout):
    root, out = tmp_path / "set", tmp_path / "out"
    BUILDERS[layout](root, writer()) if layout in BUILDERS else forgerynet(root, writer(), packed=True)
    clips = listed(root, layout.split()[0])
    summary = build(root, out, job(count=1, detector="given"), clips=clips)
    assert [clip_id for clip_id, _ in summary.rejected_clips] == [clip.clip_id for clip in clips if clip.problem]
    clips = [clip for clip in clips if not clip.problem]
    assert summary.decoded == len(clips) > 0
    assert table(out, "clips")[["clip_id", "label"]].to_numpy().tolist() == [[c.clip_id, c.label] for c in clips]
    assert table(out, "frames")["clip_id"].tolist() == [clip.clip_id for clip in clips]


def test_awkward_names_and_bad_files(tmp_path):
    root, out = tmp_path / "my 数据", tmp_path / "out"
    good = "梅 兰芳/贵妃醉酒 1:2 %d.MP4"
    put(root, [good], lambda path: encode(path, singer()[0], sound={"samples": tone(440, 2)}))
    put(
        root,
        ["梅 兰芳/.DS_Store", "梅 兰芳/._clip.mp4", "b/page.mp4", "b/page.jpg"],
        lambda path: path.write_text("no"),
    )
    put(root, ["b/stage.mp4"], lambda path: encode(path, [singer()[0][0][:32]] * 3))
    summary = build(root, out, job(windows=True))
    assert (summary.clips, summary.crops, len(summary.rejected_clips)) == (1, 8, 3)
    rejects = dict(table(out, "rejects")[["path", "reason"]].to_numpy())
    assert rejects == {"b/page.mp4": "unreadable", "b/page.jpg": "unreadable", "b/stage.mp4": "no face"}
    for name, schema in TABLES.items():
        assert list(table(out, name)) == schema.names
        assert name == "rejects" or set(table(out, name)["clip_id"]) == {good}
    assert table(out, "clips").loc[0, ["identity", "width", "fps", "audio"]].tolist() == ["梅 兰芳", 320, 25, "present"]


def test_tables_without_rows_still_open(tmp_path, in_process):
    build(put(tmp_path / "set", ["a/empty.mp4"]), tmp_path / "out")
    for name, schema in TABLES.items():
        assert table(tmp_path / "out", name).shape == (name == "rejects", len(schema))


def test_only_what_changed_is_decoded(tmp_path, in_process):
    root, out, write = tmp_path / "set", tmp_path / "out", writer()
    assert build(put(root, ["a/1.mp4", "b/2.mp4"], write), out).decoded == 2
    assert build(put(root, ["a/0.mp4"], write), out).decoded == 1
    (root / "b").rename(root / "c")
    assert build(root, out).decoded == 0
    write(root / "a/1.mp4")
    assert build(root, out).decoded == 1
    build(root, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
    for changed in (job(count=2), job(min_size=32), replace(job(), version="next")):
        assert build(root, out, changed).decoded == 3


def test_a_damaged_cache_entry_is_made_again(tmp_path, in_process):
    root, out = put(tmp_path / "set", ["a/1.mp4", "b/2.mp4"], writer()), tmp_path / "out"
    build(root, out)
    before = contents(out)
    entry = next(tmp_path.glob("out-cache/*/*/rows.arrow"))
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)
    assert build(root, out).decoded == 1 and contents(out) == before


def test_unreachable_footage_fails_the_run_and_loses_nothing(tmp_path, in_process):
    root, out = put(tmp_path / "set", ["a/1.mp4", "b/2.mp4"], writer()), tmp_path / "out"
    clips = listed(root)
    (root / "a").rename(tmp_path / "unplugged")
    with pytest.raises(InputError, match=r"(?s)set/a/1\.mp4.*No such file.*exclusions/.*\na/1\.mp4,,"):
        build(root, out, clips=clips)
    assert not out.exists()
    assert build(root, out, clips=clips, exclusions=Exclusions({"a/1.mp4": "lost"})).clips == 1
    (tmp_path / "unplugged").rename(root / "a")
    summary = build(root, out, clips=clips)
    assert (summary.clips, summary.decoded) == (2, 1)


@pytest.mark.parametrize("fault", ["unplugged", "truncated", "another video"])
def test_a_file_that_is_disturbed_and_restored_gives_its_own_rows(tmp_path, in_process, monkeypatch, fault):
    root, out, write = tmp_path / "set", tmp_path / "out", writer()
    path = put(root, ["a/1.mp4"], write) / "a/1.mp4"
    build(root, tmp_path / "undisturbed")
    original, extract_clip = path.read_bytes(), dataset.extract_clip

    def disturbed(*args):
        monkeypatch.setattr(dataset, "extract_clip", extract_clip)
        {"unplugged": path.unlink, "truncated": lambda: os.truncate(path, 100)}.get(fault, lambda: write(path))()
        try:
            return extract_clip(*args)
        finally:
            path.write_bytes(original)

    monkeypatch.setattr(dataset, "extract_clip", disturbed)
    assert build(root, out).clips == 1
    assert contents(out) == contents(tmp_path / "undisturbed")


def test_clips_without_hashes_are_refused(tmp_path):
    root = put(tmp_path / "set", ["a/1.mp4"])
    with pytest.raises(ValueError, match="no hash"):
        build(root, tmp_path / "out", clips=[replace(listed(root)[0], sha256="")])


def test_exclusions_decode_nothing(tmp_path, in_process):
    root, out = put(tmp_path / "set", ["a/1.mp4", "b/2.mp4"], writer()), tmp_path / "out"
    build(root, out)
    assert build(root, out, exclusions=Exclusions({"a/1.mp4": "mime"}, {"b/2.mp4": {1: "sleeve"}})).decoded == 0
    assert table(out, "frames")["frame_index"].tolist() == [0, 2]
    assert table(out, "rejects")["detail"].tolist() == ["mime", "sleeve"]


def test_another_machine_reuses_the_rows_without_the_footage(tmp_path, in_process):
    root = put(tmp_path / "set", ["a/1.mp4", "b/2.mp4", "c/3.png"], writer())
    encode(root / "a/sung.mp4", [image[48:272, 48:272] for image in singer()[0][:25]], sound={"samples": tone(440, 1)})
    (root / "b/broken.mp4").write_bytes(b"not a video")
    clips, work, theirs = listed(root), job(count=3, windows=True), tmp_path / "theirs"
    fewer = Exclusions(frames={"b/2.mp4": {1: "sleeve"}, "c/3.png": {0: "mask"}})
    more = Exclusions(frames=fewer.frames | {"b/2.mp4": {0: "fan", 1: "sleeve"}})
    build(root, theirs, work, clips=clips[1:], exclusions=fewer)
    build(root, tmp_path / "whole", work, exclusions=more)
    assert len(table(theirs, "audio")) and len(table(theirs, "motion"))
    for clip in clips[1:]:
        (root / clip.path).unlink()

    def rebuild(name, work=work, exclusions=more):
        return build(root, tmp_path / name, work, clips=clips, exclusions=exclusions, earlier=[theirs])

    assert rebuild("ours").decoded == 1 and contents(tmp_path / "ours") == contents(tmp_path / "whole")
    with pytest.raises(AbsentFootageError, match=r"2 clips .* b/2\.mp4"):
        rebuild("ours", exclusions=Exclusions())
    with pytest.raises(AbsentFootageError, match="4 clips"):
        rebuild("ours", replace(work, version="next"))
    shutil.copy(tmp_path / "whole/frames/part-00000.parquet", theirs / "frames")
    with pytest.raises(AbsentFootageError, match="4 clips"):
        rebuild("after-an-edit")


def wait_for(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(root, out, prelude=""):
    code = f"""from pathlib import Path
from tests.operadata.extracting import build, listed
root, out = Path({str(root)!r}), Path({str(out)!r})
clips = listed(root)
{prelude}
build(root, out, clips=clips)"""
    return subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[3])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="a named pipe holds a worker still")
def test_a_killed_run_leaves_no_worker_and_resumes(tmp_path):
    root, out = put(tmp_path / "set", ["a/1.mp4", "a/2.mp4", "a/3.mp4"], writer()), tmp_path / "out"
    os.mkfifo(tmp_path / "pipe")
    parent = start(root, out, "from dataclasses import replace; clips[2] = replace(clips[2], keypoints='../pipe')")
    try:
        wait_for(lambda: len(list(tmp_path.glob("out-cache/??/*/rows.arrow"))) == 2)
        children = psutil.Process(parent.pid).children(recursive=True)
    finally:
        parent.kill()
        parent.wait()
    assert children
    wait_for(lambda: all(map(has_ended, children)))
    assert build(root, out).decoded == 1
    assert not list(tmp_path.glob("out-cache/.partial-*"))

    dying = "import os, operadata.common.tables as t; t.ShardWriter.write = lambda *_: os.kill(os.getpid(), 9)"
    assert start(root, out, dying).wait() == -9 and list(out.glob(".partial-*"))
    assert build(root, out).decoded == 0
    build(root, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
