"""A run is a recipe trained under a protocol. This works out which runs the datasets at hand allow."""

from collections.abc import Collection
from dataclasses import dataclass

from assets.study import Study
from operadata.settings import Role


@dataclass(frozen=True)
class Run:
    protocol: str
    recipe: str
    training: tuple[str, ...]
    """The datasets that it trains on. None are present if this is empty."""
    per_fold: bool
    """Whether each fold has its own model. A model of the `pretrain` datasets serves every fold."""
    parent: "Run | None"

    @property
    def name(self) -> str:
        return f"{self.protocol}-{self.recipe}"

    @property
    def lineage(self) -> list["Run"]:
        return [*(self.parent.lineage if self.parent else []), self]

    @property
    def trained_on(self) -> str:
        return " > ".join(dict.fromkeys("+".join(run.training) for run in self.lineage))

    def member(self, seed: int, fold: int) -> str:
        """The folder, inside the run's, of the model for this seed and fold."""
        return f"seed-{seed}-fold-{fold}" if self.per_fold else f"seed-{seed}"


def present_roles(study: Study, protocol: str, present: Collection[str]) -> dict[str, Role]:
    roles = study.protocols[protocol].roles(study.datasets)
    return {name: roles[name] for name in sorted(roles) if name in present}


def plan_runs(study: Study, present: Collection[str]) -> list[Run]:
    """Every run of the study, parents first. A run whose parent has no data starts afresh."""
    runs: dict[tuple[str, str], Run] = {}
    for protocol, recipes in study.runs.items():
        roles = present_roles(study, protocol, present)
        for listed in recipes:
            parent = None
            for recipe in study.ancestry(listed):
                role = study.recipes[recipe].train_on
                training = tuple(name for name in roles if roles[name] == role)
                run = runs.setdefault((protocol, recipe), Run(protocol, recipe, training, role == "target", parent))
                parent = run if training else parent
    return list(runs.values())
