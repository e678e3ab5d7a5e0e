"""Finds the clips of one split in a workspace."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from assets.stages.shared.splits import read_splits
from assets.study.parameters import Protocol
from assets.study.params_file import check_study, read_params
from assets.study.workspace import PARAMS, Workspace
from operadata.clips import SPLITS
from operadata.common.errors import InputError
from operadata.common.tables import read_table


@dataclass(frozen=True)
class Selection:
    workspace: Workspace
    dataset: str
    split: str
    protocol: Protocol
    clips: pd.DataFrame
    """One row per clip, with its label, people and built file."""


def select(dataset: str, split: str, fold: int, protocol: str | None, root: str | PathLike[str] | None) -> Selection:
    """Returns the split as the last run left it. The default protocol is the first that uses the dataset."""
    folder = Path(root or ".").resolve()
    if not (around := Workspace.around(folder)):
        raise InputError(f"{folder} is not inside a workspace. Name one with `workspace=`.")
    workspace = around[0]
    study = check_study(read_params(workspace.root / PARAMS), workspace.root / PARAMS)
    _require("dataset", dataset, list(study.datasets))
    protocols = [name for name, settings in study.protocols.items() if dataset in settings.roles(study.datasets)]
    protocol = protocol or next(iter(protocols), "")
    _require(f"protocol for {dataset}", protocol, protocols)
    _require("split", split, list(SPLITS))
    _require("fold", fold, list(range(study.protocols[protocol].split.n_folds)))
    if not (workspace.data(dataset) / "validation.json").exists():
        raise InputError(f"{dataset} has not been built and validated. First: operabench run validate")
    clips = read_splits(workspace, protocol, [dataset])
    clips = clips[(clips["fold"] == fold) & (clips["split"] == split)]
    if clips.empty:
        raise InputError(
            f"{dataset} has no {split} clips in fold {fold} of {protocol}. `operabench status` may say why."
        )
    details = read_table(workspace.data(dataset) / "clips.parquet", ["clip_id", "identity", "built", "n_frames"])
    return Selection(workspace, dataset, split, study.protocols[protocol], clips.merge(details, on="clip_id"))


def _require[T](what: str, given: T, known: list[T]) -> None:
    if given not in known:
        raise InputError(f"There is no {what} {given!r}. There are: {', '.join(map(str, known)) or 'none'}.")
