"""Computes every table and figure from the stored scores, and writes the report."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import pandas as pd

from assets.stages.report_inputs import as_published, dataset_facts, imported_run, trained_run
from assets.study.parameters import Study
from assets.study.runs import Run, present_roles
from assets.study.workspace import FIGURES, METRICS, PROVENANCE, REPORT, Workspace
from operadata.common.files import atomic_write, write_json, write_text
from operadata.common.tables import read_table
from reports.figures import write_figures
from reports.names import TITLES
from reports.page.page import as_page
from reports.page.provenance import CLIP_COLUMNS, clips_script
from reports.scores.results import Results
from reports.tables import make_tables
from reports.tables.formats import FORMATS

HEADLINE = ("frame_auc", "video_auc", "f1")


def run(
    workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str], imports: Sequence[str]
) -> None:
    results = _gathered(workspace, study, runs, datasets, imports)
    tables = make_tables(results)
    for name, table in tables.items():
        for suffix, as_text in FORMATS.items():
            write_text(workspace.table(name, suffix), as_text(TITLES[name], table))
    with atomic_write(workspace.root / FIGURES) as folder:
        folder.mkdir()
        figures = write_figures(results, folder)
    write_text(workspace.root / REPORT, as_page(results, tables, figures))
    metrics: dict[str, Any] = {}
    for row in results.clean.round(6).to_dict("records"):
        if headline := {name: row[name] for name in HEADLINE if not pd.isna(row[name])}:
            metrics.setdefault(row["run"], {})[row["dataset"]] = headline
    write_json(workspace.root / METRICS, metrics)


def _gathered(
    workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str], imports: Sequence[str]
) -> Results:
    """One run's scores are in memory at a time. What the page needs of them is written as they pass."""
    about, found = {}, []
    with atomic_write(workspace.root / PROVENANCE) as folder:
        folder.mkdir()
        for name in datasets:
            clips = read_table(workspace.data(name) / "clips.parquet", [*CLIP_COLUMNS, "n_crops"])
            write_text(folder / f"clips-{name}.js", clips_script(name, clips))
            about[name] = dataset_facts(workspace, study, name, clips)
        trained = (trained_run(workspace, study, run) for run in runs)
        for facts, script in chain(trained, (imported_run(workspace, study, name) for name in imports)):
            found.append(facts)
            if script:
                write_text(folder / f"scores-{facts.run}.js", script)
    roles = {protocol: present_roles(study, protocol, datasets) for protocol in study.protocols}
    published = dict(as_published(study, {name: facts.counts["real"] for name, facts in about.items()}))
    return Results(found, about, roles, study.ablations, published, study.papers)
