import multiprocessing
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from operadata.clips import REAL, Clip
from operadata.common.errors import InputError, TransientError
from operadata.faces.keypoint_files import read_keypoints
from operadata.forgers.dataset import forge_dataset
from operadata.forgers.program import Program
from operadata.forgers.registry import generator_files, locate
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import with_hashes
from operadata.media.images import to_png
from operadata.settings import Generator
from tests.operadata.forgers.forging import KEPT, TRIMMED, film, forge, heard, job_for, pictures

pytestmark = pytest.mark.integration

CHECKOUT = "my code; v1.2"
EXTERNAL = ("wav2lip", "sadtalker")
WAV2LIP_OPTIONS = ["--checkpoint_path", "c", "--face", "f", "--audio", "a", "--outfile", "o", "--box", *"0101"]


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / CHECKOUT
    (folder / "gfpgan/weights").mkdir(parents=True)
    (folder / "checkpoints").mkdir()
    for name in ("wav2lip_gan.pth", "SadTalker_V0.0.2_256.safetensors", "README.md"):
        (folder / "checkpoints" / name).touch()
    shutil.copy(Path(__file__).with_name("stand_in.py"), folder / "inference.py")
    return folder


def generator(act=None, **fields):
    return Generator(
        **{"checkout": CHECKOUT, "python": sys.executable, "flags": ["--act", act] if act else []} | fields
    )


def generate(clips, folder, names, act=None, detector="cascade"):
    return forge(clips, folder, folder, job_for(folder, names, detector, None, dict.fromkeys(names, generator(act))))


@pytest.fixture
def song(tmp_path, singer, in_process):
    return film(tmp_path, "a song's $name.v2", singer.images, singer.sound, singer.keypoints, clip_id="song")


def test_earlier_fakes_need_no_generator(checkout, tmp_path, song):
    job = job_for(tmp_path, EXTERNAL[:1], generators={"wav2lip": generator()})
    built = forge([song], tmp_path, tmp_path, job)
    shutil.rmtree(checkout)
    clips, folders = with_hashes([song], tmp_path, tmp_path / "memo.json"), (tmp_path / "new", tmp_path / "new-cache")
    with pytest.raises(InputError, match="is not a folder"):
        forge_dataset(clips, tmp_path, *folders, job, Exclusions())
    assert forge_dataset(clips, tmp_path, *folders, job, Exclusions(), [tmp_path / "out"]) == list(built.values())


