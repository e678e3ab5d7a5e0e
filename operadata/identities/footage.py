"""Where each clip was filmed: its frames and its recording.

Neither joins a group, since one guest would then chain every recording that they appear in.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from operadata.identities.links import DUPLICATE, SOURCE, components

TEXT_COLUMNS = ["clip_id", "path", "sha256", "member", "source", "origin"]
TIME_COLUMNS = ["start_s", "end_s"]
SPAN = ["file", "start", "end"]
PASSAGE_ID = r"^(?P<path>.+)#(?:(?P<start>\d+\.?\d*)-(?P<end>\d+\.?\d*)?)?(?:@-?[\d.]+,-?[\d.]+)?$"


def with_footage(clips: pd.DataFrame, whole: Collection[str]) -> pd.DataFrame:
    """Return the clips of a study, numbered from 0, with these columns added.

    - `file`: its own file, by content.
    - `filmed_file`, `filmed_start`, `filmed_end`: the passage behind it. For a fake, that is its source's.
    - `recording`: its `origin`, or else the file behind it.
    - `whole`: whether that recording stays in one split. `whole` names the datasets that ask for it.
    """
    clips = clips.fillna(dict.fromkeys(TEXT_COLUMNS, "")).reset_index(drop=True)
    # The members of an archive share its hash and nothing else.
    clips["file"] = (clips.sha256 + clips.member).where(clips.sha256 != "", "")
    behind = _real_rows(clips)
    filmed = _own_spans(clips).iloc[behind].reset_index(drop=True)
    filmed.update(_unlisted_sources(clips[(clips.source != "") & (behind == clips.index)], clips))
    origin = clips.origin.where(clips.origin != "", clips.origin.to_numpy()[behind])
    recording = ("origin " + origin).where(origin != "", filmed.file)
    stated = (origin != "") | clips.dataset.isin(whole)
    return clips.join(filmed.add_prefix("filmed_")).assign(recording=recording, whole=recording.isin(recording[stated]))


def frame_spans(clips: pd.DataFrame, matches: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the `start` and `end` of each stretch of footage that a clip shows, indexed by the clip's row.

    All files lie end to end on one axis. A clip shows its own passage, its source's, and those of its re-encoded
    copies in `matches`. Files with a single group are left out, since they cannot cross a strict split.
    """
    filmed = clips[[f"filmed_{name}" for name in SPAN]].set_axis(SPAN, axis=1)
    parts = [_own_spans(clips), filmed, *([] if matches is None else [_copied_spans(clips, filmed, matches)])]
    spans = pd.concat(parts).reset_index(names="row").drop_duplicates().set_index("row")
    file = pd.factorize(spans.file)[0]
    times, ranks = np.unique(spans[["start", "end"]].to_numpy(float), return_inverse=True)
    placed = pd.DataFrame(file[:, None] * len(times) + ranks.reshape(-1, 2), spans.index, ["start", "end"])
    groups = pd.Series(pd.factorize(clips.group)[0][spans.index]).groupby(file).transform("nunique")
    return placed[groups.to_numpy() > 1].sort_values("start", kind="stable")


def overlapping(spans: pd.DataFrame, rows: pd.Index, others: pd.Index) -> pd.Index:
    """Return those of `rows` that share a frame with any of `others`."""
    own, theirs = spans[spans.index.isin(rows)], spans[spans.index.isin(others)]
    latest_end = np.concatenate([[-1], theirs.end.cummax()])
    return own.index[latest_end[np.searchsorted(theirs.start, own.end)] > own.start].unique()


def scenes(clips: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """Return the `scene` and `group` of each span in which several groups are on screen, indexed by the clip's row."""
    scene = (spans.start >= spans.end.cummax().shift(fill_value=-1)).cumsum()
    found = pd.DataFrame({"scene": scene, "group": clips.group.loc[spans.index]})
    return found[found.groupby("scene").group.transform("nunique") > 1]


def casts(clips: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each group in each whole recording of several groups, with its number of `clips`.

    A `resident` is in no other such recording. `home` marks the one that holds most of a group's clips.
    """
    cast = clips[clips.whole].groupby(["recording", "group"]).size().reset_index(name="clips")
    cast = cast[cast.recording.duplicated(keep=False)]
    # Ties go by hash, or a troupe that is in every recording would have one home.
    cast["tie"] = pd.util.hash_pandas_object(cast[["recording", "group"]], index=False)
    cast = cast.sort_values(["clips", "tie"], ascending=False).drop(columns="tie")
    return cast.assign(resident=~cast.group.duplicated(keep=False), home=~cast.group.duplicated())


def recording_blocks(clips: pd.DataFrame) -> pd.Series:
    """Return the block of each clip's recording if that stays whole, and otherwise the clip's own block."""
    cast = casts(clips).merge(clips[["group", "block"]].drop_duplicates("group"))
    votes = cast.groupby(["recording", "block"])[["resident", "home", "clips"]].sum()
    winners = votes.sort_values(list(votes), ascending=False, kind="stable").reset_index().drop_duplicates("recording")
    return clips.recording.map(winners.set_index("recording").block).fillna(clips.block).astype(int)


def _own_spans(clips: pd.DataFrame) -> pd.DataFrame:
    file = clips.file.where(clips.file != "", clips.dataset + "/" + clips.clip_id)
    return pd.DataFrame({"file": file, "start": clips.start_s.fillna(0.0), "end": clips.end_s.fillna(np.inf)})


def _rows_of(clips: pd.DataFrame, datasets: pd.Series, clip_ids: pd.Series) -> np.ndarray:
    """Return the row of each named clip, or -1 if it is not listed."""
    rows = pd.Series(clips.index, clips.dataset + "/" + clips.clip_id)
    return rows[~rows.index.duplicated()].reindex(datasets + "/" + clip_ids, fill_value=-1).to_numpy()


def _real_rows(clips: pd.DataFrame) -> np.ndarray:
    """Return the row of each clip's source, or its own if that is not listed."""
    rows = _rows_of(clips, clips.dataset, clips.source)
    return np.where(rows < 0, clips.index, rows)


def _unlisted_sources(fakes: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """Return the spans that these fakes' `source` names, where that passage itself was rejected or excluded."""
    named = fakes.source.str.extract(PASSAGE_ID).dropna(subset="path")
    paths = fakes.dataset[named.index] + "/" + named.path
    files = _own_spans(clips).file.groupby(clips.dataset + "/" + clips.path).first() if len(named) else {}
    times = named[["start", "end"]].astype(float).fillna({"start": 0.0, "end": np.inf})
    return times.assign(file=paths.map(files).fillna(paths))


def _copied_spans(clips: pd.DataFrame, filmed: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Return, for each clip, the passages of other files in which the audit recognised its footage."""
    found = matches[matches.kind.isin([DUPLICATE, SOURCE])]
    sides = (_rows_of(clips, found[f"{side}dataset"], found[f"{side}clip_id"]) for side in ("", "other_"))
    pairs = np.column_stack(list(sides))
    pairs = pairs[(pairs >= 0).all(axis=1)]
    files = filmed.file.to_numpy()[pairs]
    pairs = pairs[files[:, 0] != files[:, 1]]
    copy = components(len(clips), pairs)
    spans = filmed.assign(copy=copy).iloc[np.unique(pairs)].drop_duplicates().set_index("copy")
    return pd.DataFrame({"copy": copy[_real_rows(clips)]}).join(spans, "copy", how="inner")[SPAN]
