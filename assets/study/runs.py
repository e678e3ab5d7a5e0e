"""A run is a recipe trained under a protocol. This works out which runs the datasets at hand allow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

from assets.study.parameters import Study
from detectors.deploy.cards import trained_on
from operadata.settings import Role


@dataclass(frozen=True)
class Run:
    protocol: str
    recipe: str
    training: tuple[str, ...]
    """The datasets that it trains on. None are present if this is empty."""
    per_fold: bool
    """Whether each fold has its own model. A model of the `pretrain` datasets serves every fold."""
    parents: Mapping[str, Run]
    """By the recipe's parameter that names them."""

    @property
    def name(self) -> str:
        return f"{self.protocol}-{self.recipe}"

    @property
    def lineage(self) -> list[Run]:
        return [*(run for parent in self.parents.values() for run in parent.lineage), self]

    @property
    def trained_on(self) -> str:
        return trained_on(run.training for run in sorted(self.lineage, key=lambda run: run.per_fold))

    def members(self, study: Study) -> list[tuple[int, int]]:
        """The seed and fold of each of its models."""
        protocol = study.protocols[self.protocol]
        return list(product(protocol.seeds, range(protocol.split.n_folds if self.per_fold else 1)))

    def member(self, seed: int, fold: int) -> str:
        """The folder, inside the run's, of the model for this seed and fold."""
        return f"seed-{seed}-fold-{fold}" if self.per_fold else f"seed-{seed}"

    def in_domain(self, roles: Mapping[str, Role]) -> list[str]:
        """The datasets that it was trained on or is meant for. Only their test clips are perturbed."""
        return [name for name, role in roles.items() if name in self.training or role == "target"]


def present_roles(study: Study, protocol: str, present: Collection[str]) -> dict[str, Role]:
    roles = study.protocols[protocol].roles(study.datasets)
    return {name: roles[name] for name in sorted(roles) if name in present}


def plan_runs(study: Study, present: Collection[str]) -> list[Run]:
    """Every run of the study, parents first."""
    runs: dict[tuple[str, str], Run] = {}

    def planned(protocol: str, name: str) -> Run:
        if (protocol, name) not in runs:
            recipe, roles = study.recipes[name], present_roles(study, protocol, present)
            nearest = {key: _with_data(planned(protocol, parent)) for key, parent in recipe.parents.items()}
            training = tuple(dataset for dataset in roles if roles[dataset] in recipe.roles)
            parents = {key: run for key, run in nearest.items() if run}
            runs[protocol, name] = Run(protocol, name, training, "target" in recipe.roles, parents)
        return runs[protocol, name]

    for protocol, recipes in study.runs.items():
        for name in recipes:
            planned(protocol, name)
    return list(runs.values())


def _with_data(run: Run) -> Run | None:
    """A run with no dataset is passed over for the one that it would have started from."""
    return run if run.training else run.parents.get("start_from")
