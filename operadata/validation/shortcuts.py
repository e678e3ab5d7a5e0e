"""The shortcut audit: can the label be told from something other than the face?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from operadata import schemas
from operadata.clips import FAKE, REAL
from operadata.common.tables import read_table
from operadata.validation.face_tone import tone_shifts

ALL = "all"
SHORTCUT, NONE_FOUND, NOT_CHECKED = "shortcut", "none found", "not checked"
# A shortcut's AUC is this many standard errors above chance: four, since folds are not independent and there are many
# probes. Ten people could never reach that, so near-perfect separation counts too.
MIN_Z, MIN_AUC, ALWAYS_FLAGGED_AUC = 4, 0.6, 0.97
MIN_GROUPS, MAX_FOLDS = 6, 5
UNPAIRED = "against all real clips, since most of these people have none"
MAX_CLIPS = 1000
"""The most clips of each class that one probe uses."""

CATEGORICAL = ["codec", "width", "height", "fps", "audio_codec", "sample_rate", "channels", "audio"]
NUMERIC = ["width", "height", "fps", "duration_s", "bytes_per_frame", "bytes_per_pixel", "sample_rate"]
# Each probe's column in `cues`, and the note to show if no clip has it.
CUES = {
    "audio": ("spectrum", "no clip has usable sound"),
    "leading silence": ("leading_silence_s", "no clip has usable sound"),
    "audio lag": ("audio_lag_s", "no clip has both sound and mouth motion"),
    "background": ("background", "no clip shows anything outside the face"),
}
PROBES = ("metadata", *CUES)
FACE_TONE = "face tone"
"""A probe for fakes that were forged here. It sees each beside its real clip, so it has no row for all fakes."""
TRANSCODING_HELPS = ("metadata", "leading silence")

Folds = list[tuple[np.ndarray, np.ndarray]]


def probe_shortcuts(folder: Path) -> pd.DataFrame:
    """Return one row of `schemas.SHORTCUTS` per probe and method. Without `groups.parquet`, group by identity."""
    samples = dict(_samples(_clips(folder)))
    chosen = sorted({clip_id for sample in samples.values() for clip_id in sample["clip_id"]})
    columns = ["clip_id", *(column for column, _ in CUES.values())]
    cues = read_table(folder / "cues", columns, [("clip_id", "in", chosen)] if chosen else None)
    rows = [row for method, sample in samples.items() for row in _probe(method, sample.merge(cues, "left"))]
    rows.sort(key=lambda row: PROBES.index(row["probe"]))
    rows += _probe_tone(folder, {method: sample for method, sample in samples.items() if method != ALL})
    return pd.DataFrame(rows, columns=schemas.SHORTCUTS.names).astype({"auc": float, "note": "str"})


def shortcut_lines(table: pd.DataFrame, transcoded: bool = False) -> list[str]:
    """Return a summary of the probes for the terminal."""
    found, unchecked = table[table["verdict"] == SHORTCUT], table[table["verdict"] == NOT_CHECKED]
    lines = []
    for probe, rows in found.groupby("probe", sort=False):
        aucs = ", ".join(f"{row.method} {row.auc:.2f}" for row in rows.itertuples())
        lines.append(f"shortcut: {probe} alone tells fakes from real clips (AUC: {aucs})")
    if found["probe"].isin(TRANSCODING_HELPS).any() and not transcoded:
        lines.append("`transcode: true` on the dataset gives both classes one format and trims their starts and ends")
    if found.empty and len(clear := table[table["verdict"] == NONE_FOUND]):
        lines.append(f"no shortcut found in {', '.join(clear['probe'].unique())}")
    for note, rows in unchecked.groupby("note", sort=False):
        probes, methods = rows["probe"].unique(), rows["method"].unique()
        what = "shortcuts" if set(probes) >= set(PROBES) else ", ".join(probes)
        lines.append(f"{what} not checked{'' if ALL in methods else ' for ' + ', '.join(methods)}: {note}")
    return lines


def _clips(folder: Path) -> pd.DataFrame:
    clips = read_table(folder / "clips.parquet")
    if (folder / "groups.parquet").exists():
        clips = clips.merge(read_table(folder / "groups.parquet", ["clip_id", "group"]), "left")
    else:
        clips["group"] = clips["identity"]
    clips["group"] = clips["group"].fillna(clips["source"]).fillna(clips["clip_id"])
    clips["bytes_per_pixel"] = clips["bytes_per_frame"] / clips["width"] / clips["height"]
    return clips.sort_values("clip_id").sample(frac=1, random_state=0)


def _samples(clips: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the clips to probe for all methods together, and then for each method."""

    def capped(rows: pd.DataFrame) -> pd.DataFrame:
        """Return at most `MAX_CLIPS` rows, taking one clip from every group before a second from any."""
        return rows.iloc[np.argsort(rows.groupby("group").cumcount().to_numpy(), kind="stable")[:MAX_CLIPS]]

    reals, fakes = clips[clips["label"] == REAL], clips[clips["label"] == FAKE]
    yield ALL, pd.concat([capped(reals), capped(fakes)]).assign(note=None)
    for method, own in fakes.groupby("method"):
        # Against other people's real clips, a probe would learn who was forged rather than what forging changes.
        paired = own[own["group"].isin(reals["group"])]
        if 2 * paired["group"].nunique() >= own["group"].nunique():
            sample = pd.concat([capped(reals[reals["group"].isin(paired["group"])]), capped(paired)]).assign(note=None)
        else:
            sample = pd.concat([capped(reals), capped(own)]).assign(note=UNPAIRED)
        yield f"{method} (the method)" if method == ALL else method, sample


