"""Scores a run's models on their validation crops, and on the test crops under every condition."""

import json
from collections.abc import Mapping, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from assets.stages.score_models import Scoring
from assets.stages.shared.devices import preload, run_on_devices
from assets.study.parameters import Study
from assets.study.runs import Run
from assets.study.workspace import NOT_RUN, Workspace
from detectors.data.conditions import Condition
from detectors.deploy.cards import read_card
from detectors.engine.score_table import EMBEDDINGS, NOTES_KEY, SCORES
from operadata.common.files import atomic_write
from operadata.common.scratch import scratch_folder
from operadata.common.tables import batches, open_writer
from operadata.settings import Role

FACTS = ("seed", "fold", "sha256", "epoch", "epoch_rule", "val_auc", "watched")
MAX_MODELS = 6
"""How many models one task holds in memory and scores in one pass."""


def run(
    workspace: Workspace, study: Study, run: Run, roles: Mapping[str, Role], perturbed: Sequence[Condition]
) -> None:
    members = sorted(workspace.model(run.name).glob("seed-*"))
    with scratch_folder(workspace.cache("score")) as folder:
        scoring = Scoring(workspace, study, run, roles, perturbed, folder)
        preload(study.recipes[run.recipe])
        groups = run_on_devices(workspace, study.compute, scoring, _by_fold(members))
        scored = sorted(chain.from_iterable(groups), key=lambda files: files.scores.parent)
        notes = {NOTES_KEY: json.dumps(_notes(workspace.model(run.name), members))}
        _join([files.embeddings for files in scored], workspace.embeddings(run.name), EMBEDDINGS, {})
        _join([files.scores for files in scored], workspace.scores(run.name), SCORES, notes)


def _by_fold(members: Sequence[Path]) -> list[Sequence[Path]]:
    """Groups the models that are scored on the same crops, so that each crop is perturbed once for a whole group."""
    folds: dict[int | None, list[Path]] = {}
    for member in members:
        folds.setdefault(read_card(member)["fold"], []).append(member)
    return [group for models in folds.values() for group in batched(models, MAX_MODELS, strict=False)]


def _join(files: Sequence[Path], path: Path, schema: pa.Schema, metadata: dict[bytes, str]) -> None:
    with atomic_write(path) as out, open_writer(out, schema) as writer:
        writer.add_key_value_metadata(metadata)
        for file in files:
            for rows in batches(file):
                writer.write_table(rows.cast(schema))


def _notes(models: Path, members: Sequence[Path]) -> dict[str, Any]:
    """Returns the score file's metadata: facts and notes about the models, or the reasons why there are none."""
    untrained = json.loads((models / NOT_RUN).read_bytes()) if (models / NOT_RUN).exists() else {}
    if not members:
        return {"not_run": sorted(set(untrained.values())), "notes": [], "models": []}
    cards = [read_card(member) for member in members]
    notes = sorted({note for card in cards for note in card["notes"]})
    return {
        "not_run": [],
        "notes": notes + [f"{name} was not trained, because {why}" for name, why in untrained.items()],
        "models": [{fact: card[fact] for fact in FACTS} for card in cards],
    }
