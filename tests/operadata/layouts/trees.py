"""Builds miniature copies of each layout. A builder fills `root`, calling `write(path)` for each video or still."""

import io
import json
import tarfile
import tempfile
from pathlib import Path

FF_METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures")
FF_PAIRS = {"train": ("000", "003"), "val": ("001", "004"), "test": ("002", "005")}


def put(root, names, write=Path.touch):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write(root / name)
    return root


def put_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def put_tar(path, names, write=Path.touch, mode="w", format=tarfile.GNU_FORMAT):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(path, mode, format=format) as archive:
        for number, name in enumerate(names):
            file = Path(scratch, f"{number}{Path(name).suffix}")
            write(file)
            member = tarfile.TarInfo(name)
            member.size = file.stat().st_size
            archive.addfile(member, io.BytesIO(file.read_bytes()))
    return path


def put_workbook(path, rows, edit=lambda sheet: None):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(path)
    return path


def manifest(root, write=Path.touch):
    put(root, ["mei/a.mp4", "mei/a_lips.mp4", "007/b.mp4"], write)
    rows = ["path,label,identity,method,source", "mei/a.mp4,real,mei,,", "007/b.mp4,real,007,,"]
    put_text(root / "clips.csv", "\n".join([*rows, "mei/a_lips.mp4,fake,mei,wav2lip,mei/a.mp4"]))
    return root


def folders(root, write=Path.touch):
    return put(root, ["real/mei/a.mp4", "real/cheng/b.mp4", "fake/wav2lip/mei/a.mp4", "fake/swap/cheng/c.mp4"], write)


def as_crops(write=Path.touch):
    """Returns a `write` function that turns each video into DeepfakeBench's folder of crops."""

    def write_crops(path):
        folder = path.parent.parent if path.parent.name == "videos" else path.parent
        folder = next((top for top in path.parents if top.name in ("original_videos", "method_A", "method_B")), folder)
        put(folder, [f"frames/{path.stem}/{number:03}.png" for number in (0, 9)], write)

    return write_crops


def faceforensics(root, write=Path.touch, quality="c23", pairs=FF_PAIRS):
    for split, (first, second) in pairs.items():
        for target, donor in ((first, second), (second, first)):
            fakes = [f"manipulated_sequences/{method}/{quality}/videos/{target}_{donor}.mp4" for method in FF_METHODS]
            put(root, [f"original_sequences/youtube/{quality}/videos/{target}.mp4", *fakes], write)
        put_text(root / f"splits/{split}.json", json.dumps([[first, second]]))
    origins = {name: f"tube{name} 0" for pair in pairs.values() for name in pair}
    put_text(root / "splits/conversion_dict.json", json.dumps(origins))
    return put(root, ["manipulated_sequences/Deepfakes/masks/videos/000_003.mp4"])


def dfd(root, write=Path.touch):
    reals = [f"original_sequences/actors/c23/videos/{actor}__kitchen_pan.mp4" for actor in ("01", "02")]
    fake = "manipulated_sequences/DeepFakeDetection/c23/videos/01_02__kitchen_pan__YVGY8LOK.mp4"
    return put(root, [*reals, fake], write)


def celeb_df(root, write=Path.touch):
    reals = ["Celeb-real/id0_0000.mp4", "Celeb-real/id1_0002.mp4", "YouTube-real/00170.mp4"]
    put_text(root / "List_of_testing_videos.txt", "1 YouTube-real/00170.mp4\n0 Celeb-synthesis/id1_id0_0002.mp4")
    return put(root, [*reals, "Celeb-synthesis/id0_id1_0000.mp4", "Celeb-synthesis/id1_id0_0002.mp4"], write)


def deeperforensics(root, write=Path.touch, reals=True):
    for split, name in {"train": "000_M101", "val": "001_W005", "test": "002_W006"}.items():
        put_text(root / f"lists/splits/{split}.txt", f"{name}.mp4\n")
        put(
            root,
            [f"manipulated_videos/{variant}/{name}.mp4" for variant in ("end_to_end", "end_to_end_level_3")],
            write,
        )
        if reals:
            put(root, [f"original_sequences/youtube/c23/videos/{name[:3]}.mp4"], write)
    return put(root, ["source_videos/M101/M101_BlendShape_camera_front.mp4"], write)


