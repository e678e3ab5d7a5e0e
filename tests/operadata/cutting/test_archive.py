"""Cutting recordings of real people."""

import shutil
from contextlib import nullcontext
from dataclasses import replace

import cv2
import numpy as np
import pytest

from operadata.common import clip_cache, cluster
from operadata.common.errors import InputError
from operadata.common.pool import Task
from operadata.cutting import part, recordings
from operadata.cutting.appearances import people_file, read_appearances
from operadata.cutting.archive import cut_archive
from operadata.cutting.people import assign, list_people, reject
from operadata.cutting.thumbnails import thumbnail
from operadata.faces.config import Faces
from operadata.layouts import read_layout
from operadata.media.writer import write_video
from operadata.settings import FaceSettings
from tests.clusters import ray_cluster
from tests.operadata.cutting.recordings import Role, Shot, film, score, solos
from tests.operadata.making import all_frames

SIZE = {"width": 426, "height": 240}


@pytest.fixture(scope="module")
def faces(shared):
    return Faces(FaceSettings(), shared / "face-models")


@pytest.fixture(scope="module")
def takes(shared):
    return {name: [(shared / f"data/talking-heads/{name}/real.mp4", 0)] for name in ("p02", "p04", "p07")}


@pytest.fixture(scope="module")
def gala(tmp_path_factory, shared, takes):
    """A poster, a solo that dissolves into a duet, a wide view, and the soloist again."""

    def role(name, lips="heard", x=0.0, side=0.9):
        return Role(name, takes[name][0], lips, x, side, False)

    edit = [
        Shot("poster", [], 0, 36, 0, 0, False, 3),
        Shot("solo", [role("p02")], 36, 80, 0, 16, False, 1),
        Shot("duet", [role("p04", x=-0.42, side=0.7), role("p07", "unheard", 0.42, 0.7)], 96, 186, 16, 0, False, 2),
        Shot("wide", [role("p04", side=0.3)], 186, 216, 0, 0, False, 4),
        Shot("solo", [role("p02", side=0.7)], 216, 260, 0, 0, False, 5),
    ]
    return film(tmp_path_factory.mktemp("gala") / "gala.mp4", edit, shared, **SIZE), edit


@pytest.fixture
def cut_parts(monkeypatch):
    """Cuts in this process, which saves starting workers, and lists the parts that were cut."""
    done = []

    def run_tasks(_pool, work, parts, _timeout_s):
        for position, one in enumerate(parts):
            yield position, Task(work, one).run()
            done.append((one.recording.path.name, one.start_s))

    monkeypatch.setattr(clip_cache, "open_pool", nullcontext)
    monkeypatch.setattr(clip_cache, "run_tasks", run_tasks)
    return done


@pytest.fixture(scope="module")
def first_cut(gala, faces):
    return cut_archive([gala[0]], gala[0].with_name("clips.csv"), faces)


@pytest.fixture
def manifest(gala, first_cut, tmp_path):
    return shutil.copytree(gala[0].parent, tmp_path / "archive") / "clips.csv"


def test_every_appearance_gets_a_row_and_every_second_a_reason(gala, first_cut, manifest):
    counts = score({"gala.mp4": gala[1]}, rows := read_appearances(manifest), **SIZE)
    assert [counts[key] for key in ("rows", "found", "grouped", "names", "mixed", "false")] == [4, 4, 4, 3, 0, 0]
    assert [one.lips for one in sorted(rows[1:3], key=lambda one: one.face_x)] == ["in sync", "moving"]
    assert sum(first_cut.seconds.values()) == pytest.approx(260 / 25)
    assert all(0.6 < first_cut.seconds[why] < 2.5 for why in ("photograph", "face too small", "transition"))
    listing = read_layout("manifest", manifest)
    assert {clip.clip_id for clip in listing.clips} == {one.clip_id for one in rows} and not listing.notes


def test_a_clone_has_thumbnails_without_the_cache(manifest):
    one = read_appearances(manifest)[0]
    saved = thumbnail(manifest, one)
    shutil.rmtree(manifest.with_name(".clips.csv.cut"))
    pictures = [cv2.imdecode(np.frombuffer(data, np.uint8), 0).ravel() for data in (saved, thumbnail(manifest, one))]
    assert 0.7 < np.corrcoef(pictures)[0, 1] < 1


