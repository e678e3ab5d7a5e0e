"""Adding footage, and listing it again after it has changed or become unreachable."""

import shutil

import pytest

from assets.study.footage import recorded_clips
from assets.versioning.sync import sync
from operabench.commands.add import add
from operadata.common.errors import InputError
from operadata.layouts import availability, inventory
from tests.operadata.layouts import trees
from tests.operadata.layouts.trees import put, put_text
from tests.operadata.making import encode, numbered
from tests.workspaces import TINY, new_workspace

pytestmark = pytest.mark.integration
CLIPS = ["li/b.mp4", "mei/a.mp4"]


@pytest.fixture(scope="module")
def empty_workspace(tmp_path_factory):
    return new_workspace(tmp_path_factory.mktemp("add") / "study", TINY)


@pytest.fixture
def workspace(empty_workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(empty_workspace.root, tmp_path / "study"))
    monkeypatch.setattr(availability, "RETRY_DELAYS_S", (0, 0))
    return empty_workspace.find()


def add_clips(path, replace=False, append=False):
    add("clips", path, None, None, ["none"], False, [], replace, append)


def usable(workspace):
    return [clip.path for clip in recorded_clips(workspace, "clips") if not clip.problem]


def test_adding_other_footage_under_a_used_name_needs_replace(workspace, tmp_path, capsys):
    add_clips(put(tmp_path / "old", CLIPS))
    other = put(tmp_path / "new", ["mei/a.mp4", "bo/c.mp4"])
    with pytest.raises(InputError, match=r"1 of its files are not in .*\(li/b.mp4\).* --replace"):
        add_clips(other)
    assert (usable(workspace), workspace.location("clips")) == (CLIPS, tmp_path / "old")
    add_clips(other, replace=True)
    assert "1 added (bo/c.mp4); 1 dropped (li/b.mp4)" in capsys.readouterr().out
    assert usable(workspace) == ["bo/c.mp4", "mei/a.mp4"]


@pytest.mark.parametrize("manifest", [False, True])
def test_a_colleagues_clips_are_not_taken_as_deleted(workspace, tmp_path, monkeypatch, manifest):
    ours, theirs = put(tmp_path / "ours", CLIPS), put(tmp_path / "theirs", ["bo/c.mp4", "bo/d.mp4"])

    def list_in_manifests(*paths):
        for root in (ours, theirs) if manifest else ():
            put_text(root / "clips.csv", "path,label\n" + "".join(f"{path},real\n" for path in paths))

    list_in_manifests(*CLIPS)
    add_clips(ours)
    monkeypatch.chdir(shutil.copytree(workspace.root, tmp_path / "clone", ignore=shutil.ignore_patterns(".operabench")))
    clone, everything = workspace.find(), ["bo/c.mp4", "bo/d.mp4", *CLIPS]
    list_in_manifests(*everything)
    add_clips(theirs, append=True)
    assert sync(clone)[1] == [] and usable(clone) == everything

    shutil.copy(clone.inventory("clips"), workspace.inventory("clips"))
    assert sync(workspace)[1] == [] and usable(workspace) == everything
    (theirs / "bo/c.mp4").unlink()
    list_in_manifests(*everything[1:])
    sync(clone)
    assert usable(clone) == everything[1:]


def test_appending_never_overwrites_a_clip(workspace, tmp_path):
    add_clips(put(tmp_path / "old", CLIPS))
    put_text(tmp_path / "new/mei/a.mp4", "another aria")
    with pytest.raises(InputError, match=r"other footage under these names: mei/a\.mp4"):
        add_clips(tmp_path / "new", append=True)


def test_a_manifest_replaces_the_old_layout(workspace, tmp_path, capsys):
    add_clips(root := put(tmp_path / "set", CLIPS))
    add_clips(put_text(root / "clips.csv", "path,label\nli/b.mp4,fake\nmei/a.mp4,real"))
    assert [clip.label for clip in recorded_clips(workspace, "clips")] == [1, 0]
    assert "layout changed from folders to manifest" in capsys.readouterr().out


def test_uncut_recordings_are_noticed(workspace, tmp_path, capsys):
    (root := tmp_path / "my archive").mkdir()
    encode(root / "aria.mp4", numbered(50), rate=8)
    add_clips(root)
    assert "operabench cut" not in capsys.readouterr().out
    encode(root / "gala.mp4", (255 - image if n > 25 else image for n, image in enumerate(numbered(50))), rate=8)
    add_clips(root)
    said = capsys.readouterr().out
    assert "uncut recordings (gala.mp4)" in said and f"operabench cut '{root}' --out clips-clips.csv" in said


def test_a_chosen_layout_is_kept_while_it_fits(workspace, tmp_path):
    root = trees.dfd(trees.faceforensics(tmp_path / "set"))
    add("clips", root, "dfd", None, None, False, [])
    add_clips(root)
    assert len(usable(workspace)) == 3


@pytest.mark.parametrize("fault", ["link", "mount point", "whole mount point", "manifest", "split lists"])
def test_unreachable_footage_is_retried_and_never_dropped(workspace, tmp_path, monkeypatch, fault):
    root = put(tmp_path / "set", CLIPS)
    disk = root if fault == "whole mount point" else root / "li"
    if fault == "split lists":
        root = trees.faceforensics(tmp_path / "public")
        disk = root / "splits"
    if fault in ("link", "split lists"):
        link, disk = disk, disk.rename(tmp_path / "disk")
        link.symlink_to(disk)
    if fault == "manifest":
        put_text(root / "clips.csv", "path,label\nli/b.mp4,real\nmei/a.mp4,real")
    add_clips(root)
    before = workspace.inventory("clips").read_bytes()

    away = disk.rename(tmp_path / "away")
    if "mount point" in fault:
        disk.mkdir()
    with pytest.raises(InputError, match=r"broken link|is now empty|no longer there"):
        sync(workspace)
    assert workspace.inventory("clips").read_bytes() == before

    monkeypatch.setattr(availability.time, "sleep", lambda seconds: away.replace(disk))
    sync(workspace)
    assert workspace.inventory("clips").read_bytes() == before


def test_a_file_that_cannot_be_opened_is_retried_and_never_dropped(workspace, tmp_path, monkeypatch):
    add_clips(root := put(tmp_path / "set", CLIPS))
    clips = recorded_clips(workspace, "clips")
    away = (root / CLIPS[0]).rename(tmp_path / "away")
    with pytest.raises(InputError, match=r"cannot be opened \(li/b.mp4\)"):
        inventory.with_hashes(clips, root, tmp_path / "memo.json")
    monkeypatch.setattr(availability.time, "sleep", lambda seconds: away.replace(root / CLIPS[0]))
    assert inventory.with_hashes(clips, root, tmp_path / "memo.json") == clips


def test_deleted_footage_leaves_the_inventory(workspace, tmp_path):
    add_clips(root := put(tmp_path / "set", [*CLIPS, "mei/c.mp4"]))
    shutil.rmtree(root / "li")
    (root / "mei/c.mp4").unlink()
    sync(workspace)
    assert usable(workspace) == ["mei/a.mp4"]
