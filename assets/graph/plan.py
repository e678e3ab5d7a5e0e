"""Lists the stages that a study needs, with their inputs and outputs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from assets.graph import catalog
from assets.graph.catalog import data
from assets.graph.stage import FACE_MODELS, PRETRAINED, Asset, Stage
from assets.study.parameters import Study
from assets.study.runs import Run, plan_runs, present_roles
from detectors.data.conditions import Condition
from operadata.faces.packs import MODEL_THRESHOLDS
from operadata.forgers.registry import is_external
from operadata.settings import FaceSettings, Generator, Role

EXTRACTED = ("clips", "frames", "audio", "motion", "cues", "rejects")
GROUPED = ("groups", "matches", "identities")
SPLIT = ("splits", "dropped")
Assets = tuple[Asset, ...]


def plan_stages(study: Study, present: Sequence[str], frozen: Collection[str] = ()) -> Iterator[Stage]:
    """Yields the stages in topological order.

    `present` names the datasets that are rendered or have been added, and `frozen` the protocols with frozen test sets.
    """
    roles = {protocol: present_roles(study, protocol, present) for protocol in study.protocols}
    protocols = {name: [protocol for protocol in roles if name in roles[protocol]] for name in present}
    used = [name for name in present if protocols[name]]
    whole = [name for name in present if study.datasets[name].whole_recordings]
    for name in sorted(present, key=lambda name: bool(study.datasets[name].fakes_from)):
        yield from _dataset_stages(study, present, name, protocols[name])
    if present:
        inputs = (*_assets_of(present, "clips", "cues"), catalog.corrections)
        outputs = (*_assets_of(present, *GROUPED), catalog.blocks)
        # A pack's name matters here only if it has a threshold of its own.
        pack = name if (name := PurePath(study.faces.models).name) in MODEL_THRESHOLDS else ""
        yield Stage("group", "group", {"datasets": present, "pack": pack, "whole": whole}, inputs, outputs)
    for name in used:
        own_roles = {protocol: roles[protocol] for protocol in protocols[name]}
        members = sorted({other for others in own_roles.values() for other in others})
        inputs = _assets_of(members, "clips", *GROUPED)
        inputs += tuple(catalog.frozen(protocol) for protocol in own_roles if protocol in frozen)
        params = tuple(f"protocols.{protocol}.{key}" for protocol in own_roles for key in ("split", "methods"))
        args = {"dataset": name, "roles": own_roles, "whole": [other for other in members if other in whole]}
        yield Stage(f"split-{name}", "split", args, inputs, data(name, *SPLIT), params)
    if used:
        inputs = _assets_of(used, *EXTRACTED, "groups", "matches", *SPLIT)
        params = tuple(f"protocols.{protocol}.split.kind" for protocol in roles)
        yield Stage(
            "validate", "validate", {"datasets": used, "whole": whole}, inputs, _assets_of(used, "validation"), params
        )
    for name in used:
        inputs = data(name, "clips", "cues", "rejects", *GROUPED, *SPLIT, "validation")
        params = (f"datasets.{name}", "faces.detector", "forging")
        yield Stage(f"audit-{name}", "audit", {"dataset": name}, inputs, data(name, "shortcuts", "card"), params)
    runs = plan_runs(study, present)
    trainable = [run for run in runs if run.training]
    for name in used:
        yield from _recompress_stage(study, present, trainable, roles, name)
    for run in trainable:
        yield from _run_stages(study, run, roles[run.protocol])
    imports = {name: given for name, given in study.imports.items() if set(given.datasets) <= set(used)}
    for name, given in imports.items():
        inputs = (catalog.imported(name), *_assets_of(given.datasets, "clips", "rejects", "splits"))
        outputs = (catalog.scores(f"{given.protocol}-{name}"),)
        yield Stage(f"import-{name}", "imported", {"name": name}, inputs, outputs, (f"imports.{name}",))
    yield _report_stage(study, runs, used, list(imports))


def _report_stage(study: Study, runs: Sequence[Run], datasets: Sequence[str], imports: Sequence[str]) -> Stage:
    inputs = (
        *(asset(run.name) for run in runs if run.training for asset in (catalog.scores, catalog.costs)),
        *(catalog.scores(f"{study.imports[name].protocol}-{name}") for name in imports),
        *_assets_of(datasets, "clips", "rejects", "groups", "shortcuts", "card"),
        *_assets_of([name for name in datasets if study.datasets[name].faces_shown], "frames"),
    )
    outputs = (*catalog.tables(), catalog.figures, catalog.metrics, catalog.report)
    sections = (key for key in Study.model_fields if key not in ("compute", "faces", "generators"))
    params = (*sections, *_face_params(study), *_generator_params(study, study.generators))
    return Stage("report", "report", {"runs": runs, "datasets": datasets, "imports": imports}, inputs, outputs, params)


def _dataset_stages(study: Study, present: Sequence[str], name: str, protocols: Sequence[str]) -> Iterator[Stage]:
    dataset = study.datasets[name]
    footage = catalog.footage(name, rendered=bool(dataset.render))
    if dataset.render:
        yield Stage(f"render-{name}", "render", {"dataset": name}, (), (footage,), (f"datasets.{name}.render",))
    if dataset.built:
        external = tuple(filter(is_external, dataset.forge))
        yield Stage(
            f"forge-{name}",
            "forge",
            {"dataset": name},
            (footage, catalog.exclusions(name)),
            data(name, "videos"),
            (*_face_params(study), "forging", f"datasets.{name}.forge", *_generator_params(study, external)),
            weights=_face_models(study, name) + external,
            footage=() if dataset.render else (name,),
        )
    yield _extraction_stage(
        study, present, "extract", name, protocols, {"embed": dataset.embeds_faces}, (), data(name, *EXTRACTED, "keys")
    )


def _recompress_stage(
    study: Study, present: Sequence[str], runs: Sequence[Run], roles: Mapping[str, Mapping[str, Role]], name: str
) -> Iterator[Stage]:
    wanted = [
        (run.protocol, condition)
        for run in runs
        if name in run.in_domain(roles[run.protocol])
        for condition in _test_conditions(study, run)
        if condition.crf
    ]
    if wanted:
        protocols, conditions = (sorted(set(values), key=repr) for values in zip(*wanted, strict=True))
        inputs, outputs = data(name, "clips", "splits"), data(name, "recompressed")
        yield _extraction_stage(
            study, present, "recompress", name, protocols, {"conditions": conditions}, inputs, outputs
        )


def _extraction_stage(
    study: Study,
    present: Sequence[str],
    kind: str,
    name: str,
    protocols: Sequence[str],
    args: dict[str, Any],
    inputs: Assets,
    outputs: Assets,
) -> Stage:
    """Returns an `extract` or `recompress` stage. A lender is the dataset that `fakes_from` names."""
    lender = study.datasets[name].fakes_from if study.datasets[name].fakes_from in present else None
    sources = {source: study.datasets[source] for source in (name, lender) if source}
    clips = (
        data(source, "videos")[0] if dataset.built else catalog.footage(source, rendered=bool(dataset.render))
        for source, dataset in sources.items()
    )
    return Stage(
        f"{kind}-{name}",
        kind,
        {"dataset": name, "lender": lender, "protocols": protocols, **args},
        (*clips, *map(catalog.exclusions, sources), *inputs),
        outputs,
        (*_face_params(study), *(f"protocols.{protocol}.frames" for protocol in protocols)),
        weights=_face_models(study, name),
        footage=tuple(source for source, dataset in sources.items() if not (dataset.built or dataset.render)),
    )


def _run_stages(study: Study, run: Run, roles: dict[str, Role]) -> Iterator[Stage]:
    recipe, protocol, model = study.recipes[run.recipe], f"protocols.{run.protocol}", catalog.model(run.name)
    crops = ("clips", "frames", *(("audio", "motion") if recipe.reads_windows else ()), "splits", "validation")
    weights = (PRETRAINED + run.recipe,) if recipe.weights and "start_from" not in run.parents else ()
    inputs = (*_assets_of(run.training, *crops), *(catalog.model(parent.name) for parent in run.parents.values()))
    sampling = tuple(f"{protocol}.{key}" for key in ("frames", "scored_crops", "balanced"))
    params: tuple[str, ...] = (f"recipes.{run.recipe}", f"{protocol}.seeds", *sampling, *_face_params(study))
    trained = (model, catalog.costs(run.name))
    yield Stage(f"train-{run.name}", "train", {"run": run}, inputs, trained, params, recipe.detector, weights)
    perturbed = _test_conditions(study, run)
    recompressed = _assets_of(run.in_domain(roles), "recompressed") if any(c.crf for c in perturbed) else ()
    inputs, outputs = (model, *_assets_of(list(roles), *crops), *recompressed), (catalog.scores(run.name),)
    args, params = {"run": run, "roles": roles, "perturbed": perturbed}, ("conditions.attack_crops", *sampling)
    yield Stage(f"score-{run.name}", "score", args, inputs, outputs, params, recipe.detector)


def _test_conditions(study: Study, run: Run) -> list[Condition]:
    return study.conditions.perturbed(run.protocol, run.recipe, study.recipes[run.recipe])


def _face_params(study: Study) -> tuple[str, ...]:
    """Returns the keys of `faces` that count as parameters. A pack's name does, but a path to one does not."""
    if PurePath(study.faces.models).name == study.faces.models:
        return ("faces",)
    return tuple(f"faces.{key}" for key in FaceSettings.model_fields if key != "models")


def _generator_params(study: Study, names: Iterable[str]) -> tuple[str, ...]:
    """Returns the keys of `generators` that count as parameters. The others are paths."""
    return tuple(
        f"generators.{name}.{key}" for name in names for key in study.generators.get(name, Generator()).behaviour
    )


def _face_models(study: Study, dataset: str) -> tuple[str, ...]:
    return (FACE_MODELS,) if study.faces.detector == "insightface" and not study.datasets[dataset].render else ()


def _assets_of(datasets: Sequence[str], *names: str) -> Assets:
    """Returns the named assets of each dataset."""
    return tuple(asset for dataset in datasets for asset in data(dataset, *names))
