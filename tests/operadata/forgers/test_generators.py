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
from operadata.forgers import launcher
from operadata.forgers.animating import frontal_frames
from operadata.forgers.dataset import forge_dataset
from operadata.forgers.painting import UNIT_FACE
from operadata.forgers.program import Program
from operadata.forgers.registry import generator_files, locate
from operadata.forgers.track import Track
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


def test_earlier_fakes_need_no_generator(checkout, tmp_path, phrase):
    job = job_for(tmp_path, EXTERNAL[:1], generators={"wav2lip": generator()})
    built = forge([phrase], tmp_path, tmp_path, job)
    shutil.rmtree(checkout)
    clips, folders = with_hashes([phrase], tmp_path, tmp_path / "memo.json"), (tmp_path / "new", tmp_path / "new-cache")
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


@pytest.mark.parametrize("name", EXTERNAL)
def test_a_generator_that_changes_nothing_gives_the_real_clips_pictures_and_size(checkout, tmp_path, song, name):
    built = generate([song], tmp_path, (name,), "same", "given")
    real, fake = (tmp_path / "out" / clip.built for clip in built.values())
    assert np.array_equal(pictures(fake), pictures(real))
    assert fake.stat().st_size == real.stat().st_size
    assert not np.allclose(heard(fake), heard(real), atol=0.01)


@pytest.mark.parametrize("name", EXTERNAL)
@pytest.mark.slow
def test_what_a_generator_draws_is_not_darkened_and_has_no_hard_edge(checkout, tmp_path, phrase, singer, name):
    white = film(tmp_path, "white", [np.full_like(image, 228) for image in singer.images[:18]], singer.sound)
    fake = generate([replace(white, keypoints=phrase.keypoints)], tmp_path, (name,), "grey", "given")[f"{name}/white"]
    picture = pictures(tmp_path / "out" / fake.built)[0]
    x, y = singer.keypoints[TRIMMED][2].astype(int)
    assert picture[y - 5 : y + 5, x - 5 : x + 5].mean() == pytest.approx(128, abs=1.5)
    assert np.abs(np.diff(picture[y], axis=0)).max() < 40


def test_sadtalker_gets_other_frames_until_it_finds_a_face(checkout, tmp_path, phrase):
    assert generate([phrase], tmp_path, ("sadtalker",), "picky", "given")["sadtalker/song"].built
    assert len({file.read_bytes() for file in checkout.glob("portrait-*")}) == 3


@pytest.mark.slow
def test_a_face_that_sadtalker_never_finds_is_a_reject(checkout, tmp_path, phrase):
    fake = generate([phrase], tmp_path, ("sadtalker",), "blind", "given")["sadtalker/song"]
    assert fake.problem == "no face: SadTalker found none in the 3 most frontal frames"


def test_the_most_frontal_frames_come_first_and_lie_apart():
    turns = np.abs(np.arange(30) - 20) / 50
    rows = np.ones((30, 16))
    rows[:, 4:14] = 40 * UNIT_FACE.ravel()
    rows[:, 8] += 40 * turns  # The nose moves sideways.
    assert frontal_frames(Track(rows, np.full(30, "")), 3) == [20, 15, 25]


def test_a_generator_that_keeps_failing_alike_is_not_given_the_other_clips(checkout, tmp_path, phrase):
    clips = [replace(phrase, clip_id=f"song-{number}", end_s=0.5 + number / 25) for number in range(5)]
    with pytest.raises(InputError, match="2 more were not tried"):
        generate(clips, tmp_path, ("wav2lip",), "crash", "given")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_weights_load_as_wav2lips_script_expects(tmp_path, monkeypatch):
    import torch

    layer, scripted, plain = torch.nn.Linear(2, 2), str(tmp_path / "scripted.pt"), str(tmp_path / "plain.pth")
    torch.jit._trace.trace(layer, torch.zeros(2)).save(scripted)
    torch.save({"state_dict": layer.state_dict()}, plain)
    assert launcher.is_torchscript(scripted) and not launcher.is_torchscript(plain)
    monkeypatch.setattr(torch, "load", torch.load)
    launcher.accept_torchscript()
    for path in (scripted, plain):
        assert torch.equal(torch.load(path)["state_dict"]["weight"], layer.weight)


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


def test_a_crash_is_retried_and_then_fails_the_run(checkout, tmp_path, phrase):
    with pytest.raises(InputError, match=r"(?s)exit status 1.*MemoryError: no room\n.*\nwav2lip/song,,"):
        generate([phrase], tmp_path, ("wav2lip",), "crash")
    assert not (tmp_path / "out").exists()
    (checkout / "repaired").touch()
    for clip in (phrase, replace(phrase, identity="another")):
        assert generate([clip], tmp_path, ("wav2lip",), "crash")["wav2lip/song"].built
    assert (checkout / "calls").read_text().count("call") == 3


def test_shipped_keypoints_align_both_classes(checkout, tmp_path, phrase):
    built = generate([phrase], tmp_path, EXTERNAL, detector="given")
    real, dubbed, animated = (
        np.array(list(read_keypoints(tmp_path / "out" / built[name].keypoints).values()))
        for name in ("song", "wav2lip/song", "sadtalker/song")
    )
    assert real.shape == dubbed.shape == animated.shape == (18, 5, 2)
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
