"""Stands in for the script of Wav2Lip, SadTalker, MuseTalk or LatentSync.

It has their options, output paths and ways of writing video, but only tints the face. `--act` is its own option, and
chooses what to draw or a way to fail.
"""

import argparse
import logging
import os
import subprocess
import sys
import time
import wave
from pathlib import Path

import cv2

HERE = Path(__file__).resolve().parent


def parse(*options):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in options:
        parser.add_argument(option, required=True, **({"nargs": 4, "type": int} if option == "--box" else {}))
    for switch in ("--still", "--use_float16", "--enable_deepcache"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--act")
    args = parser.parse_args()
    assert not {"PYTHONPATH", "VIRTUAL_ENV", "OMP_NUM_THREADS"} & set(os.environ)
    with (HERE / "calls").open("a") as calls:
        calls.write(f"call {os.environ.get('CUDA_VISIBLE_DEVICES')}\n")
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


def draw(region, act):
    if act == "grey":
        region[:] = 128
    elif act != "same":
        region[..., 0] = 255


def draw_in_the_middle(image, act):
    quarter = len(image) // 4
    draw(image[quarter:-quarter, quarter:-quarter], act)
    return image


def load(path):
    video = cv2.VideoCapture(path)
    assert video.get(cv2.CAP_PROP_FPS) == 25
    while (image := video.read()[1]) is not None:
        yield image


def save(path, images):
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"mp4v"), 25, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()


def wav2lip():
    args = parse("--checkpoint_path", "--face", "--audio", "--outfile", "--box")
    check_names(args.face, args.audio, args.outfile)
    assert Path(args.checkpoint_path).is_file() and args.audio.endswith(".wav")
    images, (top, bottom, left, right) = list(load(args.face)), args.box
    for image in images:
        draw(image[top:bottom, left:right], args.act)
    count = {"short": len(images) - 3, "half": len(images) // 2}.get(args.act, frames_of_sound(args.audio) - 3)
    save("temp/result.avi", [images[index % len(images)] for index in range(count)])


def sadtalker():
    import imageio.v2 as imageio

    args = parse("--checkpoint_dir", "--source_image", "--driven_audio", "--result_dir", "--preprocess")
    check_names(args.source_image, args.driven_audio, args.result_dir)
    assert args.preprocess == "full" and args.still and frames_of_sound(args.driven_audio) > 21
    assert any(Path(args.checkpoint_dir).glob("*.safetensors")) and Path("gfpgan/weights").is_dir()
    image = cv2.imread(args.source_image)
    if args.act in ("picky", "blind"):
        seen = len(list(HERE.glob("portrait-*")))
        cv2.imwrite(str(HERE / f"portrait-{seen}.png"), image)
        if seen == 0:  # As SadTalker did until 2026.
            raise TypeError("can not detect the landmark from source image")
        if seen == 1 or args.act == "blind":
            logging.getLogger("src.utils.croper").warning("No facial landmarks detected. Using the full source frame")
    draw_in_the_middle(image, args.act)
    with imageio.get_writer("temp.mp4", format="FFMPEG", fps=25) as writer:
        for _ in range(frames_of_sound(args.driven_audio)):
            writer.append_data(image[..., ::-1].copy())
    folder = Path(args.result_dir, time.strftime("%Y_%m_%d_%H.%M.%S"))
    folder.mkdir(parents=True)
    enlarged = 2 if args.act == "grey" else 1  # As a face enhancer does.
    save(f"{folder}.mp4", [cv2.resize(frame, None, fx=enlarged, fy=enlarged) for frame in load("temp.mp4")])


def musetalk():
    args = parse("--inference_config", "--unet_model_path", "--unet_config", "--version")
    assert Path(args.unet_model_path).is_file() and Path(args.unet_config).is_file()
    task = dict(line.strip().split(": ") for line in Path(args.inference_config).read_text().splitlines()[1:])
    check_names(*task.values())
    assert frames_of_sound(task["audio_path"])
    images = [draw_in_the_middle(image, args.act) for image in load(task["video_path"])]
    save(f"results/{args.version}/{task['result_name']}", images)


def latentsync():
    files = "--video_path", "--audio_path", "--video_out_path"
    args = parse("--unet_config_path", "--inference_ckpt_path", "--guidance_scale", *files)
    assert Path(args.inference_ckpt_path).is_file() and frames_of_sound(args.audio_path)
    images = [draw_in_the_middle(image, args.act) for image in load(args.video_path)]
    save(args.video_out_path, [255 - image for image in images] if args.act == "reframe" else images)


if __name__ == "__main__":
    scripts = {"--face": wav2lip, "--source_image": sadtalker, "--version": musetalk, "--video_path": latentsync}
    next(script for option, script in scripts.items() if option in sys.argv)()
