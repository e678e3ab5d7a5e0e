"""Scores the models of one fold together, in a worker process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study
from assets.study.runs import Run
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import VERSIONS, detector_version
from detectors.data.conditions import ATTACK, CLEAN, Condition
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.deploy.cards import read_card
from detectors.deploy.saving import load_model
from detectors.engine.devices import choose_device
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.score_table import EMBEDDINGS, SCORES
from detectors.engine.scoring import embed_crops, score_together
from detectors.engine.thresholds import decide
from operadata.common.cache import Cache
from operadata.common.files import digest
from operadata.common.tables import open_writer, to_arrow
from operadata.settings import Role

EMBEDDED_CROPS = 400
"""How many test crops of each dataset the run's first model embeds, for the t-SNE plots."""
ROWS = "rows.parquet"
"""The file in an entry of the score cache."""
Pass = tuple[Crops, Sequence[Condition]]


@dataclass(frozen=True)
class Scored:
    """The temporary files that hold one model's scores and embeddings."""

    scores: Path
    embeddings: Path


@dataclass(frozen=True)
class Scoring:
    workspace: Workspace
    study: Study
    run: Run
    roles: Mapping[str, Role]
    perturbed: Sequence[Condition]
    out: Path
    """The folder into which each model's files are written."""

    def __call__(self, members: Sequence[Path]) -> list[Scored]:
        device, clips = choose_device(self.study.compute.device), self._clips()
        if (fold := read_card(members[0])["fold"]) is not None:
            clips = clips[clips["fold"] == fold]
        with ExitStack() as stack:
            plain = stack.enter_context(self._open(self.workspace.data, clips))
            recompressed = {}
            for condition in (condition for condition in self.perturbed if condition.crf):
                folder_of = partial(self.workspace.recompressed, condition=condition.name)
                recompressed[condition] = stack.enter_context(self._open(folder_of, clips[clips["in_domain"]]))
            passes = list(self._passes(clips, plain, recompressed))
            work = sum(len(crops) * len(conditions) for crops, conditions in passes)
            code = digest(VERSIONS["score"], detector_version(self.study.recipes[self.run.recipe]))
            models = [_Model(member, device, work, Cache(self.workspace.cache("score")), code) for member in members]
            for crops, conditions in passes:
                _score_missing(models, crops, conditions)
            return [self._write(model, passes) for model in models]

    def _clips(self) -> pd.DataFrame:
        run, clips = self.run, read_splits(self.workspace, self.run.protocol, self.roles)
        clips = clips[(clips["split"] == "test") | ((clips["split"] == "val") & clips["dataset"].isin(run.training))]
        if not run.per_fold:  # One model for all folds: only the targets' test clips differ from fold to fold.
            clips = clips[(clips["fold"] == 0) | (clips["dataset"].map(self.roles) == "target")]
        if self.study.recipes[run.recipe].trained_elsewhere:  # Whom it has seen is unknown.
            clips = clips.assign(leaks=None)
        return clips.assign(in_domain=(clips["split"] == "test") & clips["dataset"].isin(run.in_domain(self.roles)))

    def _open(self, folder_of: Callable[[str], Path], clips: pd.DataFrame) -> AbstractContextManager[Crops]:
        sampling, recipe = self.study.protocols[self.run.protocol].frames.name, self.study.recipes[self.run.recipe]
        folders = {name: folder_of(name) for name in self.roles}
        return open_crops(folders, clips, sampling, self.workspace.cache("crops"), recipe.reads_windows)

    def _passes(self, clips: pd.DataFrame, plain: Crops, recompressed: Mapping[Condition, Crops]) -> Iterator[Pass]:
        """Yields each set of crops to score, with the conditions under which to score it."""
        protocol, attacked = self.study.protocols[self.run.protocol], self.study.conditions.attack_crops

        def eval_subset(source: Crops, chosen: pd.DataFrame) -> Crops:
            return source.of_clips(chosen).eval_subset(protocol.scored_crops, protocol.balanced)

        for (_, _, _, in_domain), same in clips.groupby(["dataset", "split", "fold", "in_domain"]):
            perturbed = self.perturbed if in_domain else []
            crops = eval_subset(plain, same)
            passes: list[Pass] = [
                (crops, [CLEAN, *(c for c in perturbed if not c.crf and c.family != ATTACK)]),
                *((eval_subset(recompressed[c], same), [c]) for c in perturbed if c.crf),
                (crops.thinned(attacked) if attacked else crops, [c for c in perturbed if c.family == ATTACK]),
            ]
            yield from ((crops, conditions) for crops, conditions in passes if len(crops) and conditions)

    def _write(self, model: _Model, passes: Sequence[Pass]) -> Scored:
        recipe, folder = self.study.recipes[self.run.recipe], self.out / model.folder.name
        folder.mkdir(exist_ok=True)
        files = Scored(folder / "scores", folder / "embeddings")
        embeds = recipe.embeds and model.folder == min(model.folder.parent.glob("seed-*"))
        with open_writer(files.scores, SCORES) as scores, open_writer(files.embeddings, EMBEDDINGS) as embeddings:
            for crops, conditions in passes:
                rows = crops.rows.assign(recipe=self.run.recipe, detector=recipe.detector)
                for condition, key in model.keys(crops, conditions).items():
                    found = pd.read_parquet(model.cache.require(key) / ROWS)
                    named = _with_scores(rows.assign(condition=condition.name), found, model.card)
                    scores.write_table(to_arrow(named, SCORES))
                if embeds and CLEAN in conditions and crops.rows["in_domain"].all():
                    shown = crops.at_most(EMBEDDED_CROPS)
                    embeddings.write_table(to_arrow(shown.rows.join(model.embeddings(shown)), EMBEDDINGS))
        return files


