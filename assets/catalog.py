"""The assets of a workspace, by name."""

from pathlib import Path

from assets.stage import Asset
from assets.workspace import BLOCKS, CORRECTIONS, METRICS, REPORT, Workspace

_PATHS = Workspace(Path())
TABLES = {
    "benchmark": "One row per run and dataset that it was trained on or is meant for.",
    "cross_dataset": "One row per run and dataset that it never saw.",
    "perturbation": "One row per run, dataset and perturbation.",
    "ablation": "One row per variant in each of the study's ablations.",
    "robustness": "One row per variant in an ablation and kind of perturbation, with its gain and interval.",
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
    "recompressed": ("recompressed", "extraction", "The test clips' tables once more, per level of `crf`."),
    "groups": ("groups.parquet", "splitting", ""),
    "matches": ("matches.parquet", "splitting", ""),
    "identities": ("identities.json", "splitting", "What the identity audit checked and found."),
    "splits": ("splits.parquet", "splitting", ""),
    "dropped": ("dropped.parquet", "splitting", ""),
    "validation": ("validation.json", "audits", "One entry per check. Training waits for all of them to pass."),
    "shortcuts": ("shortcuts.parquet", "audits", ""),
    "card": ("README.md", "audits", "The dataset's card: counts, rejects, splits, audits, licence and provenance."),
}

corrections = Asset("review/corrections", (CORRECTIONS,), "footage", "One row per correction of who is who.")
blocks = Asset("blocks", (BLOCKS,), "splitting", "One row per person, with their block.", in_git=True, persists=True)
metrics = Asset("results/metrics", (METRICS,), "results", "The headline figures, for `dvc metrics`.", in_git=True)
report = Asset("results/report", (REPORT,), "results", "The tables on one page.")


def data(dataset: str, *names: str) -> tuple[Asset, ...]:
    def asset(name: str) -> Asset:
        file, group, description = _DATA[name]
        schema = None if description else f"operadata.schemas:{name.upper()}"
        return Asset(f"data/{dataset}/{name}", ((_PATHS.data(dataset) / file).as_posix(),), group, description, schema)

    return tuple(map(asset, names))


def footage(dataset: str, rendered: bool) -> Asset:
    if rendered:
        return Asset(
            f"footage/{dataset}", (_PATHS.rendered(dataset).as_posix(),), "footage", "One clip per rendered performer."
        )
    description = "The user's footage, through its inventory: one row per clip, with its hash."
    return Asset(f"footage/{dataset}", (_PATHS.inventory(dataset).as_posix(),), "footage", description)


def exclusions(dataset: str) -> Asset:
    description = "One row per clip or frame that a person has ruled out."
    return Asset(f"review/exclusions/{dataset}", (_PATHS.exclusions(dataset).as_posix(),), "footage", description)


def model(run: str) -> Asset:
    return Asset(f"models/{run}", (_PATHS.model(run).as_posix(),), "models", "One model per seed and fold.")


def scores(run: str) -> Asset:
    return Asset(f"scores/{run}", (_PATHS.scores(run).as_posix(),), "scores", schema="detectors.score_table:SCORES")


def table(name: str) -> Asset:
    paths = tuple(_PATHS.table(name, suffix).as_posix() for suffix in TABLE_SUFFIXES)
    return Asset(f"tables/{name}", paths, "results", TABLES[name])
