"""The leak check. It shares no code with the splitter, so that one mistake cannot pass both."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from operadata.validation.checks import some
from operadata.validation.duplicate_pairs import FILE, duplicate_pairs
from operadata.validation.loading import Dataset

NEEDED = ("clips", "groups", "splits")
# Each kind of link, with the columns whose values are compared: a donor is a person, and a source is a clip_id.
LINKS = {
    "group": ("group",),
    "identity": ("person",),
    "donor": ("person", "donor"),
    "donor's group": ("group", "donor_group"),
    "source": ("clip_id", "source"),
    "origin": ("origin",),
    "recording": ("recording",),
}
STUDY_WIDE = ("group", "donor's group", "origin")

Finding = tuple[str, pd.Index]
"""What is wrong, and the clips involved."""


def find_leaks(
    datasets: Mapping[str, Dataset], strict: Collection[str], whole: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return each dataset's failure messages. A leak between two datasets fails both."""
    failures = {
        name: [f"Leaks cannot be checked without {table}." for table in NEEDED if table not in dataset.tables]
        for name, dataset in datasets.items()
    }
    usable = {name: dataset for name, dataset in datasets.items() if not failures[name]}
    if not usable:
        return failures
    clips = pd.concat([_clips(name, dataset, name in whole) for name, dataset in usable.items()], ignore_index=True)
    splits = pd.concat([dataset.tables["splits"].assign(dataset=name) for name, dataset in usable.items()])
    keys = clips[["dataset", "clip_id"]].reset_index(names="clip")
    assignments = splits.merge(keys)[["protocol", "fold", "clip", "split"]]
    for fault, involved in _findings(clips, assignments, usable, strict):
        rows = clips.loc[involved.unique()]
        names = rows["clip_id"] + " (" + rows["dataset"] + ")" if rows["dataset"].nunique() > 1 else rows["clip_id"]
        for name in rows["dataset"].unique():
            failures[name].append(f"{fault}. Clips: {some(names)}.")
    return failures


def _clips(name: str, dataset: Dataset, whole: bool) -> pd.DataFrame:
    clips, groups = (dataset.tables[table].drop_duplicates("clip_id") for table in ("clips", "groups"))
    clips = clips.merge(groups, "left", on="clip_id")
    paths = clips.set_index("clip_id")["path"]
    recording = clips["source"].map(paths).fillna(clips["path"]).where(clips["member"].isna() & whole)
    return clips.assign(
        dataset=name,
        person=clips["person"].fillna(clips["identity"]),
        recording=recording.mask(clips["origin"].notna()),
    )


def _findings(
    clips: pd.DataFrame, assignments: pd.DataFrame, datasets: Mapping[str, Dataset], strict: Collection[str]
) -> Iterator[Finding]:
    pairs = duplicate_pairs(_candidates(clips, assignments), datasets)
    labels = clips["label"].to_numpy()
    if len(differing := pairs[labels[pairs["one"]] != labels[pairs["other"]]]):
        yield "The same footage (sha256) has two labels", pd.Index(differing.to_numpy().ravel())
    links = {kind: _links(clips, kind) for kind in LINKS}
    passages = _passages(clips)
    for (protocol, fold), rows in assignments.groupby(["protocol", "fold"]):
        where = f"Protocol {protocol}, fold {fold}"
        rows = rows[["clip", "split"]].drop_duplicates()
        if len(twice := rows[rows["clip"].duplicated()]):
            yield f"{where}: a clip_id is in two splits", pd.Index(twice["clip"])
        both = pairs.merge(rows, left_on="one", right_on="clip").merge(rows, left_on="other", right_on="clip")
        if len(apart := both[both["split_x"] != both["split_y"]]):
            yield f"{where}: the same footage (sha256) is in two splits", pd.Index(apart[["one", "other"]].stack())
        if protocol in strict:
            yield from _crossings(where, rows, links)
            if len(crossing := _frames_in_two_splits(passages.merge(rows))):
                yield f"{where}: the same frames are in two splits", crossing


def _passages(clips: pd.DataFrame) -> pd.DataFrame:
    """Return the passages that each `clip` shows, its own and its source's, where a file has several groups."""
    spans = clips.fillna({"start_s": 0.0, "end_s": np.inf}).assign(file=clips.groupby(FILE, dropna=False).ngroup())
    spans = spans.dropna(subset="sha256").reset_index(names="clip")
    where = ["file", "start_s", "end_s"]
    sources = spans[["dataset", "clip_id", *where]].rename(columns={"clip_id": "source"}).dropna()
    shown = pd.concat([spans, spans.drop(columns=where).merge(sources)])[["clip", "group", *where]]
    return shown[shown.groupby("file")["group"].transform("nunique") > 1].sort_values(where)


def _frames_in_two_splits(passages: pd.DataFrame) -> pd.Index:
    """Return the clips that overlap one in another split. `passages` are sorted by file and start."""
    crossing = []
    for _, own in passages.groupby("file"):
        latest: dict[str, tuple[float, int]] = {}
        for clip, split, start, end in own[["clip", "split", "start_s", "end_s"]].itertuples(index=False):
            for other_split, (other_end, other) in latest.items():
                if other_split != split and other_end > start:
                    crossing += [other, clip]
            latest[split] = max(latest.get(split, (end, clip)), (end, clip))
    return pd.Index(crossing)


def _candidates(clips: pd.DataFrame, assignments: pd.DataFrame) -> pd.DataFrame:
    """Return the clips of files that have two labels or are in two splits. Only these are compared in pairs."""
    files = clips.groupby(FILE, dropna=False).ngroup()
    seen = (
        assignments.assign(file=files.to_numpy()[assignments["clip"]])
        .groupby(["file", "protocol", "fold"])["split"]
        .nunique()
    )
    divided = files.isin(seen[seen > 1].index.get_level_values("file"))
    return clips[(divided | (clips["label"].groupby(files).transform("nunique") > 1)) & clips["sha256"].notna()]


def _links(clips: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Return each clip's values for one kind of link, numbered by `key`. `own` marks the kind's own column."""
    columns = LINKS[kind]
    names = clips.melt("dataset", list(columns), value_name="name", ignore_index=False).dropna(subset="name")
    key = names.groupby(["name"] if kind in STUDY_WIDE else ["dataset", "name"]).ngroup()
    return names.assign(key=key, own=names["variable"] == columns[-1])[["key", "name", "own"]].reset_index(names="clip")


def _crossings(where: str, rows: pd.DataFrame, links: Mapping[str, pd.DataFrame]) -> Iterator[Finding]:
    """Yield a finding for each kind of link that connects clips in different splits."""
    rows = rows.assign(split=rows["split"].factorize()[0])
    for kind, names in links.items():
        linked = names.merge(rows)
        by_key = linked.groupby("key")
        crossing = linked[(by_key["split"].transform("nunique") > 1) & by_key["own"].transform("any")]
        if len(crossing):
            shown = crossing.sort_values(["key", "own"], ascending=[True, False], kind="stable")
            yield (
                f"{where}: {kind} {some(crossing['name'])} crosses splits",
                pd.Index(shown.drop_duplicates(["key", "split"])["clip"]),
            )