def test_adding_a_recording_cuts_only_that_one_and_keeps_the_edits(manifest, faces, takes, shared, cut_parts):
    soloist, left, right, encore = sorted(read_appearances(manifest), key=lambda one: (one.start_s // 1, one.face_x))
    assign(manifest, [soloist.clip_id, encore.clip_id], "梅兰芳")
    reject(manifest, [left.clip_id])
    edited = read_appearances(manifest)
    manifest.with_name("gala.mp4").rename(manifest.with_name("1957.mp4"))
    film(manifest.with_name("tour.mp4"), solos(takes, 40), shared, **SIZE)
    account = cut_archive([manifest.parent], manifest, faces)
    rows = read_appearances(manifest)
    assert cut_parts == [("tour.mp4", 0)] and (account.recordings, account.newly_cut, account.notes) == (2, 1, [])
    assert rows[:4] == [replace(one, path="1957.mp4") for one in edited]
    new = [(one.identity, one.left_out) for one in rows[4:]]
    assert new == [("梅兰芳", ""), (left.identity, "rejected"), (right.identity, "")]

    manifest.with_name("1957.mp4").unlink()
    assert "whose rows were kept: 1 (1957.mp4)" in cut_archive([manifest.parent], manifest, faces).notes[0]
    assert read_appearances(manifest) == rows and len(cut_parts) == 1


def test_parts_give_the_same_rows_and_a_stopped_cut_resumes(gala, first_cut, faces, tmp_path, monkeypatch, cut_parts):
    def stopping(one, folder):
        if one.start_s:
            raise KeyboardInterrupt
        part.cut_part(one, folder)

    monkeypatch.setattr(recordings, "PART_S", 6)
    monkeypatch.setattr(recordings, "header_duration_s", lambda path: 1)  # As a header that is wrong.
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recordings, "cut_part", stopping)
        cut_archive([gala[0]], tmp_path / "clips.csv", faces)
    account = cut_archive([gala[0]], tmp_path / "clips.csv", faces)
    assert cut_parts == [("gala.mp4", 0), ("gala.mp4", 6)]
    whole, joined = (
        [(a.start_s, a.end_s, a.identity, a.lips) for a in cut.appearances] for cut in (first_cut, account)
    )
    assert joined == whole


@pytest.mark.parametrize("dissolve", [0, 20])
def test_faces_alone_separate_people_when_no_shot_is_seen(
    faces, takes, shared, tmp_path, monkeypatch, cut_parts, dissolve
):
    first, second, _ = solos(takes, 40)
    edit = [replace(first, after=dissolve), replace(second, start=40 + dissolve, end=80 + dissolve, before=dissolve)]
    monkeypatch.setattr(part, "find_shots", lambda sketches: np.zeros(len(sketches), int))
    account = cut_archive([film(tmp_path / "a.mp4", edit, shared, **SIZE)], tmp_path / "clips.csv", faces)
    before, after = account.appearances
    assert before.identity != after.identity and before.end_s <= (40 + dissolve / 2) / 25 <= after.start_s


def test_a_painted_face_that_the_detector_doubts_is_followed(faces, shared, tmp_path, cut_parts):
    image = cv2.resize(all_frames(shared / "data/opera/030.webp")[0], (640, 360))
    write_video(tmp_path / "jing.mp4", (np.roll(image, 2 * frame, axis=1) for frame in range(36)), None)
    (one,) = cut_archive([tmp_path], tmp_path / "clips.csv", faces).appearances
    assert faces.finder().scan(image) == [] and one.lips == "hidden"
    assert np.hypot(one.face_x - 352, one.face_y - 172) < one.face_size / 2


def test_unusable_files_are_named(manifest, faces, shared, cut_parts):
    shutil.copy(manifest.with_name("gala.mp4"), manifest.with_name("copy.mp4"))
    shutil.copy(shared / "cases/half-copied.mp4", manifest.parent)
    manifest.with_name("broken.mp4").write_text("no video")
    said = "\n".join(cut_archive([manifest.parent], manifest, faces).lines())
    assert "skipped: 1 (copy.mp4)" in said and "half-copied.mp4 is truncated" in said
    assert "broken.mp4 was not cut: unreadable" in said
    with pytest.raises(InputError, match=r"no recording to cut.\nbroken\.mp4"):
        cut_archive([manifest.with_name("broken.mp4")], manifest.with_name("other.csv"), faces)


def test_a_manifest_of_ones_own_is_refused_before_any_work(manifest, faces, cut_parts):
    (own := manifest.with_name("own.csv")).write_text("path,label\ngala.mp4,real\n")
    with pytest.raises(InputError, match="was not written by `operabench cut`"):
        cut_archive([manifest.with_name("gala.mp4")], own, faces)
    assert not cut_parts and not people_file(own).exists()


@pytest.mark.slow
def test_a_cluster_gives_the_same_manifest(manifest, faces):
    with ray_cluster(1) as (address, _), cluster.using(address):
        cut_archive([manifest.with_name("gala.mp4")], manifest.with_name("ray.csv"), faces)
    assert list_people(manifest.with_name("ray.csv")) == list_people(manifest)
