"""The rules that each table must satisfy. A rule that needs another table is skipped if that one did not load."""

from collections.abc import Callable, Mapping

import pandas as pd

from operadata.clips import FAKE, REAL, SPLITS
from operadata.validation.streamed_checks import FINITE_LIMIT, STREAMED
from operadata.validation.suite import Suite
from operadata.validation.summaries import extreme

MAY_BE_EMPTY = ("audio", "motion", "rejects", "matches", "dropped")
COVER_EVERY_CLIP = ("frames", "cues", "groups")
SPLIT_KEY = ["clip_id", "protocol", "fold"]

Tables = Mapping[str, pd.DataFrame]


def suite_for(table: str, tables: Tables) -> Suite:
    """Return the suite of expectations for one table."""
    suite = Suite(table, tables[table])
    suite.not_null("clip_id")
    if table not in MAY_BE_EMPTY:
        suite.has_rows()
    if table in STREAMED:
        _bounds(suite)
    if table in RULES:
        RULES[table](suite, tables)
    if "clips" in tables and table not in ("clips", "rejects", "matches"):
        suite.never("clip_id", "is not in clips", ~suite.rows["clip_id"].isin(tables["clips"]["clip_id"]))
        if table in COVER_EVERY_CLIP:
            suite.covers(tables["clips"]["clip_id"])
    return suite


def _bounds(suite: Suite) -> None:
    streamed = STREAMED[suite.table]
    suite.between("runs", 1, 1, streamed.order or "clip_id", "is repeated" + " or out of order" * bool(streamed.order))
    for (column, measure), (low, high) in streamed.bounds.items():
        span = (
            f"{low:g}"
            if low == high
            else f"finite and at least {low:g}"
            if high == FINITE_LIMIT
            else f"{low:g} to {high:g}"
        )
        fault = f"has {measure}" if high == 0 else f"should have a {measure} of {span}"
        if measure == "value":
            fault = f"should be {span}"
        for end in ("max",) if high == 0 else ("min", "max"):
            suite.between(extreme((column, measure), end), low, high, column, fault)


def _clips(suite: Suite, tables: Tables) -> None:
    rows = suite.rows
    suite.not_null("path", "label", "sha256", "codec", "width", "height", "n_frames", "bytes_per_frame", "audio")
    suite.not_null("n_crops")
    suite.unique("clip_id")
    suite.one_of("label", (REAL, FAKE))
    suite.one_of("official_split", SPLITS)
    suite.one_of("audio", ("present", "silent", "missing", "not read"))
    suite.hashes("sha256")
    suite.hashes("built_sha256")
    for column in ("width", "height", "n_frames", "n_crops", "sample_rate", "channels"):
        suite.between(column, 1, None)
    for column in ("start_s", "fps", "duration_s", "bytes_per_frame"):
        suite.between(column, 0, FINITE_LIMIT, fault="is negative or infinite")
    suite.never("end_s", "is not after start_s", rows["end_s"] <= rows["start_s"].fillna(0))
    suite.never("n_crops", "is more than n_frames", rows["n_crops"] > rows["n_frames"])
    suite.never("built_sha256", "does not go with built", rows["built"].isna() != rows["built_sha256"].isna())
    has_sound = rows["audio"].isin(["present", "silent"])
    suite.never("sample_rate", "is null though there is a sound track", has_sound & rows["sample_rate"].isna())


def _rejects(suite: Suite, tables: Tables) -> None:
    suite.not_null("path", "label", "reason")
    suite.one_of("label", (REAL, FAKE))
    suite.between("frame_index", 0, None)
    if "clips" in tables:
        kept, whole = suite.rows["clip_id"].isin(tables["clips"]["clip_id"]), suite.rows["frame_index"].isna()
        suite.never("clip_id", "is left out whole, yet is in clips", whole & kept)
        suite.never("clip_id", "has a frame left out, yet is not in clips", ~whole & ~kept)


def _frames(suite: Suite, tables: Tables) -> None:
    if "clips" in tables:
        listed = _lookup(suite, tables["clips"], "n_crops")
        suite.never(
            "clip_id", "has more or fewer rows than clips.n_crops", listed.notna() & (listed != suite.rows["rows"])
        )


def _audio(suite: Suite, tables: Tables) -> None:
    if "clips" in tables:
        sound = _lookup(suite, tables["clips"], "audio")
        suite.never("clip_id", "has rows though clips.audio is not present", sound.notna() & (sound != "present"))


def _groups(suite: Suite, tables: Tables) -> None:
    suite.not_null("group", "block")
    suite.unique("clip_id")
    suite.between("block", 0, None)


def _matches(suite: Suite, tables: Tables) -> None:
    suite.not_null("kind", "dataset")
    suite.one_of("kind", ("same person", "duplicate", "misfiled", "source", "donor"))
    suite.between("similarity", -1.001, 1.001)
    paired = suite.rows["kind"] != "misfiled"
    suite.never("other_clip_id", "is null though the finding is a pair", paired & suite.rows["other_clip_id"].isna())


def _splits(suite: Suite, tables: Tables) -> None:
    suite.not_null("protocol", "group", "fold", "split")
    suite.unique(*SPLIT_KEY)
    suite.one_of("split", SPLITS)
    suite.between("fold", 0, None)
    if "groups" in tables:
        group = _lookup(suite, tables["groups"], "group")
        suite.never("group", "differs from groups.group", group.notna() & (group != suite.rows["group"]))


def _dropped(suite: Suite, tables: Tables) -> None:
    suite.not_null("protocol", "fold", "reason")
    suite.unique(*SPLIT_KEY)
    suite.between("fold", 0, None)
    if "splits" in tables:
        marked = suite.rows[SPLIT_KEY].merge(tables["splits"][SPLIT_KEY].drop_duplicates(), "left", indicator=True)
        suite.never("clip_id", "is also in splits for that protocol and fold", marked["_merge"] == "both")


def _lookup(suite: Suite, other: pd.DataFrame, column: str) -> pd.Series:
    """Return another table's `column` for the clip of each row."""
    return suite.rows[["clip_id"]].merge(other[["clip_id", column]].drop_duplicates("clip_id"), "left")[column]


RULES: dict[str, Callable[[Suite, Tables], None]] = {
    "clips": _clips,
    "rejects": _rejects,
    "frames": _frames,
    "audio": _audio,
    "groups": _groups,
    "matches": _matches,
    "splits": _splits,
    "dropped": _dropped,
}
