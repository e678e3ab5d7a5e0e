"""Scores the validation and test crops with each of a run's models, under every condition."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from assets.code import code_of
from assets.runs import Run
from assets.splits import read_splits
from assets.study import Study
from assets.workspace import Workspace
from detectors.base import Detector
from detectors.conditions import CLEAN, Condition
from detectors.crops import Crops, open_crops
from detectors.hardware import choose_device
from detectors.saving import load_model, read_card
from detectors.score_table import SCORES
from detectors.scoring import score_crops
from operadata.files import digest, replacing
from operadata.progress import progress
from operadata.settings import Role
from operadata.tables import open_writer, to_arrow


def run(workspace: Workspace, study: Study, run: Run, roles: Mapping[str, Role]) -> None:
    recipe, device = study.recipes[run.recipe], choose_device(study.compute.device)
    code = code_of(score_crops.__module__, *recipe.modules).fingerprint()
    perturbed = study.conditions.perturbed(recipe.one_class)
    clips = read_splits(workspace, run.protocol, roles)
    clips = clips[(clips["split"] == "test") | ((clips["split"] == "val") & clips["dataset"].isin(run.training))]
    if not run.per_fold:  # One model for all folds: only the targets' test clips differ from fold to fold.
        clips = clips[(clips["fold"] == 0) | (clips["dataset"].map(roles) == "target")]
    folders, sampling = {name: workspace.data(name) for name in roles}, study.protocols[run.protocol].frames.name

    def parts(card: dict[str, Any], crops: Crops) -> Iterator[tuple[Crops, Condition]]:
        mine = clips if card["fold"] is None else clips[clips["fold"] == card["fold"]]
        for (dataset, split), rows in mine.groupby(["dataset", "split"]):
            at_home = split == "test" and (dataset in run.training or roles[str(dataset)] == "target")
            chosen = crops.of_clips(rows)
            yield from ((chosen, condition) for condition in [CLEAN, *(perturbed if at_home else [])] if len(chosen))

    with (
        open_crops(folders, clips, sampling, workspace.cache("spool")) as crops,
        replacing(workspace.scores(run.name)) as out,
        open_writer(out, SCORES) as writer,
    ):
        for member in progress(sorted(workspace.model(run.name).glob("seed-*")), run.name, "model"):
            card, detector = read_card(member), cache(partial(load_model, member, device))
            about = {key: card[key] for key in ("run", "supervision", "pretraining", "trained_on", "seed", "threshold")}
            for chosen, condition in progress(list(parts(card, crops)), member.name, "condition"):
                key = digest(card["sha256"], card["recipe"], chosen.digest(), condition.name, code, device.type)
                scores = _scored(workspace.cache("score") / f"{key}.parquet", detector, chosen, condition)
                named = scores.drop(columns="score")
                rows = chosen.rows.assign(
                    **about,
                    recipe=run.recipe,
                    detector=recipe.detector,
                    condition=condition.name,
                    score=scores["score"],
                    parts=[list(zip(named.columns, values, strict=True)) for values in named.to_numpy()],
                )
                writer.write_table(to_arrow(rows, SCORES))


def _scored(path: Path, detector: Callable[[], Detector], crops: Crops, condition: Condition) -> pd.DataFrame:
    if not path.exists():
        with replacing(path) as partial_path:
            score_crops(detector(), crops, condition).to_parquet(partial_path)
    return pd.read_parquet(path)
