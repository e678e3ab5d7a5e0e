"""Scoring some of a run's models, in whichever process was given them."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from assets.code import code_of
from assets.runs import Run
from assets.splits import read_splits
from assets.study import Study
from assets.workspace import Workspace
from detectors.base import Detector
from detectors.cards import read_card
from detectors.conditions import ATTACK, CLEAN, Condition
from detectors.crops import Crops
from detectors.decisions import decide
from detectors.hardware import choose_device
from detectors.runtime import accelerate
from detectors.saving import load_model
from detectors.score_table import EMBEDDINGS, SCORES
from detectors.scoring import embed_crops, score_crops
from detectors.spool import open_crops
from operadata.files import digest, replacing
from operadata.progress import progress
from operadata.settings import Role
from operadata.tables import open_writer, to_arrow, write_table

EMBEDDED_CROPS = 400
"""Of each dataset, by the run's first model."""
Part = tuple[Crops, Condition]


@dataclass(frozen=True)
class Scoring:
    workspace: Workspace
    study: Study
    run: Run
    roles: Mapping[str, Role]
    perturbed: Sequence[Condition]
    out: Path
    """The folder that takes one file per model."""

    def __call__(self, members: Sequence[Path]) -> list[Path]:
        cards, clips = {member: read_card(member) for member in members}, self._clips()
        with ExitStack() as stack:
            plain = stack.enter_context(self._open(self.workspace.data, clips))
            recompressed = {
                c: stack.enter_context(
                    self._open(partial(self.workspace.recompressed, condition=c.name), clips[clips["at_home"]])
                )
                for c in self.perturbed
                if c.crf
            }
            for member, card in progress(cards.items(), self.run.name, "model"):
                mine = clips if card["fold"] is None else clips[clips["fold"] == card["fold"]]
                self._score(member, card, list(self._parts(mine, plain, recompressed)))
                gc.collect()  # A converted network refers to itself, and would otherwise stay beside the next.
        return [self.out / member.name for member in members]

    def _clips(self) -> pd.DataFrame:
        run, clips = self.run, read_splits(self.workspace, self.run.protocol, self.roles)
        clips = clips[(clips["split"] == "test") | ((clips["split"] == "val") & clips["dataset"].isin(run.training))]
        if not run.per_fold:  # One model for all folds: only the targets' test clips differ from fold to fold.
            clips = clips[(clips["fold"] == 0) | (clips["dataset"].map(self.roles) == "target")]
        return clips.assign(at_home=(clips["split"] == "test") & clips["dataset"].isin(run.at_home(self.roles)))

    def _open(self, folder_of: Callable[[str], Path], clips: pd.DataFrame) -> Any:
        sampling, recipe = self.study.protocols[self.run.protocol].frames.name, self.study.recipes[self.run.recipe]
        folders = {name: folder_of(name) for name in self.roles}
        return open_crops(folders, clips, sampling, self.workspace.cache("spool"), recipe.reads_windows)

    def _parts(self, clips: pd.DataFrame, plain: Crops, recompressed: Mapping[Condition, Crops]) -> Iterator[Part]:
        protocol, attacked = self.study.protocols[self.run.protocol], self.study.conditions.attack_crops
        for (_, _, _, at_home), same in clips.groupby(["dataset", "split", "fold", "at_home"]):
            judged = cache(
                lambda c, same=same: (
                    recompressed.get(c, plain).of_clips(same).judged(protocol.scored_crops, protocol.balanced)
                )
            )
            for condition in [CLEAN, *self.perturbed] if at_home else [CLEAN]:
                if len(crops := judged(condition if condition.crf else CLEAN)):
                    yield crops.thinned(attacked) if attacked and condition.family == ATTACK else crops, condition

    def _score(self, member: Path, card: Mapping[str, Any], parts: Sequence[Part]) -> None:
        recipe, device = self.study.recipes[self.run.recipe], choose_device(self.study.compute.device)
        code = code_of(score_crops.__module__, accelerate.__module__, *recipe.modules).fingerprint()
        detector = cache(lambda: accelerate(load_model(member, device), sum(len(crops) for crops, _ in parts)))
        with open_writer(self.out / member.name, SCORES) as writer:
            for crops, condition in progress(parts, member.name, "condition"):
                content = crops.digest("label") if condition.family == ATTACK else crops.digest()
                key = digest(card["sha256"], card["recipe"], content, condition.name, code, device.type)
                scores = _scored(self.workspace.cache("score") / f"{key}.parquet", detector, crops, condition)
                named = crops.rows.assign(recipe=self.run.recipe, detector=recipe.detector, condition=condition.name)
                writer.write_table(to_arrow(_with_scores(named, scores, card), SCORES))
        if recipe.embeds and member == min(member.parent.glob("seed-*")):
            shown = [crops for crops, condition in parts if condition == CLEAN and crops.rows["at_home"].all()]
            rows = [_embedded(detector(), crops.at_most(EMBEDDED_CROPS)) for crops in shown]
            write_table(self.workspace.embeddings(self.run.name), pd.concat(rows) if rows else [], EMBEDDINGS)


def _scored(path: Path, detector: Callable[[], Detector], crops: Crops, condition: Condition) -> pd.DataFrame:
    if not path.exists():
        with replacing(path) as partial_path:
            score_crops(detector(), crops, condition).to_parquet(partial_path)
    return pd.read_parquet(path)


def _embedded(detector: Detector, crops: Crops) -> pd.DataFrame:
    return crops.rows.assign(embedding=list(embed_crops(detector, crops)))


def _with_scores(rows: pd.DataFrame, scores: pd.DataFrame, card: Mapping[str, Any]) -> pd.DataFrame:
    named = scores.drop(columns="score")
    names = list(named.columns)
    parts = [[pair for pair in zip(names, row, strict=True) if not np.isnan(pair[1])] for row in named.to_numpy()]
    about = {key: card[key] for key in ("run", "supervision", "pretraining", "trained_on", "seed")}
    return rows.assign(**about, score=scores["score"], parts=parts).join(decide(scores, card["rules"]))
