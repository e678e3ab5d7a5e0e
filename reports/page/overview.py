"""Prepares the page's first screen: each dataset's ranking, and whether its data can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from reports.formats.grid import Cell, Row, format_cell
from reports.scores.caveats import Caveat
from reports.scores.results import Results
from reports.tables.base import BY_DATASET, CAVEATS, Table, distinct
from reports.tables.general import PROBE
from reports.tables.ranking import BEHIND, BEST, TIED

METRICS = {"video_auc": "Video AUC", "video_balanced_accuracy": "Balanced accuracy", "video_fpr": "False-positive rate"}
CHANCE_AUC = 0.5
MAX_NAMED_TIES = 3


@dataclass(frozen=True)
class Entry:
    """One row of a ranking: a detector, or the best shortcut probe."""

    row: Row
    cells: Sequence[Cell]
    caveats: Sequence[Caveat]
    """Its warnings, except those that apply to the whole dataset."""


@dataclass(frozen=True)
class Ranking:
    protocol: str
    dataset: str
    role: str
    detectors: Sequence[Entry]
    probe: Entry | None
    caveats: Sequence[Caveat]
    passed: Sequence[str]
    """The checks of the data that found nothing."""

    @property
    def axis_start(self) -> float:
        """The lowest AUC on the chart's axis, which ends at 1."""
        rows = [entry.row for entry in (*self.detectors, self.probe) if entry]
        values = pd.Series([row[key] for row in rows for key in ("video_auc", "video_auc_low")] + [0.4], dtype=float)
        return math.floor(10 * values.min()) / 10

    def position(self, auc: float) -> str:
        return f"{(auc - self.axis_start) / (1 - self.axis_start):.1%}"

    @property
    def summary(self) -> str:
        """Who leads, who is tied, and whether the leader beats the probe, in a few sentences."""
        names = {
            key: [e.row["recipe"] for e in self.detectors if e.row["standing"] == key] for key in (BEST, TIED, BEHIND)
        }
        if not names[BEST]:
            return "No detector has a result on this dataset."
        best, tied = self.detectors[0].row, names[TIED]
        verb = "leads with" if tied or names[BEHIND] else "reaches"
        sentences = [f"{best['recipe']} {verb} video AUC {best['video_auc']:.2f}."]
        if tied:
            who = " or ".join(tied) if len(tied) <= MAX_NAMED_TIES else f"{len(tied)} others"
            sentences.append(f"With {best['groups']} test people, it is not significantly ahead of {who}.")
        elif names[BEHIND]:
            sentences.append("Every other detector is significantly behind.")
        floor, rival = CHANCE_AUC, "chance"
        if self.probe and self.probe.row["video_auc"] > CHANCE_AUC:
            floor, rival = self.probe.row["video_auc"], "a probe that sees no face"
        if not best["video_auc_low"] > floor:
            sentences.append(f"It is not clearly better than {rival} ({floor:.2f}).")
        return " ".join(sentences)


def rankings(results: Results, table: Table) -> list[Ranking]:
    """Returns a ranking for each protocol and dataset of the `ranking` table, with the targets first."""
    found = []
    for _, rows in table.linked.groupby(list(BY_DATASET), sort=False):
        records = rows.to_dict("records")
        protocol, dataset = records[0]["protocol"], records[0]["dataset"]
        runs = [row for row in records if row["supervision"] != PROBE]
        caveats = distinct(row[CAVEATS] for row in runs)
        shared = [c for c in caveats if c.spoils_comparison or all(c in row[CAVEATS] for row in runs)]
        entries = [
            Entry(row, [format_cell(row, key) for key in METRICS], [c for c in row[CAVEATS] if c not in shared])
            for row in records
        ]
        probe = entries.pop() if len(entries) > len(runs) else None
        checks = {
            "no leak": rows["leak"].max() == 0,
            "no shortcut found": probe is not None and not any(c.kind == "shortcut" for c in caveats),
        }
        passed = [name for name, ok in checks.items() if ok]
        found.append(Ranking(protocol, dataset, results.roles[protocol][dataset], entries, probe, shared, passed))
    return sorted(found, key=lambda ranking: ranking.role != "target")