class _Model:
    """A trained model whose scores are cached by content. Its weights are loaded only on a cache miss."""

    def __init__(self, folder: Path, device: torch.device, work: int, store: Cache, code: str) -> None:
        self.folder, self.card, self.cache = folder, read_card(folder), store
        self.detector = cache(lambda: accelerate(load_model(folder, device), work))
        self._key = digest(self.card["sha256"], self.card["recipe"], code, device.type)

    def keys(self, crops: Crops, conditions: Sequence[Condition]) -> dict[Condition, str]:
        """Returns the cache key of its scores under each condition. Only an attack depends on the labels."""
        content = crops.digest("label") if conditions[0].family == ATTACK else crops.digest()
        return {condition: digest(self._key, content, condition.name) for condition in conditions}

    def embeddings(self, crops: Crops) -> pd.DataFrame:
        def build(entry: Path) -> None:
            _save(pd.DataFrame({"embedding": list(embed_crops(self.detector(), crops))}), entry)

        return pd.read_parquet(self.cache.get_or_build(digest(self._key, crops.digest(), "embeddings"), build) / ROWS)


def _score_missing(models: Sequence[_Model], crops: Crops, conditions: Sequence[Condition]) -> None:
    """Fills the cache with the scores that it lacks, in one pass over the crops for all the models."""
    keys = {model: model.keys(crops, conditions) for model in models}
    missing = {(model, c) for model in models for c in conditions if not model.cache.get(keys[model][c])}
    models = [model for model in models if any((model, c) in missing for c in conditions)]
    conditions = [c for c in conditions if any((model, c) in missing for model in models)]
    if missing:
        scored = score_together([model.detector() for model in models], crops, conditions)
        for model, tables in zip(models, scored, strict=True):
            for condition, scores in tables.items():
                model.cache.get_or_build(keys[model][condition], partial(_save, scores))


def _save(rows: pd.DataFrame, entry: Path) -> None:
    rows.to_parquet(entry / ROWS)


def _with_scores(rows: pd.DataFrame, scores: pd.DataFrame, card: Mapping[str, Any]) -> pd.DataFrame:
    named = scores.drop(columns="score")
    names = list(named.columns)
    parts = [[pair for pair in zip(names, row, strict=True) if not np.isnan(pair[1])] for row in named.to_numpy()]
    about = {key: card[key] for key in ("run", "supervision", "pretraining", "trained_on", "seed")}
    return rows.assign(**about, score=scores["score"], parts=parts).join(decide(scores, card["rules"]))