def _probe(method: str, clips: pd.DataFrame) -> Iterator[dict[str, Any]]:
    folds, obstacle = _folds(clips)
    for probe in PROBES:
        row = {"probe": probe, "method": method, "n_clips": len(clips)}
        absent = CUES[probe][1] if probe in CUES and clips[CUES[probe][0]].isna().all() else ""
        if obstacle or absent:
            yield row | {"verdict": NOT_CHECKED, "note": obstacle or absent}
        else:
            yield row | _result(_features(clips, probe), clips, folds)


def _probe_tone(folder: Path, samples: dict[str, pd.DataFrame]) -> Iterator[dict[str, Any]]:
    """Yield a row for each forger: whether the shift in tone says which of a fake and its real clip is which."""
    forged = {method: rows for method, sample in samples.items() if len(rows := sample[sample["driver"].notna()])}
    if not forged:
        return
    fakes = pd.concat(forged, names=["shown_as"])
    fakes["shift"] = tone_shifts(folder / "frames", fakes)
    for method, own in fakes.groupby("shown_as"):
        paired = own.dropna(subset="shift")
        clips = pd.concat([paired, paired.assign(label=REAL)], ignore_index=True)
        folds, obstacle = _folds(clips)
        row = {"probe": FACE_TONE, "method": method, "n_clips": len(clips)}
        if obstacle:
            yield row | {
                "verdict": NOT_CHECKED,
                "note": obstacle if len(clips) else "no fake has its real clip's frames",
            }
        else:
            shifts = np.vstack(paired["shift"].tolist())
            yield row | _result(np.tanh(np.vstack([shifts, -shifts])), clips, folds)


def _result(features: np.ndarray, clips: pd.DataFrame, folds: Folds) -> dict[str, Any]:
    auc = _auc(features, clips, folds)
    found = auc >= np.clip(0.5 + MIN_Z * _chance_error(clips, folds), MIN_AUC, ALWAYS_FLAGGED_AUC)
    return {"auc": round(auc, 4), "verdict": SHORTCUT if found else NONE_FOUND, "note": clips["note"].iloc[0]}


def _folds(clips: pd.DataFrame) -> tuple[Folds, str]:
    """Return the folds that test both classes, and the reason if there are none."""
    labels = clips["label"].to_numpy()
    for label, name in ((FAKE, "fakes"), (REAL, "real clips")):
        if label not in labels:
            return [], f"there are no {name}"
    too_few = f"too few groups to tell a shortcut from chance; each class needs {MIN_GROUPS} or more"
    # Split one row per group and class, so that a group with many clips does not fill a fold alone.
    cells = clips[["group", "label"]].drop_duplicates()
    if (fewest := cells["label"].value_counts().min()) < MIN_GROUPS:
        return [], too_few
    splitter = StratifiedGroupKFold(min(fewest // 3, MAX_FOLDS), shuffle=True, random_state=0)
    tests = [
        clips["group"].isin(cells["group"].iloc[test]).to_numpy()
        for _, test in splitter.split(cells, cells["label"], cells["group"])
    ]
    folds = [(~test, test) for test in tests if len(set(labels[test])) == len(set(labels[~test])) == 2]
    return (folds, "") if len(folds) > 1 else ([], too_few)


def _features(clips: pd.DataFrame, probe: str) -> np.ndarray:
    if probe == "metadata":
        categories = pd.get_dummies(clips[CATEGORICAL].round(2).astype("str"), dtype=float)
        return np.hstack([_ranked(clips[NUMERIC]), 2 * categories.loc[:, categories.sum() > 1]])
    cue = clips[CUES[probe][0]]
    present = cue.dropna()
    values = pd.DataFrame(np.vstack(present.tolist()), present.index).reindex(cue.index)
    return np.column_stack([_ranked(values), 2.0 * cue.isna()])


def _ranked(values: pd.DataFrame) -> np.ndarray:
    """Return ranks scaled to -1..1 and their squares, which let a linear model find a class in the middle range."""
    ranks = (2 * (values.rank() - 0.5) / values.count() - 1).fillna(0).to_numpy(float)
    return np.hstack([ranks, ranks**2])


def _auc(features: np.ndarray, clips: pd.DataFrame, folds: Folds) -> float:
    """Return the cross-validated AUC. A group's clips of one class share a weight of 1, as they are correlated."""
    labels = clips["label"].to_numpy()
    weights = 1 / clips.groupby(["group", "label"])["label"].transform("size").to_numpy()
    aucs = []
    for train, test in folds:
        model = LogisticRegression(class_weight="balanced", max_iter=1000)
        model.fit(features[train], labels[train], weights[train])
        # Rounding keeps equal clips tied, whatever order the sums were taken in.
        scores = model.decision_function(features[test]).round(9)
        aucs.append(roc_auc_score(labels[test], scores, sample_weight=weights[test]))
    return float(np.mean(aucs))


def _chance_error(clips: pd.DataFrame, folds: Folds) -> float:
    """Return the standard error of the mean AUC at chance (Mann-Whitney), counting groups rather than clips."""
    counts = [clips.loc[test, ["label", "group"]].drop_duplicates()["label"].value_counts() for _, test in folds]
    return float(np.sqrt(sum((n.sum() + 1) / (12 * n.prod()) for n in counts)) / len(folds))
