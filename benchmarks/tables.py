"""The report stage on ten million simulated scores."""

import json
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from assets.study.params_file import edit_params
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from benchmarks.common import afresh, command
from detectors.engine.score_table import EMBEDDINGS, NOTES_KEY, SCORES
from operabench.commands.init import init
from operadata import schemas
from operadata.common.files import write_json, write_text
from operadata.common.tables import open_writer, to_arrow, write_table

PEOPLE, METHODS, CROPS, SEEDS = 140, ("a", "b", "c", "d"), 32, 3
CONDITIONS = [
    "clean",
    *(f"{family}-{level}" for family in ("jpeg", "blur", "noise", "contrast", "resize") for level in range(1, 6)),
]
SHAPES = ((6, CONDITIONS), (1, [*CONDITIONS, *(f"pgd-{epsilon}" for epsilon in range(1, 125))]))


def measure(folder: Path) -> Iterator[str]:
    for runs, conditions in SHAPES:
        root = folder / f"tables-{runs}"
        count, shape = afresh(_simulate, root, runs, conditions)
        seconds, megabytes = command(root, "assets", "report", shape)
        yield f"{count:,} scores in {runs} runs: {seconds:.0f} s, {megabytes:.0f} MB"


def _simulate(root: Path, runs: int, conditions: list[str]) -> tuple[int, str]:
    with redirect_stdout(None):
        init(root, "sample", None)
    workspace, rng, names = Workspace(root), np.random.default_rng(0), [f"r{number}" for number in range(runs)]
    study = {"recipes": {name: {"detector": "han-visual"} for name in names}, "runs": {"main": names}}
    study |= {
        "datasets": {"d": {"render": {"style": "plain"}, "show_faces": False}},
        "ablations": {"all": names} if runs > 1 else {},
    }
    edit_params(root / PARAMS, lambda params: params.update(study))
    clips = pd.MultiIndex.from_product([range(PEOPLE), (None, *METHODS)], names=["person", "method"]).to_frame(
        index=False
    )
    clips = clips.assign(clip_id=clips.index.astype(str), group=clips["person"].astype(str), n_crops=CROPS)
    clips["label"] = clips["method"].notna().astype(int)
    for table in ("clips", "groups", "rejects", "shortcuts"):
        rows = clips.to_dict("records") if table in ("clips", "groups") else []
        known = [{key: value for key, value in row.items() if pd.notna(value) and key != "person"} for row in rows]
        write_table(workspace.data("d") / f"{table}.parquet", known, getattr(schemas, table.upper()))
    write_text(workspace.data("d") / "README.md", "")
    crops = clips.merge(pd.Series(range(CROPS), name="frame_index"), "cross")
    crops = crops.assign(
        protocol="main", detector="han-visual", dataset="d", trained_on="d", split="test", fold=0, leaks=False
    )
    crops = crops.assign(supervision="", pretraining="", threshold=0.5, probability=0.5, first_verdict=None, parts=None)
    for name in names:
        write_json(workspace.costs(f"main-{name}"), [])
        write_table(workspace.embeddings(f"main-{name}"), [], EMBEDDINGS)
        workspace.scores("").parent.mkdir(exist_ok=True)
        with open_writer(workspace.scores(f"main-{name}"), SCORES) as writer:
            writer.add_key_value_metadata({NOTES_KEY: json.dumps({"not_run": [], "notes": []})})
            for seed, condition in ((seed, condition) for seed in range(SEEDS) for condition in conditions):
                rows = crops.assign(run=f"main-{name}", recipe=name, seed=seed, condition=condition)
                writer.write_table(to_arrow(rows.assign(score=crops["label"] + rng.normal(size=len(crops))), SCORES))
    with chdir(root):
        return runs * SEEDS * len(conditions) * len(crops), sync(workspace)[0].stages["report"].shape
