"""Small valid datasets, made without footage."""

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.common.files import digest, remove
from operadata.common.tables import read_arrow, write_table
from operadata.media.images import to_png

HOSTILE = "<script>alert(1)</script> | [x](y) **b**"
FOLDERS = ("frames", "audio", "motion", "cues")


def png(height, width, level=0):
    return to_png(np.full((height, width), level, np.uint8))


def path_of(folder, table):
    return folder / table / "part-00000.parquet" if table in FOLDERS else folder / f"{table}.parquet"


def save(folder, table, rows):
    write_table(path_of(folder, table), rows, getattr(schemas, table.upper()))


def rows_of(folder, table):
    return read_arrow(path_of(folder, table)).to_pylist()


def change(folder, table, clip_id, **values):
    """Set values in every row of one clip."""
    save(folder, table, [row | values if row["clip_id"] == clip_id else row for row in rows_of(folder, table)])


def rename(folder, names):
    for table in ("clips", "groups", "splits", *FOLDERS):
        rows = rows_of(folder, table)
        save(folder, table, [row | {"clip_id": names.get(row["clip_id"], row["clip_id"])} for row in rows])


def clip(dataset, person, method, take=""):
    clip_id = f"{person}/{method or 'real'}{take}.mp4"
    return {
        "clip_id": clip_id,
        "path": clip_id,
        "label": int(bool(method)),
        "method": method,
        "identity": person,
        "source": f"{person}/real.mp4" if method else None,
        "sha256": digest(dataset, clip_id),
        **{"codec": "h264", "width": 640, "height": 480, "fps": 25, "n_frames": 50, "duration_s": 2},
        **{"bytes_per_frame": 900, "audio_codec": "aac", "sample_rate": 16000, "channels": 1, "audio": "present"},
        "n_crops": 2,
    }


def make_dataset(folder):
    """Write `ann`, `bo` and `cy` into train, val and test of protocol `main`, each with a real clip and a fake."""
    places = {"ann": "train", "bo": "val", "cy": "test"}
    clips = [clip(folder.name, person, method) for person in places for method in (None, "swap")]
    crop = {"samplings": ["2 frames"], "box": [100, 100, 200, 200], "confidence": 0.9, "face_size": 100}
    crop |= {"visible": 1, "contrast": 30, "sharpness": 50}
    frames = [crop | {"frame_index": i, "time_s": i / 25, "image": png(256, 256, 100 + i)} for i in (5, 40)]
    motion = {"mouths": png(2400, 48), "faces": png(4800, 96), "features": np.zeros(7200), "mask": [True] * 50}
    each = {
        "frames": frames,
        "audio": [{"start_s": 0, "log_mel": np.zeros(12800), "mask": [True] * 160}],
        "motion": [motion | {"start_s": 0}],
        "cues": [{"look": [1.0], "background": [1.0], "leading_silence_s": 0}],
    }
    save(folder, "clips", clips)
    for table, rows in each.items():
        save(folder, table, [row | {"clip_id": one["clip_id"]} for one in clips for row in rows])
    people = [
        {"clip_id": one["clip_id"], "person": one["identity"], "group": f"{folder.name}/{one['identity']}", "block": 0}
        for one in clips
    ]
    save(folder, "groups", people)
    placed = {"protocol": "main", "fold": 0, "leaks": False}
    save(folder, "splits", [row | placed | {"split": places[row["person"]]} for row in people])
    for table in ("rejects", "matches", "dropped"):
        save(folder, table, [])
    return folder


def make_noise(folder, seed, people=10, takes=1, paired=True):
    """Write clips whose cues are unrelated to their labels. A person's takes of one class are near copies."""
    random = np.random.default_rng(seed)
    clips, cues = [], []
    for person in range(people):
        for method in (None, "swap") if paired else ((None, "swap")[person % 2],):
            facts = {"bytes_per_frame": random.uniform(500, 5000), "sample_rate": int(random.choice([16000, 48000]))}
            base = random.normal(size=174)
            for take in range(takes):
                clips.append(clip("noise", f"p{person}", method, take or "") | facts)
                values = base + 0.05 * random.normal(size=174)
                cues.append(
                    {"clip_id": clips[-1]["clip_id"], "spectrum": values[:160], "background": values[160:172]}
                    | {"leading_silence_s": abs(values[172]), "audio_lag_s": values[173]}
                )
    remove(folder)
    save(folder, "clips", clips)
    save(folder, "cues", cues)
    return folder


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)
