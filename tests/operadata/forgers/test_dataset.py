import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import ClipError, InputError
from operadata.common.files import sha256
from operadata.common.reuse import KEYS, AbsentFootageError
from operadata.faces.keypoint_files import read_keypoints, write_keypoints
from operadata.forgers import bitrate, dataset, source
from operadata.forgers import clip as building
from operadata.forgers.mark import mark_as_built
from operadata.forgers.naming import built_stem
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import read_inventory, with_hashes
from operadata.media.images import to_png
from operadata.media.writer import write_video
from tests.operadata.forgers.forging import (
    BUILT_INS,
    FRAMES,
    KEPT,
    TRIMMED,
    contents,
    film,
    forge,
    heard,
    job_for,
    pictures,
)
from tests.operadata.making import numbered

pytestmark = pytest.mark.integration

GAP = range(12, 16)


def film_at_50_fps(path):
    """Frame n has the grey level 3n."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=50, width=64, height=64, bit_rate=4_000_000)
        for index in range(80):
            image = np.full((64, 64, 3), 3 * index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode(None))


@pytest.fixture(scope="module")
def study(tmp_path_factory, singer):
    """One run over every kind of clip."""
    root, work = tmp_path_factory.mktemp("footage"), tmp_path_factory.mktemp("work")
    images, points = singer.images, singer.keypoints
    late = np.where(np.arange(len(singer.sound)) < 6400, 0, singer.sound)
    hum = 0.02 * np.sin(2 * np.pi * 3000 * np.arange(len(late)) / 16_000)
    film_at_50_fps(root / "fast.avi")
    (root / "broken.mp4").write_bytes(b"not a video")
    (root / "still.png").write_bytes(to_png(images[0]))
    write_keypoints(root / "still.csv", {0: points[0]})
    song = film(root, "song", images, late, points, identity="mei", origin="gala", split="train")
    clips = [
        song,
        film(root, "hum", images, hum, points, identity="mei", split="train"),
        film(root, "gappy", images, None, {i: p for i, p in points.items() if i not in GAP}, identity="mei"),
        film(root, "faceless", images, None, {10: points[10]}),
        Clip("ready-made", "fast.avi", FAKE, method="other", start_s=0.2, end_s=1.4),
        Clip("still", "still.png", REAL, keypoints="still.csv"),
        Clip("broken", "broken.mp4", REAL),
        Clip("absent", "absent.mp4", REAL, problem="file missing"),
        replace(song, clip_id="unwanted"),
    ]
    exclusions = Exclusions({"unwanted": "blurred", "portrait-puppet/hum": "ugly"})
    job = job_for(work)
    built = forge(clips, root, work, job, exclusions)
    return SimpleNamespace(
        root=root, work=work, out=work / "out", clips=clips, job=job, exclusions=exclusions, built=built
    )


def test_the_listing_describes_the_folder(study):
    listed = read_inventory(study.out / "videos/clips.csv")
    assert listed == list(study.built.values())
    assert list(study.built) == sorted(study.built)
    named = {c.built: c.built_sha256 for c in listed if c.built}
    named |= {c.keypoints: c.keypoints_sha256 for c in listed if c.built and c.keypoints}
    found = {
        path.as_posix(): sha256(study.out / path)
        for path in contents(study.out)
        if path.name not in ("clips.csv", "left-out.csv", KEYS)
    }
    assert named == found


def test_a_fakes_record_names_its_source(study):
    fake, ready = study.built["mouth-redraw/song"], study.built["ready-made"]
    assert (fake.label, fake.method, fake.source, fake.driver) == (FAKE, "mouth-redraw", "song", "song")
    assert (fake.identity, fake.origin, fake.split) == ("mei", "gala", "train")
    assert (fake.path, fake.sha256) == (fake.built, fake.built_sha256)
    assert (ready.path, ready.sha256, ready.start_s) == ("fast.avi", sha256(study.root / "fast.avi"), 0.2)
    assert "mouth-redraw/ready-made" not in study.built


@pytest.mark.parametrize("forger", BUILT_INS)
def test_a_fake_differs_only_in_the_face(study, forger):
    paths = [study.out / study.built[name].built for name in ("song", f"{forger}/song")]
    real, fake = map(pictures, paths)
    assert real.shape == fake.shape == (KEPT, 320, 320, 3)
    x, y = read_keypoints(study.out / study.built["song"].keypoints)[0][3:].mean(axis=0).astype(int)
    change = np.abs(real - fake)
    assert change[:, y - 10 : y + 10, x - 20 : x + 20].mean() > 3 * change[:, :30, :30].mean()
    real, fake = map(heard, paths)
    assert np.array_equal(real, fake) and real.std() == pytest.approx(0.05, rel=0.08)


@pytest.mark.parametrize("forger", BUILT_INS)
def test_no_header_shows_a_fakes_quality(study, forger):
    headers = set()
    for name in ("song", f"{forger}/song"):
        assert b"crf=" not in (study.out / study.built[name].built).read_bytes()
        with av.open(str(study.out / study.built[name].built)) as container:
            headers.add(container.streams.video[0].codec_context.extradata)
    assert len(headers) == 1


def test_a_blurred_fake_gets_its_real_clips_size(tmp_path):
    images = [cv2.resize(image, (256, 192)) for image in numbered(50)]
    blurred = [image.copy() for image in images]
    for image in blurred:
        image[80:100, 100:130] = cv2.blur(image[80:100, 100:130], (15, 15))
    real, fake = tmp_path / "real.mp4", tmp_path / "fake.mp4"
    bitrate.write_real(real, images.__iter__, None, 23)
    mark_as_built(real)
    bitrate.write_at_size_of(real, fake, blurred.__iter__, None, 23)
    mark_as_built(fake)
    assert fake.stat().st_size == real.stat().st_size
    with av.open(str(real)) as first, av.open(str(fake)) as second:
        sizes = [sum(packet.size for packet in container.demux()) for container in (first, second)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.011)
    assert write_video(tmp_path / "plain.mp4", blurred, None) != pytest.approx(sizes[0], rel=0.02)


def test_a_long_fake_is_made_again_rather_than_held(study, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(bitrate, "MAX_HELD_BYTES", 0)
    built = forge(study.clips[:1], study.root, tmp_path, job_for(tmp_path, BUILT_INS[1:]))
    assert built["portrait-puppet/song"] == study.built["portrait-puppet/song"]


def test_a_passage_is_trimmed_and_brought_to_25_fps(study):
    built = pictures(study.out / study.built["ready-made"].built)
    assert built.mean(axis=(1, 2, 3)) / 3 == pytest.approx(np.arange(20, 60, 2), abs=1)


def test_keypoints_follow_the_built_frames(study, singer):
    real, puppet = (read_keypoints(study.out / study.built[n].keypoints) for n in ("song", "portrait-puppet/song"))
    assert np.allclose(list(real.values()), [singer.keypoints[i + TRIMMED] for i in range(KEPT)], atol=0.01)
    assert np.array_equal(list(puppet.values()), list(real.values()))


def test_frames_without_a_face_are_left_out_of_both_classes(study, singer):
    kept = [index for index in range(TRIMMED, TRIMMED + KEPT) if index not in GAP]
    for name in ("gappy", "mouth-redraw/gappy", "portrait-puppet/gappy"):
        assert len(pictures(study.out / study.built[name].built)) == len(kept)
        points = read_keypoints(study.out / study.built[name].keypoints)
        assert np.allclose(list(points.values()), [singer.keypoints[index] for index in kept], atol=0.01)
    listed = (study.out / "videos/left-out.csv").read_text()
    assert listed == "clip_id,start_s,end_s,reason\ngappy,0.48,0.64,no face\n"
    assert len(pictures(study.out / study.built["faceless"].built)) == KEPT


def test_the_sound_is_cut_with_the_frames(study):
    whole = source.Source(study.clips[1], study.root)
    kept = np.arange(KEPT) % 10 < 7
    expected, cut = whole.sound().reshape(KEPT, -1)[kept], whole.only(kept).sound().reshape(kept.sum(), -1)
    assert np.array_equal(cut[:, 80:-80], expected[:, 80:-80])
    assert cut[6, -1] == cut[7, 0] == 0 != cut[7, -1]


def test_a_hidden_mouth_is_not_dubbed(tmp_path, singer, in_process):
    def covered(frames):
        for index, image in enumerate(singer.images * 2):
            x, y = singer.keypoints[index % FRAMES][3:].mean(axis=0).astype(int)
            sleeve = (x - 60, y - 22), (x + 60, y + 70), (30, 40, 120), -1
            yield cv2.rectangle(image.copy(), *sleeve) if index in frames else image

    points = {index: singer.keypoints[index % FRAMES] for index in range(2 * FRAMES)}
    covers = {"beard": range(8, 70), "sleeve": [10, *range(40, 60)]}
    clips = [film(tmp_path, name, covered(frames), None, points) for name, frames in covers.items()]
    built = forge(clips, tmp_path, tmp_path, job_for(tmp_path, BUILT_INS[:1]))
    assert built["mouth-redraw/beard"].problem == "mouth hidden: 0 of 60 frames had a face to alter"
    lengths = {name: len(pictures(tmp_path / "out" / clip.built)) for name, clip in built.items() if clip.built}
    assert lengths["beard"] == 60 and 35 <= lengths["sleeve"] == lengths["mouth-redraw/sleeve"] <= 40
    assert (tmp_path / "out/videos/left-out.csv").read_text().splitlines()[1].startswith("sleeve,1.6,2.")


def test_titles_are_left_out_of_both_classes(shared, tmp_path, in_process):
    job = job_for(tmp_path, BUILT_INS[1:], "insightface", shared / "face-models")
    built = forge([Clip("titles", "titles.mp4", REAL)], shared / "cases", tmp_path, job)
    fake, real = (pictures(tmp_path / "out" / clip.built) for clip in built.values())
    assert fake.shape == real.shape
    assert len(real) < len(source.Source(built["titles"], shared / "cases").indices) - 10
    assert min(clip.std(axis=(1, 2)).max(axis=1).min() for clip in (real, fake)) > 2
    assert np.abs(fake - real).max(axis=(1, 2, 3)).mean() > 50


def test_a_painted_face_is_searched_for_as_in_extraction(shared, tmp_path, in_process):
    image = cv2.resize(cv2.imread(str(shared / "data/opera/030.webp")), (640, 360))
    cv2.imwrite(str(tmp_path / "bearded.png"), image)
    job = job_for(tmp_path, BUILT_INS[:1], "insightface", shared / "face-models")
    assert job.faces.finder().scan(image[..., ::-1].copy()) == []
    built = forge([Clip("bearded", "bearded.png", REAL)], tmp_path, tmp_path, job)
    assert built["mouth-redraw/bearded"].problem.startswith("mouth hidden")


def test_soundless_clips_and_stills_stay_so(study):
    assert heard(study.out / study.built["portrait-puppet/gappy"].built) is None
    files = [(study.out / study.built[name].built).read_bytes() for name in ("still", "mouth-redraw/still")]
    assert files[0] != files[1]
    assert files[0][:600] == files[1][:600]  # The header and the quantisation tables.
    assert study.built["still"].built.endswith(".jpg")


def test_failures_and_exclusions_are_listed_unbuilt(study):
    unbuilt = {name: clip.problem for name, clip in study.built.items() if not clip.built and "puppet" not in name}
    assert unbuilt == {
        "absent": "file missing",
        "broken": "unreadable: not a video, or cut off before its index",
        "unwanted": "",
        "mouth-redraw/absent": "real clip unusable: file missing",
        "mouth-redraw/broken": "real clip unusable: unreadable",
        "mouth-redraw/unwanted": "real clip unusable: excluded",
        "mouth-redraw/faceless": f"no face: 1 of {KEPT} frames had a face to alter",
    }
    excluded = study.built["portrait-puppet/hum"]
    assert (excluded.built, excluded.problem) == ("", "")


def test_a_rebuild_gives_the_same_bytes_and_drops_stale_files(study, tmp_path):
    (tmp_path / "out/videos").mkdir(parents=True)
    (tmp_path / "out/videos/old.mp4").touch()
    forge(study.clips[::-1], study.root, tmp_path, study.job, study.exclusions)
    assert contents(tmp_path / "out") == contents(study.out)


def test_another_machine_reuses_the_files_without_the_footage(study, tmp_path):
    clips, out = with_hashes(study.clips, study.root, tmp_path / "memo.json"), tmp_path / "out"
    shutil.copytree(study.out, out)

    def rebuild(cache, job=study.job):
        dataset.forge_dataset(clips, tmp_path / "absent", out, tmp_path / cache, job, study.exclusions, [out])

    rebuild("first")
    assert contents(out) == contents(study.out)
    with pytest.raises(AbsentFootageError):
        rebuild("second", replace(study.job, version="2"))
    (out / study.built["mouth-redraw/song"].built).write_bytes(b"edited")
    with pytest.raises(AbsentFootageError) as raised:
        rebuild("third")
    assert raised.value.clip_ids == ["mouth-redraw/song"]


@pytest.mark.parametrize(
    ("change", "redone"),
    [({}, []), ({"timeout_s": 5}, []), ({"seed": 1}, [*BUILT_INS]), ({"crf": 30}, ["", *BUILT_INS])],
)
def test_only_what_changed_is_redone(study, tmp_path, monkeypatch, change, redone):
    asked = []

    def record(cache, tasks, *_, **options):
        asked.extend(task.forger for task in tasks.values() if not cache.get(task.key))
        return {}, 0

    monkeypatch.setattr(dataset, "build_entries", record)
    monkeypatch.setattr(dataset, "_copy_from_cache", lambda clip, *_: (clip, {}))
    (tmp_path / "cache").symlink_to(study.work / "cache")
    forge([replace(study.clips[0], clip_id="renamed")], study.root, tmp_path, job_for(tmp_path, **change))
    assert asked == redone


@pytest.mark.parametrize("name", ["clip.mp4", "track.npz"])
def test_emptied_cache_files_are_rebuilt(study, tmp_path, in_process, name):
    shutil.copytree(study.work / "cache", tmp_path / "cache")
    for file in tmp_path.glob("cache/*/*/*"):
        if file.name in ("clip.mp4", name):
            os.truncate(file, 0)
    built = forge(study.clips[:1], study.root, tmp_path, job_for(tmp_path, BUILT_INS[:1]))
    assert built == {clip_id: study.built[clip_id] for clip_id in ("song", "mouth-redraw/song")}


def test_a_file_that_is_overwritten_and_restored_leaves_no_other_video(study, tmp_path, in_process, monkeypatch):
    root = shutil.copytree(study.root, tmp_path / "footage")

    def overwritten(*args):
        monkeypatch.setattr(building, "Source", source.Source)
        shutil.copy2(root / "hum.mp4", root / "song.mp4")
        monkeypatch.setattr(building, "mark_as_built", restored)
        return source.Source(*args)

    def restored(path, mark=building.mark_as_built):
        monkeypatch.setattr(building, "mark_as_built", mark)
        shutil.copy2(study.root / "song.mp4", root / "song.mp4")
        mark(path)

    monkeypatch.setattr(building, "Source", overwritten)
    assert forge(study.clips[:1], root, tmp_path, job_for(tmp_path, ()))["song"] == study.built["song"]


def test_another_voice_comes_from_the_same_person(study, tmp_path, in_process):
    (tmp_path / "cache").symlink_to(study.work / "cache")
    clips = [
        *study.clips[:2],
        replace(study.clips[2], split="train"),
        replace(study.clips[0], clip_id="z", identity=""),
    ]
    built = forge(clips, study.root, tmp_path, job_for(tmp_path, BUILT_INS[:1], voice="other"))
    drivers = {clip.source: clip.driver for clip in built.values() if clip.source}
    assert drivers == {"song": "hum", "hum": "song", "gappy": "gappy", "z": "z"}
    tail = heard(tmp_path / "out" / built["mouth-redraw/song"].built)[-8000:]
    assert np.abs(np.fft.rfft(tail)).argmax() * 2 == pytest.approx(3000, abs=20)


def test_long_sound_is_read_in_seamless_pieces_up_to_a_limit(study, monkeypatch):
    whole = source.Source(study.clips[0], study.root).sound()
    monkeypatch.setattr(source, "CHUNK_FRAMES", 7)
    assert np.array_equal(source.Source(study.clips[0], study.root).sound(), whole)
    monkeypatch.setattr(source, "MAX_MINUTES", 1 / 60)
    with pytest.raises(ClipError, match="too long"):
        source.Source(study.clips[0], study.root)
    source.Source(replace(study.clips[0], end_s=0.9), study.root)


def test_names_are_safe_short_and_distinct():
    ids = ["../../a", "a", "A", "a.mp4", "a#1:2", "..", "/", "con", "é", "e\u0301", "梅兰芳/贵妃醉酒.mp4", "𠀀" * 300]
    stems = [built_stem(Clip(name, name, REAL)) for name in ids]
    assert len({stem.casefold() for stem in stems}) == len(ids)
    for folder, name in (stem.split("/") for stem in stems):
        assert folder == "real"
        assert name.replace("-", "").isalnum()
        assert len(name.encode()) < 220
    assert stems[-2].startswith("real/梅兰芳-贵妃醉酒-")


@pytest.mark.parametrize(
    ("forger", "message"),
    [("wav2lips", "No forger"), ("wav2lip", "generators.wav2lip"), ("mouth-redraw", "in the dataset already")],
)
def test_bad_requests_are_named(study, tmp_path, forger, message):
    clips = [study.clips[0], replace(study.clips[4], clip_id="mouth-redraw/song")]
    with pytest.raises(InputError, match=message):
        forge(clips, study.root, tmp_path, job_for(tmp_path, (forger,)))


def test_the_registry_is_cheap_to_import():
    code = "import sys, operadata.forgers.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