def test_the_person_at_the_position_is_forged(checkout, tmp_path, singer, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    duet = [np.hstack([cv2.resize(image[40:280, 40:280], (320, 320)), image]) for image in singer.images]
    x, y = singer.keypoints[TRIMMED].mean(axis=0).astype(int).tolist()
    clip = film(tmp_path, "duet", duet, singer.sound, face_x=x + 320.0, face_y=float(y), face_size=110.0)
    (tmp_path / "still.png").write_bytes(to_png(duet[0]))
    clips = [clip, film(tmp_path, "mute", duet[:3]), Clip("still", "still.png", REAL)]
    built = generate(clips, tmp_path, EXTERNAL)
    real = pictures(tmp_path / "out" / built["duet"].built)
    for name in EXTERNAL:
        record = built[f"{name}/duet"]
        assert (record.problem, record.face_x) == ("", pytest.approx(x + 320, abs=10))
        fake = pictures(tmp_path / "out" / record.built)
        assert fake.shape == real.shape
        assert fake[:, y - 20 : y + 20, x + 300 : x + 340, 2].mean(axis=(1, 2)).min() > 240
        assert np.abs(fake[0] - real[0])[:, :320].mean() < 3
        assert np.abs(fake[0] - real[0])[:, 320:, :2].mean() < 4
        assert heard(tmp_path / "out" / record.built).std() == pytest.approx(0.05, rel=0.08)
        assert built[f"{name}/mute"].problem.startswith("no sound: ")
        assert built[f"{name}/still"].problem.startswith("not a video: ")


def test_a_few_missing_frames_are_filled_in(checkout, tmp_path, song):
    fake = generate([song], tmp_path, ("wav2lip",), "short")["wav2lip/song"]
    assert len(pictures(tmp_path / "out" / fake.built)) == KEPT


@pytest.mark.parametrize(
    ("name", "act", "detail"),
    [
        ("wav2lip", "half", f"its video has 12 of {KEPT} frames"),
        ("wav2lip", "nothing", "it wrote no video; it said: found no face"),
        ("sadtalker", "nothing", "it wrote no video; it said: found no face"),
    ],
)
def test_a_clean_exit_is_not_trusted(checkout, tmp_path, song, name, act, detail):
    with pytest.raises(InputError, match=f"the generator failed: {detail}"):
        generate([song], tmp_path, (name,), act)


def test_a_crash_is_retried_and_then_fails_the_run(checkout, tmp_path, song):
    with pytest.raises(InputError, match=r"(?s)exit status 1.*MemoryError: no room\n.*\nwav2lip/song,,"):
        generate([song], tmp_path, ("wav2lip",), "crash")
    assert not (tmp_path / "out").exists()
    (checkout / "repaired").touch()
    for clip in (song, replace(song, identity="another")):
        assert generate([clip], tmp_path, ("wav2lip",), "crash")["wav2lip/song"].built
    assert (checkout / "calls").read_text().count("call") == 3


def test_shipped_keypoints_align_both_classes(checkout, tmp_path, song):
    built = generate([song], tmp_path, EXTERNAL, detector="given")
    real, dubbed, animated = (
        np.array(list(read_keypoints(tmp_path / "out" / built[name].keypoints).values()))
        for name in ("song", "wav2lip/song", "sadtalker/song")
    )
    assert real.shape == dubbed.shape == animated.shape == (KEPT, 5, 2)
    assert np.allclose(dubbed, real, atol=0.01)
    assert np.allclose(animated, real, atol=0.01)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", ["time-out", "kill"])
def test_a_generator_and_its_children_end_with_the_work(checkout, tmp_path, ending):
    installation, pids = locate("wav2lip", generator("hang"), tmp_path), checkout / "pids"
    if ending == "time-out":
        with pytest.raises(TransientError, match="timed out"):
            Program(installation, tmp_path, 2).run_script(WAV2LIP_OPTIONS)
    else:
        run = Program(installation, tmp_path, 60).run_script
        worker = multiprocessing.get_context("spawn").Process(target=run, args=[WAV2LIP_OPTIONS])
        worker.start()
        eventually(lambda: pids.exists() and pids.read_text())
        worker.kill()
        worker.join()
    eventually(lambda: all(has_ended(int(pid)) for pid in pids.read_text().split()))


def test_the_script_and_weights_fingerprint_a_generator(checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (checkout / "python").symlink_to(sys.executable)
    under_home = generator(checkout=f"~/{CHECKOUT}", python="python")
    names = [[file.name for file in generator_files(name, under_home, Path("elsewhere"))] for name in EXTERNAL]
    assert names[0] == ["inference.py", "wav2lip_gan.pth"]
    assert names[1] == ["inference.py", "SadTalker_V0.0.2_256.safetensors", "wav2lip_gan.pth"]
    assert locate("wav2lip", under_home, tmp_path).python == checkout / "python"


@pytest.mark.parametrize("name", EXTERNAL)
@pytest.mark.parametrize(
    "fault",
    [
        {"checkout": "absent"},
        {"checkout": "."},
        {"python": "absent"},
        {"python": "inference.py"},
        {"checkpoint": "absent"},
        {"checkpoint": "gfpgan"},
        {"flags": ["--resize_factor", "2", "--preprocess=crop"]},
    ],
    ids=str,
)
def test_what_is_missing_is_named(checkout, tmp_path, name, fault):
    with pytest.raises(InputError, match=f"generators.{name}.{next(iter(fault))}"):
        generator_files(name, generator(**fault), tmp_path)
