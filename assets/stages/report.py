"""Computes every table from the stored scores."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from assets.runs import Run, present_roles
from assets.study import Study
from assets.workspace import METRICS, REPORT, Workspace
from operadata.files import write_json, write_text
from operadata.tables import read_table
from reports.formats import FORMATS, as_page
from reports.metrics import COLUMNS, summarise
from reports.tables import Context, make_tables


def run(workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str]) -> None:
    summaries = [summarise(read_table(workspace.scores(run.name), COLUMNS)) for run in runs if run.training]
    summary = pd.concat(summaries or [summarise(pd.DataFrame(columns=COLUMNS))], ignore_index=True)
    roles = {protocol: present_roles(study, protocol, datasets) for protocol in study.protocols}
    context = Context(
        targets={protocol: [name for name in names if names[name] == "target"] for protocol, names in roles.items()},
        rendered=[name for name in datasets if study.datasets[name].render],
        ablations=study.ablations,
        not_run={
            run.name: f"no `{study.recipes[run.recipe].train_on}` dataset of its protocol has been added"
            for run in runs
            if not run.training
        },
        shortcuts={name: found for name in datasets if (found := _shortcuts(workspace, name))},
    )
    tables = make_tables(summary, context)
    for table in tables:
        for suffix, as_text in FORMATS.items():
            write_text(workspace.table(table.name, suffix), as_text(table))
    write_text(workspace.root / REPORT, as_page(tables, datasets))
    metrics: dict[str, Any] = {}
    for row in summary[summary["condition"] == "clean"].dropna().to_dict("records"):
        metrics.setdefault(row["run"], {})[row["dataset"]] = {
            k: round(row[k], 6) for k in ("frame_auc", "video_auc", "f1")
        }
    write_json(workspace.root / METRICS, metrics)


def _shortcuts(workspace: Workspace, dataset: str) -> str:
    probes = read_table(workspace.data(dataset) / "shortcuts.parquet")
    best = probes[probes["verdict"] == "shortcut"].groupby("probe", sort=False)["auc"].max()
    return ", ".join(f"{probe} reaches AUC {auc:.2f}" for probe, auc in best.items())
