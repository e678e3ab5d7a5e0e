"""All that the tables, the figures and the page are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from detectors.deploy.cards import training_datasets
from detectors.recipe import Recipe
from reports.metrics.measuring import ALL, CLEAN, SUMMARY, Measured
from reports.metrics.statistics import Estimate
from reports.paper_rows import HanRows, Papers, SddaRows

IMPORTED = "imported"
ABOUT = ["run", "protocol", "recipe", "detector", "supervision", "pretraining", "trained_on"]


@dataclass(frozen=True)
class RunFacts:
    protocol: str
    recipe: str
    detector: str
    supervision: str = ""
    pretraining: str = ""
    trained_on: str = ""
    settings: Recipe | None = None
    measured: Measured = field(default_factory=Measured)
    not_run: Sequence[str] = ()
    """Why, if so."""
    notes: Sequence[str] = ()
    models: Sequence[Mapping[str, Any]] = ()
    costs: Sequence[Mapping[str, Any]] = ()
    embeddings: pd.DataFrame | None = None
    errors: pd.DataFrame | None = None
    """Its worst clips."""
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def run(self) -> str:
        return f"{self.protocol}-{self.recipe}"

    @property
    def val_auc(self) -> float:
        return pd.Series([model["val_auc"] for model in self.models], dtype=float).mean()


@dataclass(frozen=True)
class DatasetFacts:
    rendered: bool
    counts: Mapping[str, int]
    """`identities`, `real`, `fake`, `methods`, `crops` and `rejects`."""
    probes: pd.DataFrame
    card: str = ""
    face: Callable[[str], bytes] | None = None
    """A clip's crop as PNG, if the dataset's faces may be shown."""

    @property
    def shortcuts(self) -> str:
        best = self.probes[self.probes["verdict"] == "shortcut"].groupby("probe", sort=False)["auc"].max()
        return ", ".join(f"{probe} reaches AUC {auc:.2f}" for probe, auc in best.items())


@dataclass(frozen=True)
class Results:
    runs: Sequence[RunFacts]
    datasets: Mapping[str, DatasetFacts]
    roles: Mapping[str, Mapping[str, str]]
    """Of each protocol's datasets."""
    ablations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    as_published: Mapping[tuple[str, str, str], str] = field(default_factory=dict)
    """By paper, protocol and dataset: the public dataset's layout, where all of it is used as that paper uses it."""
    papers: Papers = field(default_factory=Papers)

    @property
    def han(self) -> HanRows:
        return self.papers.han or HanRows()

    @property
    def sdda(self) -> SddaRows:
        return self.papers.sdda or SddaRows()

    @cached_property
    def by_name(self) -> dict[str, RunFacts]:
        return {run.run: run for run in self.runs}

    @cached_property
    def recipes(self) -> dict[str, Any]:
        return {run.recipe: run.settings for run in self.runs if run.settings}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per run, dataset, condition, level and method. `seen` says whether the run trained on the dataset."""
        records = [
            {key: getattr(run, key) for key in (*ABOUT, "val_auc")} | row | self._placed(run, row["dataset"])
            for run in self.runs
            for row in run.measured.rows
        ]
        columns = [*ABOUT, "val_auc", *SUMMARY, "role", "seen", "in_domain", "rejects"]
        return pd.DataFrame(records, columns=columns).astype({"seen": bool, "in_domain": bool})

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row per run, dataset and condition: the metrics of crops, with the AUC of videos beside them."""
        rows, keys = self.summary[self.summary["method"] == ALL], ["run", "dataset", "condition"]
        aucs = [column for column in rows if column.startswith("auc")]
        frames, videos = (
            rows[rows["level"] == level].rename(columns={name: f"{level}_{name}" for name in aucs})
            for level in ("frame", "video")
        )
        return frames.merge(videos[[*keys, *(f"video_{name}" for name in aucs)]], on=keys)

    @cached_property
    def clean(self) -> pd.DataFrame:
        return self.cells[self.cells["condition"] == CLEAN]

    def estimate(self, protocol: str, recipe: str, dataset: str, condition: str = CLEAN) -> Estimate | None:
        """Of crops."""
        run = self.by_name.get(f"{protocol}-{recipe}")
        return run.measured.estimates.get((dataset, condition, "frame")) if run else None

    def _placed(self, run: RunFacts, dataset: str) -> dict[str, Any]:
        role = self.roles[run.protocol][dataset]
        seen = any(dataset in stage for stage in training_datasets(run.trained_on))
        in_domain = seen or role == "target" or run.detector == IMPORTED
        return {"role": role, "seen": seen, "in_domain": in_domain, "rejects": self.datasets[dataset].counts["rejects"]}
