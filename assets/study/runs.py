"""A run is a recipe trained under a protocol. This module plans the runs for the datasets that are present."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import product

from assets.study.parameters import Study
from detectors.deploy.cards import trained_on
from detectors.recipes.pretrained import Pretrained
from operadata.settings import Role


@dataclass(frozen=True)
class Run:
    protocol: str
    recipe: str
    training: tuple[str, ...]
    """The datasets that it trains on. It is empty if none has been added, and then the run is not trained."""
    per_fold: bool
    """Whether each fold has its own model. A model of the `pretrain` datasets serves every fold."""
    parents: Mapping[str, Run]
    """The runs whose models it builds on, keyed by the recipe's parameter that names them."""
    stated_training: str | None = field(default=None, repr=False)
    """What a model from elsewhere was trained on. `training` then only supplies the clips that fit its threshold."""

    @property
    def name(self) -> str:
        return f"{self.protocol}-{self.recipe}"

    @property
    def lineage(self) -> list[Run]:
        """Its ancestors, oldest first, and then itself."""
        return [*(run for parent in self.parents.values() for run in parent.lineage), self]

    @property
    def trained_on(self) -> str:
        steps = sorted(self.lineage, key=lambda run: run.per_fold)
        return trained_on(run.training for run in steps) if self.stated_training is None else self.stated_training

    def members(self, study: Study) -> list[tuple[int, int]]:
        """Returns the seed and fold of each of its models."""
        protocol = study.protocols[self.protocol]
        return list(product(protocol.seeds, range(protocol.split.n_folds if self.per_fold else 1)))

    def member(self, seed: int, fold: int) -> str:
        """Returns the folder name of the model for this seed and fold."""
        return f"seed-{seed}-fold-{fold}" if self.per_fold else f"seed-{seed}"

    def in_domain(self, roles: Mapping[str, Role]) -> list[str]:
        """Returns its training and target datasets. Only their test clips are scored under perturbations."""
        return [name for name, role in roles.items() if name in self.training or role == "target"]


def present_roles(study: Study, protocol: str, present: Collection[str]) -> dict[str, Role]:
    """Returns the role of each of the protocol's datasets that is present."""
    roles = study.protocols[protocol].roles(study.datasets)
    return {name: roles[name] for name in sorted(roles) if name in present}


def plan_runs(study: Study, present: Collection[str]) -> list[Run]:
    """Returns every run of the study, parents first."""
    runs: dict[tuple[str, str], Run] = {}

    def planned(protocol: str, name: str) -> Run:
        if (protocol, name) not in runs:
            recipe, roles = study.recipes[name], present_roles(study, protocol, present)
            nearest = {key: _nearest_trained(planned(protocol, parent)) for key, parent in recipe.parents.items()}
            training = tuple(dataset for dataset in roles if roles[dataset] in recipe.roles)
            parents = {key: run for key, run in nearest.items() if run}
            stated = recipe.trained_on if isinstance(recipe, Pretrained) else None
            runs[protocol, name] = Run(protocol, name, training, "target" in recipe.roles, parents, stated)
        return runs[protocol, name]

    for protocol, recipes in study.runs.items():
        for name in recipes:
            planned(protocol, name)
    return list(runs.values())


def _nearest_trained(run: Run) -> Run | None:
    """Returns the run or, if it has no training data, the run that it would have started from."""
    return run if run.training else run.parents.get("start_from")
