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
from reports.metrics.measuring import COUNTS
from reports.names import SECTIONS
from reports.scores.results import Results
from reports.tables.base import LINK, Table
from reports.tables.formats import Grid

MOST_ROWS = 300
HEADINGS = {"main": "Results", "han": "Han 2026", "sdda": "SDDA", "details": "Details"}
LABELS = {"auc": "AUC", "ap": "AP", "f1": "F1", "eer": "EER", "tpr": "TPR", "fpr": "FPR", "1": "1%", "holm": "(Holm)"}
LABELS |= {"mb": "(MB)", "ms": "(ms)", "s": "(s)", "m": "(M)", "gflops": "GFLOPs", "fps": "FPS", "groups": "people"}
LABELS |= {"brier": "Brier"}
SCOPE = ["protocol", "dataset"]
CONTEXT = (*SCOPE, "footage", "supervision", "pretraining", "trained_on", "hardware", *COUNTS, "rejects")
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
        tables={name: _shown(table, by_dataset=name != "claims") for name, table in tables.items()},
        verdicts=tables["claims"].rows["verdict"].value_counts().to_dict(),
        plots=PLOTS,
        figures=figures,
        datasets=results.datasets,
        errors=list(_errors(results)),
        runs={run.run: run.provenance for run in results.runs if run.provenance},
    )


def _shown(table: Table, by_dataset: bool) -> dict[str, Any]:
    """Rows compare only within a protocol and dataset, so each pair has a grid of its own."""
    rows = table.linked
    parts = [own for _, own in rows.groupby(SCOPE, sort=False)] if by_dataset and set(SCOPE) <= set(rows) else [rows]
    return {"parts": [_part(own) for own in parts if len(own)], "notes": table.notes, "rows": len(rows)}


def _part(rows: pd.DataFrame) -> dict[str, Any]:
    runs = rows[rows[LINK].notna()] if "footage" in rows and LINK in rows else rows
    alike = [key for key in CONTEXT if key in rows and len(runs) and runs[key].nunique(dropna=False) == 1]
    same = runs.iloc[0][alike].dropna().to_dict() if "verdict" not in rows else {}
    grid = Grid.of(Table(rows.drop(columns=list(same)), []), MOST_ROWS)
    return {"grid": grid, "same": same, "left_out": max(0, len(rows) - MOST_ROWS)}


def _errors(results: Results) -> Iterator[dict[str, Any]]:
    """For each protocol and dataset, those of the run that validation prefers."""
    rows = results.clean.query("in_domain").sort_values("val_auc", ascending=False, kind="stable")
    for row in rows.drop_duplicates(["protocol", "dataset"]).sort_values(["protocol", "dataset"]).itertuples():
        worst, face = results.by_name[row.run].errors, results.datasets[row.dataset].face
        clips = [] if worst is None else worst[worst["dataset"] == row.dataset].to_dict("records")
        for clip in clips:
            clip["face"] = face and base64.b64encode(face(clip["clip_id"])).decode()
            clip["method"] = None if pd.isna(clip["method"]) else clip["method"]
        yield {"run": row.run, "dataset": row.dataset, "clips": clips, "faces": bool(face)}
