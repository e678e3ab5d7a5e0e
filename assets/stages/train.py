"""Trains a run's models: one per seed, and per fold unless it pretrains."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from assets.graph.stage import FACE_MODELS
from assets.stages.shared.devices import run_on_devices
from assets.stages.train_models import parent_folders, read_costs, train_members
from assets.study.parameters import Study
from assets.study.params_file import read_yaml
from assets.study.runs import Run
from assets.study.workspace import CODE, CURVES, NOT_RUN, Workspace
from detectors.deploy.cards import CARD, read_card
from detectors.deploy.model_card import README, model_card
from operadata.common.files import atomic_write, write_json, write_text
from operadata.common.spreadsheets import csv_text
from operadata.settings import Preprocessing


def run(workspace: Workspace, study: Study, run: Run) -> None:
    members = run.members(study)
    results = run_on_devices(partial(train_members, workspace, study, run), members, study.compute)
    cards: dict[str, dict[str, Any]] = {}
    not_run = {}
    with atomic_write(workspace.model(run.name)) as out:
        for (seed, fold), result in zip(members, results, strict=True):
            name = run.member(seed, fold)
            if isinstance(result, str):
                not_run[name] = result
                continue
            shutil.copytree(result, out / name)
            cards[name] = read_card(result) | _provenance(workspace, study, run, seed, fold)
            write_json(out / name / CARD, cards[name])
            write_text(out / name / README, model_card({name: cards[name]}))
        curves = [[name, row["epoch"], row["loss"], row["val_auc"]] for name in cards for row in cards[name]["history"]]
        write_text(out / CURVES, csv_text(["model", "epoch", "loss", "val_auc"], curves))
        if cards:
            write_text(out / README, model_card(cards))
        if not_run:
            write_json(out / NOT_RUN, not_run)
    write_json(workspace.costs(run.name), [read_costs(result) for result in results if isinstance(result, Path)])


def _provenance(workspace: Workspace, study: Study, run: Run, seed: int, fold: int) -> dict[str, Any]:
    recipe, start = study.recipes[run.recipe], parent_folders(workspace, run, seed, fold).get("start_from")
    return {
        "recipe": recipe.model_dump(),
        "run": run.name,
        "protocol": run.protocol,
        "seed": seed,
        "fold": fold if run.per_fold else None,
        "trained_on": run.trained_on,
        "rendered": any(study.datasets[name].render for step in run.lineage for name in step.training),
        "supervision": recipe.supervision,
        "pretraining": read_card(start)["pretraining"] if start else recipe.weights or "none",
        "preprocessing": _preprocessing(workspace, study, run).model_dump(mode="json"),
    }


def _preprocessing(workspace: Workspace, study: Study, run: Run) -> Preprocessing:
    """That of the first dataset that the run is meant for."""
    roles = study.protocols[run.protocol].roles(study.datasets)
    name = min(run.training, key=lambda name: roles[name] != "target")
    protocols = [key for key, protocol in study.protocols.items() if name in protocol.roles(study.datasets)]
    return Preprocessing(
        faces=study.faces.model_copy(update={"models": Path(study.faces.models).name}),
        face_models_hash=read_yaml(workspace.root / CODE).get(FACE_MODELS),
        frames=study.protocols[run.protocol].frames,
        scored_crops=study.protocols[run.protocol].scored_crops,
        extracted=list(study.samplings(protocols)),
        transcode_crf=study.forging.crf if study.datasets[name].built else None,
    )