def wilddeepfake(root, write=Path.touch, packed=True):
    for part in ("real_train", "real_test", "fake_train", "fake_test"):
        frames = [f"./1/{part[:4]}/{sequence}/{frame}.png" for sequence in (0, 7) for frame in (9, 10)]
        if packed:
            put_tar(root / part / "1.tar.gz", frames, write, mode="w:gz" if part == "real_test" else "w")
        else:
            put(root / part, frames, write)
    return root


def ffhq(root, write=Path.touch):
    entries = {}
    for index, photo in {0: "a", 1: "a", 60000: "b"}.items():
        path = f"images1024x1024/{index // 1000:02}000/{index:05}.png"
        put(root, [path], write)
        entries[index] = {"metadata": {"photo_url": f"https://example.org/{photo}"}, "image": {"file_path": path}}
    put_text(root / "ffhq-dataset-v2.json", json.dumps(entries, indent=2))
    return root


def forgerynet(root, write=Path.touch, packed=False):
    videos = {
        "16/aa/real.mp4": "1 {} 0 90 0 0 0 0",
        "1/bb/fake.mp4": "1 {} 0 90 1 1 1 3",
        "1/cc/mixed.mp4": "2 {} 0 40 0 40 50 1 1 1 3",
    }
    lists = {
        "video_list.txt": "\n".join(line.format(f"train_video_release/{name}") for name, line in videos.items()),
        "image_list.txt": "17/dd/frame1.jpg 0 0 0\n2/ee/frame1.jpg 1 2 11\n",
    }
    files = [f"Training/video/train_video_release/{name}" for name in videos] + [
        f"Training/{folder}/train_release/{name}/frame1.jpg"
        for folder in ("spatial_localize", "image")
        for name in ("17/dd", "2/ee")
    ]
    if packed:
        put_tar(root / "Training.tar", files, write)
        contents = iter(lists.values())
        put_tar(root / "train_list.tar", lists, lambda path: put_text(path, next(contents)))
        return root
    for name, text in lists.items():
        put_text(root / "Training" / name, text)
    return put(root, files, write)


def fakeavceleb(root, write=Path.touch):
    lines = ["source,target1,target2,method,category,type,race,gender,path,"]
    for targets, kind, name in [
        ("-,-,real,A", "RealVideo-RealAudio", "00109.mp4"),
        ("fake.mp4,-,rtvc,B", "RealVideo-FakeAudio", "00109_fake.mp4"),
        ("id00076,-,wav2lip,C", "FakeVideo-RealAudio", "00109_id00076_wavtolip.mp4"),
        ("id00166,id00173,fsgan-wav2lip,D", "FakeVideo-FakeAudio", "00109_id00166_oWwEIXM3oZQ_id00173_wavtolip.mp4"),
    ]:
        folder = f"{kind}/Asian (East)/men/id00076"
        put(root / folder, [name], write)
        lines.append(f"id00076,{targets},{kind},Asian (East),men,{name},FakeAVCeleb/{folder}")
    put_text(root / "meta_data.csv", "\n".join(lines))
    return root


def dfdc(root, write=Path.touch):
    entries = {
        "aaaaaaaaaa.mp4": {"label": "REAL", "split": "train"},
        "bbbbbbbbbb.mp4": {"label": "FAKE", "split": "train", "original": "aaaaaaaaaa.mp4"},
    }
    put_text(put(root / "dfdc_train_part_0", entries, write) / "metadata.json", json.dumps(entries))
    put_text(put(root / "test", ["cccccccccc.mp4"], write) / "labels.csv", "filename,label\ncccccccccc.mp4,1\n")
    return root


def dfdc_preview(root, write=Path.touch):
    entries = {
        "original_videos/1003254/1003254_A_001.mp4": {"label": "real", "set": "train"},
        "original_videos/2090100/2090100_C_002.mp4": {"label": "real", "set": "test"},
        "method_A/1003254/1003254_A/1255229_1003254_A_001.mp4": {"label": "fake", "set": "train"},
        "method_B/2090100/2090100_C/2005778_2090100_C_002.mp4": {"label": "fake", "set": "test"},
    }
    put_text(put(root, entries, write) / "dataset.json", json.dumps(entries))
    return root


def deepfakebench(root, write=Path.touch):
    return faceforensics(root, as_crops(write))


BUILDERS = {
    build.__name__.replace("_", "-"): build
    for build in (
        *(manifest, folders, faceforensics, dfd, celeb_df, deeperforensics),
        *(wilddeepfake, ffhq, forgerynet, fakeavceleb, dfdc, dfdc_preview, deepfakebench),
    )
}
