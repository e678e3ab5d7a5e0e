"""The study's stages. Both `dvc.yaml` and the Dagster assets are made from this one list."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from assets import catalog
from assets.catalog import data
from assets.params import ABSENT, check_study, lookup, read_params
from assets.runs import Run, plan_runs, present_roles
from assets.stage import Asset, Stage
from assets.study import Study
from assets.workspace import PARAMS, Workspace
from operadata.errors import InputError
from operadata.forgers.registry import FORGERS
from operadata.settings import Role

FACE_MODELS = "face-models"
EXTRACTED = ("clips", "frames", "audio", "motion", "cues", "rejects")
GROUPED = ("groups", "matches", "identities")
SPLIT = ("splits", "dropped")


@dataclass(frozen=True)
class Graph:
    workspace: Workspace
    params: dict[str, Any]
    study: Study
    stages: dict[str, Stage]
    """By name, each after those it depends on."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Graph":
        path = workspace.root / PARAMS
        params = read_params(path)
        study = check_study(params, path)
        present = sorted(
            n for n, d in study.datasets.items() if d.render or (d.layout and workspace.inventory(n).exists())
        )
        stages = list(plan_stages(study, present))
        for name, count in Counter(stage.name.lower().replace("_", "-") for stage in stages).items():
            if count > 1:
                raise InputError(f"{path}: two stages would be named {name}. Rename a dataset, protocol or recipe.")
        # DVC refuses a key that is not in the file. The report watches whole sections, so it notices a new one.
        stages = [replace(s, params=tuple(k for k in s.params if lookup(params, k) is not ABSENT)) for s in stages]
        return cls(workspace, params, study, {stage.name: stage for stage in stages})

    def parents(self) -> dict[str, list[str]]:
        makers = {asset.key: stage.name for stage in self.stages.values() for asset in stage.outputs}
        return {
            name: list(dict.fromkeys(makers[asset.key] for asset in stage.inputs if asset.key in makers))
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
        """The stages with these names, or whose names start with one of them and a hyphen."""
        selected = []
        for name in names:
            found = [name] if name in self.stages else [stage for stage in self.stages if stage.startswith(f"{name}-")]
            if not found:
                raise InputError(f"There is no stage {name!r}. The stages are: {', '.join(self.stages)}.")
            selected += found
        return selected

    def sources(self) -> list[Asset]:
        """The inputs that no stage writes."""
        made = {asset for stage in self.stages.values() for asset in stage.outputs}
        return list(dict.fromkeys(a for stage in self.stages.values() for a in stage.inputs if a not in made))


def plan_stages(study: Study, present: Sequence[str]) -> Iterator[Stage]:
    roles = {protocol: present_roles(study, protocol, present) for protocol in study.protocols}
    protocols = {name: [protocol for protocol in roles if name in roles[protocol]] for name in present}
    used = [name for name in present if protocols[name]]
    for name in present:
        yield from _building(study, name, protocols[name])
    if present:
        inputs = (*_each(present, "clips", "cues"), catalog.corrections)
        yield Stage("group", "group", {"datasets": present}, inputs, (*_each(present, *GROUPED), catalog.blocks))
    for name in used:
        mine = {protocol: roles[protocol] for protocol in protocols[name]}
        inputs = _each(sorted({other for others in mine.values() for other in others}), "clips", "groups")
        params = tuple(f"protocols.{protocol}.{key}" for protocol in mine for key in ("split", "methods"))
        yield Stage(f"split-{name}", "split", {"dataset": name, "roles": mine}, inputs, data(name, *SPLIT), params)
    if used:
        inputs = _each(used, *EXTRACTED, "groups", "matches", *SPLIT)
        params = tuple(f"protocols.{protocol}.split.kind" for protocol in roles)
        yield Stage("validate", "validate", {"datasets": used}, inputs, _each(used, "validation"), params)
    for name in used:
        inputs = data(name, "clips", "cues", "rejects", *GROUPED, *SPLIT, "validation")
        params = (f"datasets.{name}", "faces.detector", "forging")
        yield Stage(f"audit-{name}", "audit", {"dataset": name}, inputs, data(name, "shortcuts", "card"), params)
    runs = plan_runs(study, present)
    for run in runs:
        if run.training:
            yield from _running(study, run, roles[run.protocol])
    inputs = (*(catalog.scores(run.name) for run in runs if run.training), *_each(used, "shortcuts"))
    outputs = (*map(catalog.table, catalog.TABLES), catalog.metrics, catalog.report)
    params = tuple(key for key in Study.model_fields if key != "compute")
    yield Stage("report", "report", {"runs": runs, "datasets": used}, inputs, outputs, params)


def _building(study: Study, name: str, protocols: Sequence[str]) -> Iterator[Stage]:
    dataset = study.datasets[name]
    footage = catalog.footage(name, rendered=bool(dataset.render))
    own_files = () if dataset.render else (name,)
    weights = (FACE_MODELS,) if own_files and study.faces.detector == "insightface" else ()
    if dataset.render:
        yield Stage(f"render-{name}", "render", {"dataset": name}, (), (footage,), (f"datasets.{name}.render",))
    if dataset.built:
        external = tuple(forger for forger in dataset.forge if FORGERS[forger].external)
        params = ("faces", "forging", f"datasets.{name}.forge", *(f"generators.{forger}.flags" for forger in external))
        inputs, outputs = (footage, catalog.exclusions(name)), data(name, "videos")
        yield Stage(
            f"forge-{name}",
            "forge",
            {"dataset": name},
            inputs,
            outputs,
            params,
            weights=weights + external,
            footage=own_files,
        )
    yield Stage(
        f"extract-{name}",
        "extract",
        {"dataset": name, "protocols": protocols, "embed": dataset.embeds_faces},
        (*(data(name, "videos") if dataset.built else [footage]), catalog.exclusions(name)),
        data(name, *EXTRACTED),
        ("faces", *(f"protocols.{protocol}.frames" for protocol in protocols)),
        weights=weights,
        footage=() if dataset.built else own_files,
    )


def _running(study: Study, run: Run, roles: dict[str, Role]) -> Iterator[Stage]:
    recipe, protocol, model = study.recipes[run.recipe], f"protocols.{run.protocol}", catalog.model(run.name)
    crops = ("clips", "frames", "splits", "validation")
    inputs = (*_each(run.training, *crops), *([catalog.model(run.parent.name)] if run.parent else []))
    params = (f"recipes.{run.recipe}", f"{protocol}.seeds", f"{protocol}.frames", "faces")
    yield Stage(f"train-{run.name}", "train", {"run": run}, inputs, (model,), params, recipe.detector, recipe.modules)
    inputs, outputs = (model, *_each(list(roles), *crops)), (catalog.scores(run.name),)
    args = {"run": run, "roles": roles}
    yield Stage(
        f"score-{run.name}",
        "score",
        args,
        inputs,
        outputs,
        ("conditions", f"{protocol}.frames"),
        recipe.detector,
        recipe.modules,
    )


def _each(datasets: Sequence[str], *names: str) -> tuple[Asset, ...]:
    return tuple(asset for dataset in datasets for asset in data(dataset, *names))
