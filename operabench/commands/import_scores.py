"""`operabench import-scores`."""

import re
from pathlib import Path
from typing import Any

from assets.stages.import_inputs import scores_in
from assets.stages.shared.splits import read_splits
from assets.study.parameters import NAME_PATTERN, require
from assets.study.params_file import edit_params
from assets.study.runs import present_roles
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.common.spreadsheets import csv_text
from reports.scores.imported import missing, placed


def import_scores(
    name: str, file: Path, protocol: str | None, dataset: str | None, stated: dict[str, str | None]
) -> None:
    graph, _ = sync(Workspace.find())
    workspace, study = graph.workspace, graph.study
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name scores. Start with a letter, then use letters, digits, `-` and `_`.")
    split = [d for d in study.datasets if (workspace.data(d) / "splits.parquet").exists()]
    usable = {key: list(roles) for key in study.protocols if (roles := present_roles(study, key, split))}
    if not usable:
        raise InputError("No dataset has been split yet. First: operabench run split")
    try:
        protocol = protocol or next((key for key in usable if dataset in usable[key]), next(iter(usable)))
        require(protocol, usable, "The protocol")
        require(dataset or usable[protocol][0], usable[protocol], "The dataset")
    except ValueError as error:
        raise InputError(str(error)) from error
    scores = scores_in(file, workspace, [dataset] if dataset else usable[protocol])
    datasets = sorted(scores["dataset"].unique())
    rows = placed(scores, read_splits(workspace, protocol, datasets))
    tested = rows[(rows["split"] == "test") & rows["score"].notna()]
    if tested.empty:
        raise InputError(f"{file} scores no test clip of the protocol {protocol}.")

    def register(params: Any) -> None:
        given = {key: value for key, value in stated.items() if value}
        params.setdefault("imports", {}).setdefault(name, {}).update(protocol=protocol, datasets=datasets, **given)

    edit_params(workspace.root / PARAMS, register)
    cells = scores.astype(object).where(scores.notna(), None).to_numpy().tolist()
    write_text(workspace.imported(name), csv_text(list(scores.columns), cells))
    sync(workspace)
    where = f"{', '.join(datasets)} under {protocol}"
    print(f"{name}: {len(scores)} scores, of {tested['clip_id'].nunique()} test clips of {where}.")
    if absent := missing(rows):
        print(f"{len(absent)} test clips have no score, and are counted under `unscored`:", *absent, sep="\n  ")
    print("Next: operabench run")
