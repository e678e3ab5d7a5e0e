"""Scores the validation and test crops with each of a run's models, under every condition."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from assets.code import code_of
from assets.runs import Run
from assets.splits import read_splits
from assets.study import Study
from assets.workspace import NOT_RUN, Workspace
from detectors.base import Detector
from detectors.conditions import ATTACK, CLEAN, Condition
from detectors.crops import Crops
from detectors.decisions import decide
from detectors.hardware import choose_device
from detectors.saving import load_model, read_card
from detectors.score_table import NOTES_KEY, SCORES
from detectors.scoring import score_crops
from detectors.spool import open_crops
from operadata.files import digest, replacing
from operadata.progress import progress
from operadata.settings import Role
from operadata.tables import open_writer, to_arrow


def run(
    workspace: Workspace, study: Study, run: Run, roles: Mapping[str, Role], perturbed: Sequence[Condition]
) -> None:
    recipe, device = study.recipes[run.recipe], choose_device(study.compute.device)
    code = code_of(score_crops.__module__, *recipe.modules).fingerprint()
    sampling, spool = study.protocols[run.protocol].frames.name, workspace.cache("spool")
    clips = read_splits(workspace, run.protocol, roles)
    clips = clips[(clips["split"] == "test") | ((clips["split"] == "val") & clips["dataset"].isin(run.training))]
    if not run.per_fold:  # One model for all folds: only the targets' test clips differ from fold to fold.
        clips = clips[(clips["fold"] == 0) | (clips["dataset"].map(roles) == "target")]
    at_home = (clips["split"] == "test") & clips["dataset"].isin(run.at_home(roles))
    cards = {member: read_card(member) for member in sorted(workspace.model(run.name).glob("seed-*"))}

    # Where the crops are, which clips, and the conditions that those are scored under.
    sources: list[tuple[Callable[[str], Path], pd.DataFrame, list[Condition]]] = [
        (workspace.data, clips[~at_home], [CLEAN]),
        (workspace.data, clips[at_home], [CLEAN, *(condition for condition in perturbed if not condition.crf)]),
        *((partial(workspace.recompressed, condition=c.name), clips[at_home], [c]) for c in perturbed if c.crf),
    ]

    def parts(crops: Crops, rows: pd.DataFrame, conditions: list[Condition]) -> Iterator[tuple[Crops, Condition]]:
        for _, same in rows.groupby(["dataset", "split"]):
            chosen, most = crops.of_clips(same), study.conditions.attack_crops
            for condition in conditions if len(chosen) else ():
                yield chosen.thinned(most) if most and condition.family == ATTACK else chosen, condition

    with replacing(workspace.scores(run.name)) as out, open_writer(out, SCORES) as writer:
        writer.add_key_value_metadata({NOTES_KEY: json.dumps(_notes(workspace.model(run.name), list(cards.values())))})
        for folder_of, rows, conditions in sources if cards else ():
            with open_crops(
                {name: folder_of(name) for name in roles}, rows, sampling, spool, recipe.reads_windows
            ) as crops:
                for member, card in progress(cards.items(), run.name, "model"):
                    detector = cache(partial(load_model, member, device))
                    mine = rows if card["fold"] is None else rows[rows["fold"] == card["fold"]]
                    for chosen, condition in progress(list(parts(crops, mine, conditions)), member.name, "condition"):
                        content = chosen.digest("label") if condition.family == ATTACK else chosen.digest()
                        key = digest(card["sha256"], card["recipe"], content, condition.name, code, device.type)
                        scores = _scored(workspace.cache("score") / f"{key}.parquet", detector, chosen, condition)
                        named = chosen.rows.assign(
                            recipe=run.recipe, detector=recipe.detector, condition=condition.name
                        )
                        writer.write_table(to_arrow(_with_scores(named, scores, card), SCORES))


def _scored(path: Path, detector: Callable[[], Detector], crops: Crops, condition: Condition) -> pd.DataFrame:
    if not path.exists():
        with replacing(path) as partial_path:
            score_crops(detector(), crops, condition).to_parquet(partial_path)
    return pd.read_parquet(path)


def _with_scores(rows: pd.DataFrame, scores: pd.DataFrame, card: Mapping[str, Any]) -> pd.DataFrame:
    named = scores.drop(columns="score")
    parts = [
        [pair for pair in zip(named.columns, row, strict=True) if not np.isnan(pair[1])] for row in named.to_numpy()
    ]
    about = {key: card[key] for key in ("run", "supervision", "pretraining", "trained_on", "seed")}
    return rows.assign(**about, score=scores["score"], parts=parts).join(decide(scores, card["rules"]))


def _notes(models: Path, cards: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """For the tables: why there are no scores, or else what to bear in mind about them."""
    untrained = json.loads((models / NOT_RUN).read_bytes()) if (models / NOT_RUN).exists() else {}
    if not cards:
        return {"not_run": sorted(set(untrained.values())), "notes": []}
    notes = sorted({note for card in cards for note in card["notes"]})
    return {
        "not_run": [],
        "notes": notes + [f"{name} was not trained, because {why}" for name, why in untrained.items()],
    }
