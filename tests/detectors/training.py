"""Helpers that train tiny versions of the detectors."""

import torch

from detectors.check.recipes import offline_parameters
from detectors.data.crops import Crops
from detectors.data.loading import ABSENT
from detectors.engine.training import fit
from detectors.recipe import recipe_types

CPU = torch.device("cpu")


def recipe_of(name, **changes):
    """Returns the detector's tiny recipe. Unless `changes` has a budget, it makes two updates."""
    budget = {} if "updates" in changes else {"epochs": 1, "epoch_size": 4 if name == "dynamics" else 16}
    return recipe_types()[name].model_validate(budget | offline_parameters(name, tiny=True) | changes)


def trained(data, name, seed=0, checkpoint=None, **changes):
    recipe = recipe_of(name, **changes)
    parents = {key: trained(data, recipe.parent_types(key)[0], seed)[0] for key in recipe.parents}
    detector, facts = fit(recipe, data.train, data.val, seed, CPU, parents, checkpoint)
    del facts["seconds"]
    return detector, facts


def without(crops, *pieces, where=True):
    """Returns the crops with their sound or motion removed, from all of them or only `where`."""
    lost = crops.rows.index.to_series().notna() & where
    return Crops(
        crops.rows.assign(**{f"{p}_at": crops.rows[f"{p}_at"].mask(lost, ABSENT) for p in pieces}), crops.store
    )


def same_weights(first, second):
    return all(
        torch.equal(a, b) for a, b in zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    )
