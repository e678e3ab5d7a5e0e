"""The report: one page that works offline."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from markdown_it import MarkdownIt
from markupsafe import Markup

from reports.figures import PLOTS
from reports.formats import Grid
from reports.names import SECTIONS
from reports.results import Results
from reports.tables.base import Table

MOST_ROWS = 600
HEADINGS = {"main": "Results", "han": "Han 2026", "sdda": "SDDA", "details": "Details"}
LABELS = {"auc": "AUC", "ap": "AP", "f1": "F1", "eer": "EER", "tpr": "TPR", "fpr": "FPR", "1": "1%", "holm": "(Holm)"}
LABELS |= {"mb": "(MB)", "ms": "(ms)", "s": "(s)", "m": "(M)", "gflops": "GFLOPs", "fps": "FPS", "groups": "people"}
CONTEXT = ("protocol", "dataset", "footage", "supervision", "pretraining", "hardware", "trained_on")
"""Where one of these is the same in every row, it is said once above the table."""


def as_page(results: Results, tables: Mapping[str, Table], figures: Mapping[str, int]) -> str:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    # A card quotes file names, so it may hold no HTML and load nothing.
    markdown = MarkdownIt("js-default").disable(["link", "image", "autolink"])
    environment.filters |= {
        "block": lambda text: Markup(markdown.render(text)),
        "inline": lambda text: Markup(markdown.renderInline(text)),
        "heading": lambda name: " ".join(LABELS.get(word, word) for word in name.split("_")),
    }
    return environment.get_template("page.html.j2").render(
        sections={key: (heading, SECTIONS[key]) for key, heading in HEADINGS.items()},
        tables={name: _shown(table) for name, table in tables.items()},
        verdicts=tables["claims"].rows["verdict"].value_counts().to_dict(),
        plots=PLOTS,
        figures=figures,
        datasets=results.datasets,
        errors=list(_errors(results)),
        runs={run.run: run.provenance for run in results.runs if run.provenance},
    )


def _shown(table: Table) -> dict[str, Any]:
    rows = table.rows
    same = {
        key: rows[key].dropna().iloc[0]
        for key in CONTEXT
        if key in rows and len(rows) > 1 and rows[key].nunique(False) == 1 and rows[key].notna().all()
    }
    grid = Grid.of(Table(table.linked.drop(columns=list(same)), []), MOST_ROWS)
    return {"grid": grid, "same": same, "notes": table.notes, "left_out": max(0, len(rows) - MOST_ROWS)}


def _errors(results: Results) -> Iterator[dict[str, Any]]:
    """For each protocol and dataset, those of the run that validation prefers."""
    rows = results.clean.query("at_home").sort_values("val_auc", ascending=False, kind="stable")
    for row in rows.drop_duplicates(["protocol", "dataset"]).sort_values(["protocol", "dataset"]).itertuples():
        worst, face = results.by_name[row.run].errors, results.datasets[row.dataset].face
        clips = [] if worst is None else worst[worst["dataset"] == row.dataset].to_dict("records")
        for clip in clips:
            clip["face"] = face and base64.b64encode(face(clip["clip_id"])).decode()
            clip["method"] = None if pd.isna(clip["method"]) else clip["method"]
        yield {"run": row.run, "dataset": row.dataset, "clips": clips, "faces": bool(face)}
