"""The warnings that go with a number wherever it is shown: leaks, shortcuts, rendered footage and missing scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from reports.metrics.subsets import ALL

NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Caveat:
    kind: Literal["leak", "shortcut", "constant", "unscored", "rendered", "unchecked"]
    label: str
    """A few words, for a cell or a badge."""
    sentence: str

    @property
    def spoils_comparison(self) -> bool:
        """Whether a detector could score well on this data without detecting forgery."""
        return self.kind in ("leak", "shortcut")


RENDERED = Caveat(
    "rendered",
    "rendered footage",
    "Rendered footage: these figures check the pipeline, and say nothing about real deepfakes.",
)


def leak_text(share: float) -> str:
    """Formats the share of test clips that leak. NaN means that faces were not compared."""
    if pd.isna(share):
        return NOT_CHECKED
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def dataset_caveats(name: str, probes: pd.DataFrame, rendered: bool) -> Iterator[Caveat]:
    """Yields the warnings that apply to every run on a dataset."""
    found = probes[probes["verdict"] == "shortcut"].sort_values("auc", ascending=False, kind="stable")
    if len(found):
        each = [f"{probe} reaches AUC {_strongest(rows)}" for probe, rows in found.groupby("probe", sort=False)]
        label = f"shortcut: {found['probe'].iloc[0]} AUC {_strongest(found[:1])}"
        meaning = "A detector can score well here without detecting forgery."
        yield Caveat("shortcut", label, f"Shortcut in {name}: {'; '.join(each)}. {meaning}")
    elif probes["auc"].isna().all():
        sentence = f"Shortcuts in {name} were not checked. Its dataset card says why."
        yield Caveat("unchecked", f"shortcuts {NOT_CHECKED}", sentence)
    if rendered:
        yield RENDERED


def run_caveats(run: str, row: Mapping[Any, Any], imported: bool) -> Iterator[Caveat]:
    """Yields the warnings about one run on one dataset, from its row of `Results.clean`."""
    dataset, label = row["dataset"], f"leak {leak_text(row['leak'])}"
    if row["leak"] > 0:
        what = f"{leak_text(row['leak'])} of the test clips show a person who is also in training or validation"
        yield Caveat("leak", label, f"Leak in {dataset} under {row['protocol']}: {what}.")
    elif pd.isna(row["leak"]) and imported:
        yield Caveat("unchecked", label, f"Leaks are not checked for {run}, because it was trained elsewhere.")
    elif pd.isna(row["leak"]):
        why = "faces were not compared, so one person under two names could be in both training and test"
        yield Caveat("unchecked", label, f"Leaks in {dataset} were not checked: {why}.")
    constant, models = row["constant_models"], row["models"]
    if constant and constant == models:
        sentence = f"{run} gives every test clip of {dataset} the same score, so it has no result there."
        yield Caveat("constant", "constant scores", sentence)
    elif constant:
        sentence = f"{constant} of the {models} models of {run} give constant scores on {dataset}, and count as chance."
        yield Caveat("constant", f"constant scores from {constant} of {models} models", sentence)
    if unscored := row["unscored_clips"]:
        share = f"{unscored} of {unscored + row['clips']}"
        sentence = f"{run} has no score for {share} test clips of {dataset}. Its figures leave them out."
        yield Caveat("unscored", f"{share} clips unscored", sentence)


def _strongest(probes: pd.DataFrame) -> str:
    """Describes the first row, such as "0.97 on Wav2Lip (and detects 2 more methods)"."""
    auc, method = probes["auc"].iloc[0], probes["method"].iloc[0]
    text = f"{auc:.2f} on {'all fakes' if method == ALL else method}"
    others = (probes["method"].iloc[1:] != ALL).sum() if method != ALL else 0
    return f"{text} (and detects {others} more method{'s' if others > 1 else ''})" if others else text
