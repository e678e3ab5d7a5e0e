"""`operabench export`."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from assets.stages.shared.splits import read_splits
from assets.study.workspace import CURVES, NOT_RUN, Workspace
from detectors.base import Detector
from detectors.data.crop_store import open_crops
from detectors.deploy import export as onnx
from detectors.deploy.cards import CARD, WEIGHTS, training_datasets
from detectors.deploy.model_card import README
from detectors.deploy.saving import load_model
from detectors.engine.onnx_runtime import open_session
from operabench.models import Model
from operadata.common.errors import InputError
from operadata.common.files import atomic_write, write_json

GRAPH, INT8, FACTS = "model.onnx", "model.int8.onnx", "export.json"
EXPORTED = (GRAPH, INT8, FACTS, CARD, WEIGHTS, README, CURVES, NOT_RUN)
"""An earlier export is replaced only if it holds nothing else."""
CALIBRATION_CROPS, TEST_CROPS = 64, 2000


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
    ours = EXPORTED if (out / FACTS).exists() else ()
    if others := [f for f in out.rglob("*") if f.is_file() and f.name not in ours]:
        raise InputError(f"{out} holds other files, such as {min(others)}. Name a new folder with --out.")
    workspace = _home(model, run) if int8 else None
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
                facts[member.name] |= _quantise(workspace, model, card, detector, graph, copy / INT8)
        write_json(partial / FACTS, facts)
    print(f"Exported to {out}")


def _home(model: Model, run: str) -> Workspace:
    homes = [workspace for workspace in model.workspaces() if workspace.model(run).exists()]
    if not homes:
        raise InputError(
            f"--int8 calibrates on the validation crops of {run}. Run it in the workspace that trained it."
        )
    return homes[0]


def _quantise(
    workspace: Workspace, model: Model, card: Mapping[str, Any], detector: Detector, graph: bytes, out: Path
) -> dict[str, Any]:
    """Calibrates on validation crops, and measures on test crops."""
    logging.getLogger().setLevel(logging.ERROR)  # The quantiser's advice on graphs.
    names = training_datasets(card["trained_on"])[-1]
    clips = read_splits(workspace, card["protocol"], names)
    clips = clips[(clips["fold"] == (card["fold"] or 0)) & (clips["split"] != "train")]
    folders, sampling = {name: workspace.data(name) for name in names}, model.preprocessing.frames.name
    with open_crops(folders, clips, sampling, workspace.cache("crops"), model.recipe.reads_windows) as crops:
        val, test = (crops.of_clips(clips[clips["split"] == split]) for split in ("val", "test"))
        small, test = (
            onnx.quantised(graph, detector, detector.read(val.at_most(CALIBRATION_CROPS))),
            test.at_most(TEST_CROPS),
        )
        out.write_bytes(small)
        aucs = []
        for session in map(open_session, (graph, small)) if test.rows["label"].nunique() == 2 else ():
            scores = np.concatenate(
                [onnx.run_graph(session, detector, batch)["score"] for batch in detector.read(test)]
            )
            aucs.append(float(roc_auc_score(test.rows["label"], scores)))
    change = f"goes from {aucs[0]:.3f} to {aucs[1]:.3f}" if aucs else "is undefined, since they hold one class"
    print(f"  {INT8} has {len(small) / 1e6:.1f} MB. On {len(test)} test crops, AUC {change}.")
    return {"int8_megabytes": len(small) / 1e6, "test_crops": len(test)} | dict(
        zip(("auc", "int8_auc"), aucs, strict=False)
    )
