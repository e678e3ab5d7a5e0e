"""Defines every asset: its key, its files, and the description that Dagster shows."""

from pathlib import Path

from assets.graph.stage import Asset
from assets.study.workspace import BLOCKS, CORRECTIONS, FIGURES, METRICS, PROVENANCE, REPORT, Workspace
from operadata.common.reuse import KEYS
from reports.names import SECTIONS

_PATHS = Workspace(Path())
_TABLES = {
    "claims": "One row per claim of the two papers and dataset, with its verdict.",
    "benchmark": "One row per run and dataset that it was trained on or is meant for, and one per shortcut probe.",
    "cross_dataset": "One row per run and dataset that it never saw.",
    "perturbation": "One row per run, dataset and perturbation.",
    "ablation": "One row per variant in each of the study's ablations.",
    "robustness": "One row per variant in an ablation and kind of perturbation, with its gain and interval.",
    "details": "The datasets, every metric by method, the paired tests, and the costs.",
    "han": "The tables of Han's paper.",
    "sdda": "The tables of SDDA's paper.",
}
TABLE_SUFFIXES = (".csv", ".md", ".tex")
# name: (file, group, description if it has no schema)
_DATA = {
    "videos": ("videos", "forging", "One file per clip, real or forged, all through the same transcode."),
    "clips": ("clips.parquet", "extraction", ""),
    "frames": ("frames", "extraction", ""),
    "audio": ("audio", "extraction", ""),
    "motion": ("motion", "extraction", ""),
    "cues": ("cues", "extraction", ""),
    "rejects": ("rejects.parquet", "extraction", ""),
    "keys": (KEYS, "extraction", "The cache key of each clip, by which another machine reuses its rows."),
    "recompressed": ("recompressed", "extraction", "The test clips' tables after re-encoding at each `crf` level."),
    "groups": ("groups.parquet", "splitting", ""),
    "matches": ("matches.parquet", "splitting", ""),
    "identities": ("identities.json", "splitting", "What the identity audit checked and found."),
    "splits": ("splits.parquet", "splitting", ""),
    "dropped": ("dropped.parquet", "splitting", ""),
    "validation": ("validation.json", "audits", "One entry per check. Training waits for all of them to pass."),
    "shortcuts": ("shortcuts.parquet", "audits", ""),
    "card": ("README.md", "audits", "The dataset's card: counts, rejects, splits, audits, licence and provenance."),
}
_REUSED = ("videos", "clips", "frames", "audio", "motion", "cues", "rejects", "keys", "recompressed")
"""The assets from which a stage takes the clips that have not changed."""

corrections = Asset("review/corrections", (CORRECTIONS,), "footage", "One row per correction to the identities.")
blocks = Asset("blocks", (BLOCKS,), "splitting", "One row per person, with their block.", in_git=True, persists=True)
metrics = Asset("results/metrics", (METRICS,), "results", "The headline figures, for `dvc metrics`.", in_git=True)
figures = Asset("results/figures", (FIGURES,), "results", "One PNG and one PDF per figure.")
report = Asset(
    "results/report", (REPORT, PROVENANCE), "results", "The tables and figures on one page, with their clips."
)


def data(dataset: str, *names: str) -> tuple[Asset, ...]:
    """Returns the named assets of a dataset's folder."""

    def asset(name: str) -> Asset:
        file, group, description = _DATA[name]
        schema = None if description else f"operadata.schemas:{name.upper()}"
        path = (_PATHS.data(dataset) / file).as_posix()
        return Asset(f"data/{dataset}/{name}", (path,), group, description, schema, persists=name in _REUSED)

    return tuple(map(asset, names))


def footage(dataset: str, rendered: bool) -> Asset:
    if rendered:
        return Asset(
            f"footage/{dataset}", (_PATHS.rendered(dataset).as_posix(),), "footage", "One clip per rendered performer."
        )
    description = "The inventory of the user's footage: one row per clip, with its hash."
    return Asset(f"footage/{dataset}", (_PATHS.inventory(dataset).as_posix(),), "footage", description)


def exclusions(dataset: str) -> Asset:
    description = "One row per clip or frame that a reviewer has excluded."
    return Asset(f"review/exclusions/{dataset}", (_PATHS.exclusions(dataset).as_posix(),), "footage", description)


def frozen(protocol: str) -> Asset:
    description = "One row per clip and fold of the protocol's frozen test set."
    return Asset(f"frozen/{protocol}", (_PATHS.frozen(protocol).as_posix(),), "footage", description)


def model(run: str) -> Asset:
    return Asset(f"models/{run}", (_PATHS.model(run).as_posix(),), "models", "One model per seed and fold.")


def scores(run: str) -> Asset:
    paths = _PATHS.scores(run).as_posix(), _PATHS.embeddings(run).as_posix()
    return Asset(f"scores/{run}", paths, "scores", schema="detectors.engine.score_table:SCORES")


def costs(run: str) -> Asset:
    description = (
        "One entry per model, with its size, operations, timings and hardware. No model or score depends on it."
    )
    return Asset(f"costs/{run}", (_PATHS.costs(run).as_posix(),), "costs", description)


def imported(name: str) -> Asset:
    return Asset(f"imports/{name}", (_PATHS.imported(name).as_posix(),), "footage", "One row per score made elsewhere.")


def tables() -> tuple[Asset, ...]:
    """Returns one asset for each main table, and one for each other section of tables."""
    names = {key: SECTIONS.get(key, [key]) for key in _TABLES}
    paths = {key: [_PATHS.table(name, suffix) for name in names[key] for suffix in TABLE_SUFFIXES] for key in names}
    return tuple(
        Asset(f"tables/{key}", tuple(p.as_posix() for p in paths[key]), "results", _TABLES[key]) for key in names
    )
