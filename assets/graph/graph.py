"""The study's stages. Both `dvc.yaml` and the Dagster assets are made from this one list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from assets.graph.plan import plan_stages
from assets.graph.stage import Asset, Stage
from assets.study.parameters import Study
from assets.study.params_file import ABSENT, check_study, lookup, read_params
from assets.study.workspace import PARAMS, Workspace
from detectors.recipe import Recipe
from operadata.common.errors import InputError


@dataclass(frozen=True)
class Graph:
    workspace: Workspace
    params: dict[str, Any]
    study: Study
    stages: dict[str, Stage]
    """By name, in topological order."""

    @classmethod
    def of(cls, workspace: Workspace) -> Graph:
        return cls.from_params(workspace, read_params(workspace.root / PARAMS))

    @classmethod
    def from_params(cls, workspace: Workspace, params: dict[str, Any]) -> Graph:
        path = workspace.root / PARAMS
        study = check_study(params, path)
        present = sorted(
            n for n, d in study.datasets.items() if d.render or (d.layout and workspace.inventory(n).exists())
        )
        frozen = [protocol for protocol in study.protocols if workspace.frozen(protocol).exists()]
        stages = list(plan_stages(study, present, frozen))
        for name, count in Counter(stage.name.lower().replace("_", "-") for stage in stages).items():
            if count > 1:
                raise InputError(f"{path}: two stages would be named {name}. Rename a dataset, protocol or recipe.")
        # DVC refuses a key that is not in the file. Adding the key later changes the stage's command, so it reruns.
        stages = [replace(s, params=tuple(k for k in s.params if lookup(params, k) is not ABSENT)) for s in stages]
        return cls(workspace, params, study, {stage.name: stage for stage in stages})

    def recipe_of(self, stage: Stage) -> Recipe:
        """Returns the recipe of a stage that trains or scores."""
        return self.study.recipes[stage.args["run"].recipe]

    def parents(self) -> dict[str, list[str]]:
        """Returns, for each stage, the stages that write its inputs."""
        producers = {asset.key: stage.name for stage in self.stages.values() for asset in stage.outputs}
        return {
            name: list(dict.fromkeys(producers[asset.key] for asset in stage.inputs if asset.key in producers))
            for name, stage in self.stages.items()
        }

    def with_ancestors(self, names: Sequence[str]) -> list[str]:
        wanted = set(names)
        for name, parents in reversed(self.parents().items()):
            if name in wanted:
                wanted.update(parents)
        return [name for name in self.stages if name in wanted]

    def with_descendants(self, names: Sequence[str]) -> list[str]:
        reached = set(names)
        for name, parents in self.parents().items():
            if reached.intersection(parents):
                reached.add(name)
        return [name for name in self.stages if name in reached]

    def select(self, names: Sequence[str]) -> list[str]:
        """Returns the stages with these names. A prefix such as `split` selects every `split-…` stage."""
        selected = []
        for name in names:
            found = [name] if name in self.stages else [stage for stage in self.stages if stage.startswith(f"{name}-")]
            if not found:
                raise InputError(f"There is no stage {name!r}. The stages are: {', '.join(self.stages)}.")
            selected += found
        return selected

    def sources(self) -> list[Asset]:
        """Returns the inputs that no stage writes."""
        made = {asset for stage in self.stages.values() for asset in stage.outputs}
        return list(dict.fromkeys(a for stage in self.stages.values() for a in stage.inputs if a not in made))
