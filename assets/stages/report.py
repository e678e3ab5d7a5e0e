"""Computes every table from the stored scores."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from assets.runs import Run, present_roles
from assets.study import Study
from assets.workspace import METRICS, REPORT, Workspace
from detectors.score_table import NOTES_KEY, SCORES
from operadata.files import write_json, write_text
from operadata.tables import read_table
from reports.formats import FORMATS, as_page
from reports.metrics import COLUMNS, summarise
from reports.robustness import count_verdicts
from reports.tables import Context, make_tables


def run(workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str]) -> None:
    summaries, verdicts, not_run, notes = [], [], {}, {}
    for run in runs:
        if run.training:
            scores = read_table(workspace.scores(run.name), COLUMNS)
            said = json.loads(pq.read_metadata(workspace.scores(run.name)).metadata[NOTES_KEY])
        else:
            scores = SCORES.empty_table().to_pandas()
            absent = f"no `{study.recipes[run.recipe].train_on}` dataset of its protocol has been added"
            said = {"not_run": [absent], "notes": []}
        summaries.append(summarise(scores))
        verdicts.append(count_verdicts(scores))
        not_run[run.name], notes[run.name] = said["not_run"], said["notes"]
    summary = _joined(summaries)
    roles = {protocol: present_roles(study, protocol, datasets) for protocol in study.protocols}
    context = Context(
        targets={protocol: [name for name in names if names[name] == "target"] for protocol, names in roles.items()},
        rendered=[name for name in datasets if study.datasets[name].render],
        ablations=study.ablations,
        not_run=not_run,
        notes=notes,
        shortcuts={name: found for name in datasets if (found := _shortcuts(workspace, name))},
    )
    tables = make_tables(summary, _joined(verdicts), context)
    for table in tables:
        for suffix, as_text in FORMATS.items():
            write_text(workspace.table(table.name, suffix), as_text(table))
    write_text(workspace.root / REPORT, as_page(tables, datasets))
    metrics: dict[str, Any] = {}
    for row in summary[summary["condition"] == "clean"].dropna(subset="frame_auc").to_dict("records"):
        metrics.setdefault(row["run"], {})[row["dataset"]] = {
            k: round(row[k], 6) for k in ("frame_auc", "video_auc", "f1")
        }
    write_json(workspace.root / METRICS, metrics)


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """An empty part would turn every column into objects."""
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def _shortcuts(workspace: Workspace, dataset: str) -> str:
    probes = read_table(workspace.data(dataset) / "shortcuts.parquet")
    best = probes[probes["verdict"] == "shortcut"].groupby("probe", sort=False)["auc"].max()
    return ", ".join(f"{probe} reaches AUC {auc:.2f}" for probe, auc in best.items())
