"""`operabench import-scores`: checks a file of scores, copies it into the workspace and adds it to the study."""

import re
from itertools import chain, count
from pathlib import Path
from typing import Any

from assets.stages.import_inputs import scores_in
from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study, require
from assets.study.params_file import edit_params
from assets.study.runs import present_roles
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.common.spreadsheets import csv_text
from reports.scores.imported import join_to_splits, unscored_clips


def import_scores(
    name: str, file: Path, protocol: str | None, dataset: str | None, stated: dict[str, str | None]
) -> None:
    graph, _ = sync(Workspace.find())
    workspace, study = graph.workspace, graph.study
    if not (name := name.strip()):
        raise InputError("The scores need a name.")
    key = _key(name, study)
    protocol, candidates = _protocol_and_datasets(workspace, study, protocol, dataset)
    scores = scores_in(file, workspace, candidates)
    datasets = sorted(scores["dataset"].unique())
    rows = join_to_splits(scores, read_splits(workspace, protocol, datasets), file)
    tested = rows[(rows["split"] == "test") & rows["score"].notna()]
    if tested.empty:
        raise InputError(f"{file} scores no test clip of the protocol {protocol}.")

    def register(params: Any) -> None:
        given = {field: text for field, text in stated.items() if text} | ({"shown_as": name} if name != key else {})
        params.setdefault("imports", {}).setdefault(key, {}).update(protocol=protocol, datasets=datasets, **given)

    edit_params(workspace.root / PARAMS, register)
    cells = scores.astype(object).where(scores.notna(), None).to_numpy().tolist()
    write_text(workspace.imported(key), csv_text(list(scores.columns), cells))
    sync(workspace)
    where = f"{', '.join(datasets)} under {protocol}"
    print(f"{name}: {len(scores)} scores, of {tested['clip_id'].nunique()} test clips of {where}.")
    if key != name:
        print(f"Its key in {PARAMS}, for use in `ablations`, is {key}.")
    if unscored := unscored_clips(rows):
        print(f"{len(unscored)} test clips have no score, and are counted under `unscored`:", *unscored, sep="\n  ")
    print("Next: operabench run")


def _protocol_and_datasets(
    workspace: Workspace, study: Study, protocol: str | None, dataset: str | None
) -> tuple[str, list[str]]:
    """Returns the protocol, by default the first that has the dataset, and the datasets that the file may cover."""
    with_splits = [name for name in study.datasets if (workspace.data(name) / "splits.parquet").exists()]
    usable = {name: list(roles) for name in study.protocols if (roles := present_roles(study, name, with_splits))}
    if not usable:
        raise InputError("No dataset has been split yet. First: operabench run split")
    protocol = protocol or next((name for name in usable if dataset in usable[name]), next(iter(usable)))
    try:
        require(protocol, usable, "The protocol")
        if dataset:
            require(dataset, usable[protocol], "The dataset")
    except ValueError as error:
        raise InputError(str(error)) from error
    return protocol, [dataset] if dataset else usable[protocol]


def _key(name: str, study: Study) -> str:
    """Returns the import's key in `params.yaml`. DVC and Dagster allow fewer characters there than the tables do."""
    keys = {settings.shown_as or key: key for key, settings in study.imports.items()}
    if name in keys:
        return keys[name]
    if name in study.recipes:
        raise InputError(f"A recipe is already called {name}. Give the scores another name.")
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", name)
    stem = (stem if stem[0].isalpha() else f"scores-{stem}".replace("--", "-"))[:56].rstrip("-")
    candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(key for key in candidates if key not in study.imports and key not in study.recipes)
