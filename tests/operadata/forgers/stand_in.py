"""Stands in for `inference.py` of Wav2Lip or SadTalker: the same options and output paths, but it only tints the face.

`--act` is its own option, and chooses a way to fail.
"""

import argparse
import os
import subprocess
import sys
import time
import wave
from pathlib import Path

import cv2

HERE = Path(__file__).parent


def parse(*options):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in options:
        parser.add_argument(option, required=True, **({"nargs": 4, "type": int} if option == "--box" else {}))
    parser.add_argument("--still", action="store_true")
    parser.add_argument("--act")
    args = parser.parse_args()
    assert not {"PYTHONPATH", "VIRTUAL_ENV", "OMP_NUM_THREADS"} & set(os.environ)
    with (HERE / "calls").open("a") as calls:
        calls.write("call\n")
    if args.act == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        (HERE / "pids").write_text(f"{os.getpid()} {child.pid}")
        time.sleep(60)
    if args.act == "crash" and not (HERE / "repaired").exists():
        print("\r 50%|##  | 1/2 [00:01<00:01, 1.3it/s]", file=sys.stderr)
        raise MemoryError("no room")
    if args.act == "nothing":
        print("found no face")
        sys.exit(0)
    return args


def frames_of_sound(name):
    with wave.open(name) as sound:
        assert (sound.getframerate(), sound.getnchannels()) == (16_000, 1)
        return sound.getnframes() // 640


def check_names(*names):
    for name in names:
        assert name.replace(".", "", 1).isalnum(), name


def save(path, images):
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"mp4v"), 25, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()


def wav2lip():
    args = parse("--checkpoint_path", "--face", "--audio", "--outfile", "--box")
    check_names(args.face, args.audio, args.outfile)
    assert Path(args.checkpoint_path).is_file() and Path("temp").is_dir() and args.audio.endswith(".wav")
    video, images = cv2.VideoCapture(args.face), []
    assert video.get(cv2.CAP_PROP_FPS) == 25
    top, bottom, left, right = args.box
    while (image := video.read()[1]) is not None:
        image[top:bottom, left:right, 0] = 255
        images.append(image)
    count = {"short": len(images) - 3, "half": len(images) // 2}.get(args.act, frames_of_sound(args.audio) - 3)
    save(args.outfile, [images[index % len(images)] for index in range(count)])


def sadtalker():
    args = parse("--checkpoint_dir", "--source_image", "--driven_audio", "--result_dir", "--preprocess")
    check_names(args.source_image, args.driven_audio, args.result_dir)
    assert args.preprocess == "full" and args.still
    assert any(Path(args.checkpoint_dir).glob("*.safetensors")) and Path("gfpgan/weights").is_dir()
    image = cv2.imread(args.source_image)
    quarter = len(image) // 4
    image[quarter:-quarter, quarter:-quarter, 0] = 255
    folder = Path(args.result_dir, time.strftime("%Y_%m_%d_%H.%M.%S"))
    folder.mkdir(parents=True)
    save(f"{folder}.mp4", [cv2.resize(image, None, fx=2, fy=2)] * frames_of_sound(args.driven_audio))


if __name__ == "__main__":
    wav2lip() if "--face" in sys.argv else sadtalker()
