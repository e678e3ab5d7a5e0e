"""Computes every table and figure from the stored scores, and writes the report."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import pandas as pd

from assets.stages.report_inputs import as_published, dataset_facts, imported_run, trained_run
from assets.stages.report_tracking import log_runs
from assets.study.parameters import Study
from assets.study.runs import Run, plan_runs, present_roles
from assets.study.workspace import FIGURES, METRICS, PROVENANCE, REPORT, Workspace
from operadata.common.files import atomic_write, write_json, write_text
from operadata.common.tables import read_table
from reports.figures import write_figures
from reports.formats.grid import grids
from reports.formats.latex import as_latex
from reports.formats.text import as_csv, as_markdown
from reports.names import TITLES
from reports.page.page import as_page
from reports.page.provenance import CLIP_COLUMNS, clips_script
from reports.scores.caveats import NOT_CHECKED
from reports.scores.results import Results
from reports.tables import make_tables

HEADLINE = ("video_balanced_accuracy", "video_fpr", "video_auc", "frame_auc", "f1")


def run(
    workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str], imports: Sequence[str]
) -> None:
    _delete_orphaned_scores(workspace, study)
    results = _read_results(workspace, study, runs, datasets, imports)
    tables = make_tables(results)
    laid_out = {name: grids(table) for name, table in tables.items()}
    for name, table in tables.items():
        write_text(workspace.table(name, ".csv"), as_csv(table))
        write_text(workspace.table(name, ".md"), as_markdown(TITLES[name], table, laid_out[name]))
        write_text(workspace.table(name, ".tex"), as_latex(name, TITLES[name], table, laid_out[name]))
    with atomic_write(workspace.root / FIGURES) as folder:
        folder.mkdir()
        figures = write_figures(results, tables, folder)
    write_text(workspace.root / REPORT, as_page(results, tables, laid_out, figures))
    write_json(workspace.root / METRICS, metrics := _headline_metrics(results))
    if study.tracking:
        log_runs(workspace, study, results, metrics)


def _delete_orphaned_scores(workspace: Workspace, study: Study) -> None:
    """Deletes the results of runs and imports that were removed from the study. They stay in DVC's cache."""
    names = {run.name for run in plan_runs(study, study.datasets)}
    names |= {f"{settings.protocol}-{name}" for name, settings in study.imports.items()}
    for pattern in (workspace.scores("*"), workspace.embeddings("*"), workspace.costs("*")):
        for path in pattern.parent.glob(pattern.name):
            if path.stem not in names:
                path.unlink()


def _read_results(
    workspace: Workspace, study: Study, runs: Sequence[Run], datasets: Sequence[str], imports: Sequence[str]
) -> Results:
    """Reads one run's scores at a time, to bound memory, and writes the page's lists of clips along the way."""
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
    return Results(found, about, roles, study.ablations, published, study.papers, study.note)


def _headline_metrics(results: Results) -> dict[str, Any]:
    """Returns the content of `metrics.json`: the defined headline metrics and the leak, by run and dataset."""
    metrics: dict[str, Any] = {}
    for (name, dataset), row in results.clean_rows.items():
        if defined := {key: round(row[key], 6) for key in HEADLINE if pd.notna(row[key])}:
            leak = NOT_CHECKED if pd.isna(row["leak"]) else round(row["leak"], 6)
            metrics.setdefault(name, {})[dataset] = defined | {"leak": leak}
    return metrics
