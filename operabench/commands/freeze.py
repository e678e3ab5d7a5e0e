"""The `freeze` command, which records a protocol's test clips so that adding footage cannot change them."""

import pandas as pd

from assets.study.runs import present_roles
from assets.study.workspace import Workspace
from assets.versioning.staleness import read_records
from assets.versioning.sync import sync
from operabench.commands.status import stale_stages
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.common.spreadsheets import csv_text
from operadata.common.tables import read_table
from operadata.identities.frozen import FROZEN_COLUMNS, read_clips, tested_clips


def freeze(protocol: str) -> None:
    graph, _ = sync(workspace := Workspace.find())
    if protocol not in graph.study.protocols:
        raise InputError(f"There is no protocol {protocol!r}. The protocols are: {', '.join(graph.study.protocols)}.")
    stages = {stage.args["dataset"]: name for name, stage in graph.stages.items() if stage.kind == "split"}
    datasets = list(present_roles(graph.study, protocol, stages))
    if not datasets:
        raise InputError(f"None of the datasets of {protocol} has been added, so it has no test clips.")
    if stale_stages(read_records(graph, graph.with_ancestors([stages[name] for name in datasets]))):
        raise InputError("The splits are not up to date. First: operabench run split")
    rows = pd.concat(_test_set(workspace, protocol, name) for name in datasets)
    path = workspace.frozen(protocol)
    write_text(path, csv_text(FROZEN_COLUMNS, rows[FROZEN_COLUMNS].sort_values(FROZEN_COLUMNS).to_numpy().tolist()))
    sync(workspace)
    count = len(rows.drop_duplicates(["dataset", "clip_id"]))
    print(f"Froze {count:,} test clips in {workspace.relative(path)}. Commit it, and delete it to unfreeze them.")


def _test_set(workspace: Workspace, protocol: str, dataset: str) -> pd.DataFrame:
    splits = read_table(workspace.data(dataset) / "splits.parquet", filters=[("protocol", "==", protocol)])
    return tested_clips(splits, read_clips(workspace.data(dataset) / "clips.parquet")).assign(dataset=dataset)
