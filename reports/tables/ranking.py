"""Ranks the detectors on each dataset. The page and the terminal open with this table."""

import numpy as np
import pandas as pd

from reports.metrics.measuring import VIDEO
from reports.metrics.statistics import SIGNIFICANCE
from reports.scores.results import Results, with_spread
from reports.tables.base import BY_DATASET, Table, not_run, table
from reports.tables.general import HEADLINE, NO_DATASET, PROBE_NOTE, with_probes
from reports.tables.pairs import TEST, seed_note, with_tests

BEST, TIED, BEHIND = "best", "tied", "behind"
RULE = (
    "Detectors are ranked by video AUC. One is tied with the best unless a paired test, with Holm's correction, "
    "puts it behind at p < 0.05."
)


def ranking(results: Results) -> Table:
    keys = list(BY_DATASET)
    rows = results.clean.query("in_domain or role == 'test'")
    rows = rows.round({"video_auc": 9}).sort_values(["video_auc", "video_balanced_accuracy"], ascending=False)
    rows = rows.assign(against=rows.groupby(keys)["recipe"].transform("first"))
    rows = with_tests(results, rows, keys, levels=[VIDEO])
    rows["rank"] = rows.groupby(keys)["video_auc"].rank("min", ascending=False)
    standing = np.select([rows["recipe"] == rows["against"], rows["p_holm"] < SIGNIFICANCE], [BEST, BEHIND], TIED)
    rows["standing"] = pd.Series(standing, dtype=str).where(rows["rank"].notna())
    columns = [*keys, "recipe", "rank", "standing", *HEADLINE, *with_spread("frame_auc"), *TEST]
    columns += ["seeds", "groups", "clips", "supervision"]
    notes = [RULE, PROBE_NOTE, *seed_note(rows)]
    rows = with_probes(results, rows, best_only=True).astype({"rank": "Int64"})
    return table(results, rows, columns, NO_DATASET, notes, not_run(results), secondary=["frame_auc", *TEST])
