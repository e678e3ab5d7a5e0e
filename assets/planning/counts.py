"""Counts the crops that one model of a stage trains on or scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assets.planning.datasets import DatasetSize
from assets.study.parameters import Protocol, Study
from assets.study.runs import Run
from detectors.data.conditions import ATTACK, Condition
from operadata.settings import Role

STATISTICS_PASSES = {
    "sdda": (3, 1),
    "deep-svdd": (2, 0),
    "patchcore": (2, 0),
    "cutpaste": (0, 1),
    "lip-texture": (1, 0),
}
"""How often a detector reads its `statistics_crops`: before training, and for each validation."""
DIAGNOSTIC_CROPS = {"sdda": 64}
"""How many validation reals a detector reads after each epoch."""
Sizes = Mapping[str, DatasetSize]


@dataclass(frozen=True)
class TrainingCount:
    updates: int
    epochs: int
    trained: float
    validated: float
    """The crops that pass through the model without gradients."""


@dataclass
class ScoringCount:
    passes: int = 0
    crops: float = 0
    """Each crop counts once for every condition. The counts below are of the work that comes on top."""
    perturbed: float = 0
    perturbed_windows: float = 0
    attacked: float = 0


def count_training(study: Study, sizes: Sizes, run: Run) -> TrainingCount:
    """Returns the work of training one model, if it does not stop early."""
    recipe, protocol = study.recipes[run.recipe], study.protocols[run.protocol]
    roles, train, val = protocol.roles(study.datasets), 0.0, 0.0
    for name in run.training:
        size = sizes[name].split("train", roles[name], protocol.split)
        per_clip = size.clip.crops if "visual" in recipe.reads else size.clip.windows
        train += (size.reals if recipe.one_class else size.clips) * per_clip(protocol.frames)
        val += _evaluated(sizes[name].split("val", roles[name], protocol.split), protocol, protocol.scored_crops)[0]
    schedule = [] if _reuses_training(study, run) else recipe.updates_per_epoch(math.ceil(train))
    validations = len(schedule) if recipe.choose_epoch else 0
    before, each = STATISTICS_PASSES.get(recipe.detector, (0, 0))
    validated = min(train, recipe.statistics_crops) * (before + each * max(1, validations))
    validated += min(val, DIAGNOSTIC_CROPS.get(recipe.detector, 0)) * (len(schedule) + 2)
    compared = min(val, recipe.validation_crops or val)
    validated += validations * compared + (0 if validations and compared == val else val)
    updates = sum(schedule) + getattr(recipe, "warm_up_steps", 0)
    return TrainingCount(sum(schedule), len(schedule), updates * recipe.batch, validated)


def count_scoring(
    study: Study, sizes: Sizes, run: Run, roles: Mapping[str, Role], perturbed: Sequence[Condition]
) -> ScoringCount:
    """Returns the work of scoring one model. The last three arguments are those of the score stage."""
    protocol, count = study.protocols[run.protocol], ScoringCount()
    attacks = sum(condition.family == ATTACK for condition in perturbed)
    recompressed = sum(bool(condition.crf) for condition in perturbed)
    most_attacked = min(filter(None, (protocol.scored_crops, study.conditions.attack_crops)), default=None)
    for name, role in roles.items():
        if name in run.training:
            val = sizes[name].split("val", role, protocol.split)
            count.passes += 1
            count.crops += _evaluated(val, protocol, protocol.scored_crops)[0]
        # A pretrained model serves every fold, so it is tested on each fold of a target.
        folds = protocol.split.n_folds if role == "target" and not run.per_fold else 1
        test = sizes[name].split("test", role, protocol.split)
        crops, windows = (folds * n for n in _evaluated(test, protocol, protocol.scored_crops))
        count.passes += folds
        count.crops += crops
        if name in run.in_domain(roles):
            attacked, attacked_windows = (folds * n for n in _evaluated(test, protocol, most_attacked))
            changes = len(perturbed) - attacks - recompressed
            count.passes += folds * len(perturbed)
            count.crops += crops * (changes + recompressed) + attacked * attacks
            count.perturbed += crops * changes
            count.perturbed_windows += windows * changes + attacked_windows * attacks
            count.attacked += attacked * attacks
    return count


def _evaluated(size: DatasetSize, protocol: Protocol, most: int | None) -> tuple[float, float]:
    """Returns how many crops and windows of a split are scored, with at most `most` crops from a clip."""
    clips = 2 * min(size.reals, size.fakes) if protocol.balanced and size.fakes else size.clips
    crops = min(size.clip.crops(protocol.frames), most or math.inf)
    return clips * crops, clips * min(crops, size.clip.windows(protocol.frames))


def _reuses_training(study: Study, run: Run) -> bool:
    """Returns whether this run takes the last epoch of a training that another run does anyway."""
    recipe = study.recipes[run.recipe]
    selecting = recipe.model_dump() | {"choose_epoch": True}
    return not recipe.choose_epoch and any(study.recipes[n].model_dump() == selecting for n in study.runs[run.protocol])
