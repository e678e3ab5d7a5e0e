"""`operabench export`: copies a model and adds its ONNX graph."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from assets.stages.shared.splits import read_splits
from assets.study.caches import using_caches
from assets.study.workspace import CURVES, NOT_RUN, Workspace
from detectors.base import Detector
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.deploy import export as onnx
from detectors.deploy.cards import CARD, WEIGHTS, validation_datasets
from detectors.deploy.model_card import README
from detectors.deploy.saving import load_model
from detectors.engine.thresholds import fit_rules
from operabench.models import Model
from operadata.common.errors import InputError
from operadata.common.files import atomic_write, write_json

GRAPH, INT8, FACTS = "model.onnx", "model.int8.onnx", "export.json"
EXPORTED = (GRAPH, INT8, FACTS, CARD, WEIGHTS, README, CURVES, NOT_RUN)
"""An earlier export is replaced only if it holds nothing else."""
MAX_VALIDATION_CROPS = 4000
MAX_AUC_CHANGE = 0.01


def export(folder: Path, out: Path | None, int8: bool) -> None:
    model = Model.open(folder)
    run = next(iter(model.cards.values()))["run"]
    out = out or Path("exports", run if folder not in model.cards else f"{run}-{folder.resolve().name}")
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} is inside the model, which export only reads. Name another folder with --out.")
    if folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} holds the model, and would be replaced. Name another folder with --out.")
    if out.is_file():
        raise InputError(f"{out} is a file. Name a folder with --out.")
    replaceable = EXPORTED if (out / FACTS).exists() else ()
    if others := [f for f in out.rglob("*") if f.is_file() and f.name not in replaceable]:
        raise InputError(f"{out} holds other files, such as {min(others)}. Name a new folder with --out.")
    workspace = _training_workspace(model, run) if int8 else None
    facts = {}
    with atomic_write(out) as partial:
        shutil.copytree(folder, partial)
        for member, card in model.cards.items():
            detector, copy = load_model(member, torch.device("cpu")), partial / member.relative_to(folder)
            graph, difference = onnx.export(detector)
            (copy / GRAPH).write_bytes(graph)
            facts[member.name] = {"megabytes": len(graph) / 1e6, "difference_from_pytorch": difference}
            print(f"{member.name}: {GRAPH} has {len(graph) / 1e6:.1f} MB, and is within {difference:.0e} of PyTorch.")
            if workspace:
                facts[member.name] |= _write_int8(workspace, model, card, detector, graph, copy / INT8)
        write_json(partial / FACTS, facts)
    print(f"Exported to {out}")


def _training_workspace(model: Model, run: str) -> Workspace:
    for workspace in model.workspaces():
        if workspace.model(run).exists():
            return workspace
    raise InputError(f"--int8 is checked on the validation crops of {run}. Run it in the workspace that trained it.")


def _write_int8(
    workspace: Workspace, model: Model, card: Mapping[str, Any], detector: Detector, graph: bytes, out: Path
) -> dict[str, Any]:
    """Write the quantised graph if it keeps the validation AUC, and return its size, AUC and own decision rules."""
    small, name = onnx.quantised(graph), out.parent.name if len(model.cards) > 1 else card["run"]
    with _validation_crops(workspace, model, card) as crops:
        if crops.rows["label"].nunique() < 2:
            raise InputError(f"{name} has no validation fakes, so an int8 copy cannot be checked. Leave out --int8.")
        scores, int8_scores = (onnx.score_graph(each, detector, crops) for each in (graph, small))
    before, after = (_aucs(crops.rows.assign(score=each["score"])) for each in (scores, int8_scores))
    changes = ", ".join(f"{level} AUC goes from {before[level]:.3f} to {after[level]:.3f}" for level in before)
    if any(abs(after[level] - before[level]) > MAX_AUC_CHANGE for level in before):
        raise InputError(
            f"{name} changes by more than {MAX_AUC_CHANGE} AUC in int8, so nothing was written. "
            f"On {len(crops)} validation crops, {changes}. Leave out --int8."
        )
    out.write_bytes(small)
    print(f"  {INT8} has {len(small) / 1e6:.1f} MB. On {len(crops)} validation crops, {changes}.")
    return {
        "int8_megabytes": len(small) / 1e6,
        "validation_crops": len(crops),
        "auc": before["frame"],
        "int8_auc": after["frame"],
        "video_auc": before["video"],
        "int8_video_auc": after["video"],
        "int8_rules": fit_rules(int8_scores, crops.rows, model.recipe),
    }


@contextmanager
def _validation_crops(workspace: Workspace, model: Model, card: Mapping[str, Any]) -> Iterator[Crops]:
    names = validation_datasets(card)
    clips = read_splits(workspace, card["protocol"], names)
    clips = clips[(clips["fold"] == (card["fold"] or 0)) & (clips["split"] == "val")]
    folders, sampling = {name: workspace.data(name) for name in names}, model.preprocessing.frames.name
    with (
        using_caches(workspace),
        open_crops(folders, clips, sampling, workspace.cache("crops"), model.recipe.reads_windows) as crops,
    ):
        scored = crops.of_clips(clips).eval_subset(model.preprocessing.scored_crops, balanced=False)
        yield scored.at_most(MAX_VALIDATION_CROPS)


def _aucs(crops: pd.DataFrame) -> dict[str, float]:
    levels = {"frame": crops, "video": crops.groupby(["dataset", "clip_id"])[["label", "score"]].mean()}
    return {level: float(roc_auc_score(rows["label"], rows["score"])) for level, rows in levels.items()}
