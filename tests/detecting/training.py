"""Short trainings."""

import torch

from detectors.crops import Crops
from detectors.recipe import TimmRecipe, recipe_types
from detectors.training import fit

CPU = torch.device("cpu")
BACKBONES = {"layernorm-tuned": "test_vit"}


def recipe_of(name, **changes):
    kind = recipe_types()[name]
    small = {"detector": name, "size": 32, "epochs": 1, "epoch_size": 16, "batch": 8}
    if issubclass(kind, TimmRecipe):
        small |= {"backbone": BACKBONES.get(name, "test_efficientnet"), "pretrained": False}
    if name == "han-multimodal":
        small["sync_from"] = "sync"
    return kind.model_validate(small | changes)


def trained(data, name, seed=0, checkpoint=None, **changes):
    parents = {"sync_from": trained(data, "av-sync")[0]} if name == "han-multimodal" else {}
    return fit(recipe_of(name, **changes), data.train, data.val, seed, CPU, parents, checkpoint)


def without(crops, *pieces, where=True):
    """As if the crops, or some of them, had no sound or motion."""
    lost = crops.rows.index.to_series().notna() & where
    return Crops(
        crops.rows.assign(**{f"{p}_bytes": crops.rows[f"{p}_bytes"].mask(lost, 0) for p in pieces}), crops.spool
    )


def same_weights(first, second):
    return all(
        torch.equal(a, b) for a, b in zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    )
