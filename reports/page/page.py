"""Renders the report as one web page that works offline."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from markdown_it import MarkdownIt
from markupsafe import Markup

from reports.figures import PLOTS
from reports.formats.grid import Grid
from reports.formats.headings import heading
from reports.names import SECTIONS
from reports.page import overview
from reports.scores.results import Results, RunFacts
from reports.tables.base import BY_DATASET, Table
from reports.tables.claims import VERDICTS

MAX_ROWS = 300
"""The page shows this many rows of a grid. The files have them all."""
RANKED_ROWS = 8
"""A ranking shows this many detectors until it is expanded."""
PARTS = {"main": "Main tables", "papers": "Claims", "han": "Han 2026", "sdda": "SDDA", "details": "Details"}


def as_page(
    results: Results, tables: Mapping[str, Table], grids: Mapping[str, Sequence[Grid]], figures: Mapping[str, int]
) -> str:
    """Returns the page's HTML. `figures` holds the number of panels across each figure that was drawn."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    # A dataset card quotes file names, so its HTML, links and images stay text.
    markdown = MarkdownIt("js-default").disable(["link", "image", "autolink"])
    environment.filters |= {
        "block": lambda text: Markup(markdown.render(text)),
        "inline": lambda text: Markup(markdown.renderInline(text)),
        "heading": heading,
    }
    environment.tests["known"] = pd.notna
    shown = {key: {n: title for n, title in SECTIONS[key].items() if grids[n] and n != "ranking"} for key in PARTS}
    verdicts = tables["claims"].rows["verdict"].value_counts()
    return environment.get_template("page.html.j2").render(
        rankings=overview.rankings(results, tables["ranking"]),
        ranking_metrics=overview.METRICS,
        parts={key: (PARTS[key], names) for key, names in shown.items() if names},
        absent={title: tables[name].notes[0] for name, title in SECTIONS["main"].items() if not grids[name]},
        tables=tables,
        grids=grids,
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS if verdict in verdicts},
        plots={name: plot for name, plot in PLOTS.items() if name in figures},
        figures=figures,
        results=results,
        errors=list(_worst_errors(results)),
        runs={run.run: _dialog_data(results, run) for run in results.runs if run.provenance},
        max_rows=MAX_ROWS,
        ranked_rows=RANKED_ROWS,
    )


def _dialog_data(results: Results, run: RunFacts) -> dict[str, Any]:
    """Returns what the dialog says about a run when one of its numbers is clicked."""
    caveats = {name: results.caveats.get((run.run, name), ()) for name in results.datasets}
    return {
        **run.provenance,
        "name": f"{results.display_name(run.recipe)}, protocol {run.protocol}",
        "warnings": {name: [caveat.sentence for caveat in found] for name, found in caveats.items() if found},
        "versions": ", ".join(" ".join(pair) for pair in sorted(run.versions)),
        "notes": run.notes,
        "models": run.models,
        "costs": [{heading(key): model[key] for key in model if key != "versions"} for model in run.costs],
    }


def _worst_errors(results: Results) -> Iterator[dict[str, Any]]:
    """Yields, for each protocol and dataset, the worst errors of the run with the best validation AUC."""
    rows = results.clean.query("in_domain").dropna(subset="video_balanced_accuracy")
    rows = rows.sort_values("val_auc", ascending=False, kind="stable").drop_duplicates(list(BY_DATASET))
    for row in rows.sort_values(list(BY_DATASET)).to_dict("records"):
        worst, face = results.by_name[row["run"]].errors, results.datasets[row["dataset"]].face
        clips = [] if worst is None else worst[worst["dataset"] == row["dataset"]].to_dict("records")
        for clip in clips:
            clip["face"] = face and base64.b64encode(face(clip["clip_id"])).decode()
        yield {
            "run": row["run"],
            "recipe": row["recipe"],
            "dataset": row["dataset"],
            "clips": clips,
            "faces": bool(face),
        }
