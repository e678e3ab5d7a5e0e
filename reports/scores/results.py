"""Holds everything that the tables, the figures and the page are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from detectors.recipe import Recipe
from reports.metrics.measuring import CLEAN, FIGURES, FRAME, SUMMARY, VIDEO, Measured
from reports.metrics.subsets import ALL
from reports.paper_rows import HanRows, Papers, SddaRows
from reports.scores.caveats import Caveat, dataset_caveats, run_caveats
from reports.scores.training_data import was_trained_on

IMPORTED = "imported"
"""The `detector` of scores that were made elsewhere."""
RUN_COLUMNS = ["run", "protocol", "recipe", "detector", "supervision", "pretraining", "trained_on", "val_auc"]
SDDA_TERMS = ("distance", "prediction_error")
"""The parts of SDDA's score."""
SPREAD = ("_sd", "_low", "_high")
"""The suffixes of a metric's standard deviation over seeds, and of its 95% interval."""


def with_spread(*metrics: str) -> list[str]:
    return [f"{metric}{part}" for metric in metrics for part in ("", *SPREAD)]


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
    terms: Mapping[str, Measured] = field(default_factory=dict)
    """The same for each of `SDDA_TERMS` as if it were the score, on clean crops."""
    not_run: Sequence[str] = ()
    """The reasons why it has no scores."""
    notes: Sequence[str] = ()
    models: Sequence[Mapping[str, Any]] = ()
    costs: Sequence[Mapping[str, Any]] = ()
    embeddings: pd.DataFrame | None = None
    errors: pd.DataFrame | None = None
    """The test clips that it got most wrong."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    shown_as: str | None = None
    """Its name in the tables, if that is not `recipe`."""

    @property
    def run(self) -> str:
        return f"{self.protocol}-{self.recipe}"

    @property
    def versions(self) -> set[tuple[str, str]]:
        """Each library and version that one of its models was trained with."""
        return {pair for model in self.costs for pair in model.get("versions", {}).items()}

    @property
    def val_auc(self) -> float:
        return pd.Series([model["val_auc"] for model in self.models], dtype=float).mean()


@dataclass(frozen=True)
class DatasetFacts:
    rendered: bool
    counts: Mapping[str, int]
    """The numbers of `identities`, `real` and `fake` clips, `methods`, `crops` and `rejects`."""
    probes: pd.DataFrame
    card: str = ""
    face: Callable[[str], bytes] | None = None
    """Returns a crop of a clip as PNG. None if the dataset's faces may not be shown."""
    layout: str = ""

    @property
    def footage(self) -> str:
        return "rendered" if self.rendered else "recorded"


@dataclass(frozen=True)
class Results:
    runs: Sequence[RunFacts]
    datasets: Mapping[str, DatasetFacts]
    roles: Mapping[str, Mapping[str, str]]
    """Each dataset's role, by protocol."""
    ablations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    as_published: Mapping[tuple[str, str, str], str] = field(default_factory=dict)
    """Maps (paper, protocol, dataset) to the layout, for public datasets that are used as in that paper."""
    papers: Papers = field(default_factory=Papers)
    note: str = ""
    """The study's own note, for the top of the page."""

    @property
    def han(self) -> HanRows:
        return self.papers.han or HanRows()

    @property
    def sdda(self) -> SddaRows:
        return self.papers.sdda or SddaRows()

    @cached_property
    def by_name(self) -> dict[str, RunFacts]:
        return {run.run: run for run in self.runs}

    def last_epoch_run(self, name: str) -> str | None:
        """Returns the run that has this run's training and keeps its last epoch, if any. It may be the run itself."""
        run = self.by_name[name]
        if not run.settings:
            return None
        if not (run.settings.trains and run.settings.choose_epoch):
            return name
        wanted = run.settings.model_dump() | {"choose_epoch": False}
        peers = (other for other in self.runs if other.protocol == run.protocol)
        return next((other.run for other in peers if other.settings and other.settings.model_dump() == wanted), None)

    @cached_property
    def _display_names(self) -> dict[str, str]:
        return {run.recipe: run.shown_as for run in self.runs if run.shown_as}

    def display_name(self, recipe: str) -> str:
        return self._display_names.get(recipe, recipe)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per run, dataset, condition, level and method.

        `seen` and `unseen` say whether the run was trained on the dataset. Both are false if that is unknown.
        """
        records = []
        for run in self.runs:
            about = {key: getattr(run, key) for key in RUN_COLUMNS}
            relations = {name: self._relation(run, name) for name in self.roles[run.protocol]}
            records += [about | row | relations[row["dataset"]] for row in run.measured.rows]
        flags = ["seen", "unseen", "in_domain"]
        rows = pd.DataFrame(records, columns=[*RUN_COLUMNS, *SUMMARY, "role", *flags, "rejects"])
        return rows.astype(dict.fromkeys([*flags, "per_clip", "has_threshold"], bool) | dict.fromkeys(FIGURES, float))

    @cached_property
    def overall(self) -> pd.DataFrame:
        """One row per run, dataset and condition. A metric counts crops unless its name starts with `video_`."""
        rows, keys = self.summary[self.summary["method"] == ALL], ["run", "dataset", "condition"]
        frames = rows[rows["level"] == FRAME].rename(columns={name: f"frame_{name}" for name in with_spread("auc")})
        metrics = with_spread("auc", "balanced_accuracy", "fpr")
        videos = rows.loc[rows["level"] == VIDEO, [*keys, "folds", *metrics]]
        return frames.drop(columns="folds").merge(videos.rename(columns={m: f"video_{m}" for m in metrics}), on=keys)

    @cached_property
    def clean(self) -> pd.DataFrame:
        return self.overall[self.overall["condition"] == CLEAN]

    @cached_property
    def clean_rows(self) -> dict[tuple[str, str], dict[Any, Any]]:
        """The rows of `clean`, by run and dataset."""
        return {(row["run"], row["dataset"]): row for row in self.clean.to_dict("records")}

    @cached_property
    def caveats(self) -> dict[tuple[str, str], tuple[Caveat, ...]]:
        """The warnings by run and dataset. The run `""` has those that apply to the dataset alone."""
        found = {("", name): tuple(dataset_caveats(name, d.probes, d.rendered)) for name, d in self.datasets.items()}
        for (run, dataset), row in self.clean_rows.items():
            imported = row["detector"] in (IMPORTED, "pretrained")
            name = self.display_name(row["recipe"]) if imported else run
            found[run, dataset] = (*run_caveats(name, row, imported), *found["", dataset])
        return found

    def _relation(self, run: RunFacts, dataset: str) -> dict[str, Any]:
        """Returns the columns that say how a run relates to a dataset."""
        role, facts = self.roles[run.protocol][dataset], self.datasets[dataset]
        seen = was_trained_on(run.trained_on, dataset, facts.layout, self.datasets)
        in_domain = seen is not False or role == "target" or (run.detector == IMPORTED and role != "test")
        columns = {"seen": seen is True, "unseen": seen is False, "in_domain": in_domain}
        return columns | {"role": role, "rejects": facts.counts["rejects"]}
