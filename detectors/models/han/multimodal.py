"""Han's multimodal detector: the visual, audio and motion branches, fused by score or by feature."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.base import CPU_WINDOWS, Detector
from detectors.classifier import probability
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.han.branches import WIDTH, AudioBranch, Branch, MotionBranch
from detectors.models.han.fusion import best_weights, fused_logits
from detectors.models.han.visual import HIDDEN, VisualDetector
from detectors.recipes.han import HanMultimodal

BRANCHES = {"audio": AudioBranch, "motion": MotionBranch}
INITIAL_WEIGHTS = {"visual": 0.6, "audio": 0.2, "motion": 0.2}
BRANCH_LOSS, MODALITY_DROPOUT = 0.3, 0.2
NORMALISING_WINDOWS = 960


class MultimodalDetector(VisualDetector):
    recipe: HanMultimodal
    weights: Tensor
    networks = ("trunk",)

    def __init__(self, recipe: HanMultimodal) -> None:
        super().__init__(recipe)
        self.branches: dict[str, Branch] = {name: BRANCHES[name]() for name in recipe.reads[1:]}
        for name, branch in self.branches.items():
            self.add_module(name, branch)
        self.register_buffer("weights", torch.tensor([INITIAL_WEIGHTS[name] for name in recipe.reads]))
        self.fuse = nn.Linear(HIDDEN + WIDTH * len(self.branches), 1) if recipe.fusion == "feature" else None
        self._has_encoders = False

    def logits(self, visual: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Given h_v, returns the fused (B,) logits, each branch's (B, branches) logits, and which are present."""
        return self.fused(visual, [_per_crop(branch, batch) for branch in self.branches.values()])

    def fused(self, visual: Tensor, others: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor, Tensor]:
        """Returns what `logits` does. `others` has each other branch's hidden values and its presence mask."""
        hidden = [visual, *(values for values, _ in others)]
        present = [torch.ones_like(visual[:, 0], dtype=torch.bool), *(there for _, there in others)]
        heads = [self.head, *(branch.head for branch in self.branches.values())]
        logits = [head(values) for head, values in zip(heads, hidden, strict=True)]
        each, known = torch.stack([logit.float() for logit in logits], 1), torch.stack(present, 1)
        if self.fuse is None:
            return fused_logits(each, known, self.weights), each, known
        for number in range(1, len(hidden)) if self.training else ():
            hidden[number] = hidden[number] * (torch.rand_like(each[:, 0]) >= MODALITY_DROPOUT)[:, None]
        fused = self.fuse(torch.cat([values.float() for values in hidden], 1))[:, 0].float()  # W[h_v; h_a; h_m] + b
        return torch.where(known[:, 1:].any(1), fused, each[:, 0]), each, known

    def plain_loss(self, hidden: Tensor, batch: Batch) -> Tensor:
        fused, each, known = self.logits(hidden, batch)
        losses = bce(each, batch.labels[:, None].expand_as(each), reduction="none") * known
        return bce(fused, batch.labels) + BRANCH_LOSS * (losses.sum(0) / known.sum(0).clamp(min=1)).sum()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        fused, each, known = self.logits(self.embed(batch.images), batch)
        parts = probability(each.masked_fill(~known, torch.nan)).unbind(1)
        return {"score": probability(fused)} | dict(zip(self.recipe.reads, parts, strict=True))

    def inherit(self, parents: Mapping[str, Detector]) -> None:
        super().inherit(parents)
        if "sync_from" in parents:
            self.get_submodule("audio.encoders").load_state_dict(
                parents["sync_from"].get_submodule("encoders").state_dict()
            )
            self._has_encoders = True

    def prepare(self, train: Crops) -> None:
        self.eval()
        for name, branch in self.branches.items():
            having = train.where(train.has(name)).one_per_window()
            # If one class alone had the modality, the branch would learn the label from its presence.
            if having.rows["label"].nunique() == 2 and (name != "audio" or self._has_encoders):
                order = np.random.default_rng(0).permutation(len(having))[:NORMALISING_WINDOWS]
                batches = having.batches(replace(self.needs, size=1, image=False), CPU_WINDOWS, order)
                branch.activate(batch.windows for batch in batches if batch.windows)

    def tune(self, scores: pd.DataFrame, labels: np.ndarray) -> bool:
        if self.fuse is not None:
            return False
        each = torch.tensor(scores[list(self.recipe.reads)].to_numpy()).logit(1e-15).float()
        self.weights.copy_(best_weights(each.nan_to_num(), ~each.isnan(), torch.tensor(labels).float()))
        return True

    def notes(self) -> list[str]:
        inactive = [name for name, branch in self.branches.items() if not branch.active]
        return [
            f"its {name} branch is off, since training did not have that modality in both classes" for name in inactive
        ]


def _per_crop(branch: Branch, batch: Batch) -> tuple[Tensor, Tensor]:
    """Returns the branch's (B, 128) hidden values, zero for crops without its modality, and a mask of those with it."""
    windows = batch.windows
    if windows is None or not branch.active or not (chosen := branch.present(windows)).any():
        return batch.labels.new_zeros(len(batch.labels), WIDTH), torch.zeros_like(batch.labels, dtype=torch.bool)
    there = (windows.index >= 0) & chosen[windows.index]
    return branch(windows, chosen).float()[(chosen.cumsum(0) - 1)[windows.index]] * there[:, None], there
