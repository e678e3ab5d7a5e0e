"""A dataset's card: what it holds, what was left out, how it is split and what the audits found."""

import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from operadata.clips import FAKE, REAL, SPLITS
from operadata.common.tables import count_rows, read_table
from operadata.validation.measured_leak import describe_leak, recording_overlaps

STAND_INS = ("mouth-redraw", "portrait-puppet")
MAX_ROWS = 30
LABELS = {REAL: "real", FAKE: "fake"}
_MARKUP = re.compile(r"[\\`*\[\]|#~${}]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class About:
    """The facts about a dataset that come from its parameters rather than its tables."""

    layout: str = ""
    licence: str = ""
    consent: str = ""
    credit: str = ""
    rendered: bool = False
    provenance: Mapping[str, str] = field(default_factory=dict)


def dataset_card(name: str, folder: Path, about: About) -> str:
    """Return the card as Markdown. A section whose stage has not run says so."""
    clips, rejects = (read_table(folder / f"{table}.parquet") for table in ("clips", "rejects"))
    splits, dropped, matches, shortcuts = (
        read_table(path) if (path := folder / f"{table}.parquet").exists() else None
        for table in ("splits", "dropped", "matches", "shortcuts")
    )
    identities = folder / "identities.json"
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return pages.get_template("card.md.j2").render(
        name=name,
        about=about,
        max_rows=MAX_ROWS,
        stand_ins=[method for method in STAND_INS if (clips["method"] == method).any()],
        totals=_totals(folder, clips),
        contents=_contents(clips),
        reasons=_rejects_by(rejects, "reason"),
        rejected_people=_rejects_by_identity(rejects, clips),
        splits=None if splits is None else _splits(splits, dropped, clips),
        leaks=[] if splits is None else _leaks(splits),
        overlaps=[] if splits is None else recording_overlaps(splits),
        drops=[] if dropped is None else _rows(dropped.groupby(["protocol", "reason"])["clip_id"].nunique()),
        identities=json.loads(identities.read_bytes()) if identities.exists() else None,
        matches=[] if matches is None else _matches(matches),
        shortcuts=None if shortcuts is None else _shortcuts(shortcuts),
    )


def _as_text(value: Any) -> str:
    """Format and escape a template value, so that it cannot become Markdown or HTML or end its table cell."""
    if pd.isna(value):
        return ""
    text = f"{value:,}" if isinstance(value, int) else f"{value:.2f}" if isinstance(value, float) else str(value)
    return html.escape(_MARKUP.sub(r"\\\g<0>", " ".join(text.split())), quote=False)


def _rows(table: pd.DataFrame | pd.Series) -> list[tuple[Any, ...]]:
    return list(table.reset_index().itertuples(index=False, name=None))


def _totals(folder: Path, clips: pd.DataFrame) -> dict[str, int]:
    return {
        "clips": len(clips),
        "identities": clips["identity"].nunique(),
        "crops": int(clips["n_crops"].sum()),
        "with_sound": int((clips["audio"] == "present").sum()),
        "audio": count_rows(folder / "audio"),
        "motion": count_rows(folder / "motion"),
    }


def _contents(clips: pd.DataFrame) -> list[tuple[Any, ...]]:
    counts = clips.groupby(["label", "method"], dropna=False).agg(
        clips=("clip_id", "size"), identities=("identity", "nunique"), crops=("n_crops", "sum")
    )
    return [(LABELS[label], *rest) for label, *rest in _rows(counts)]


def _reject_counts(rejects: pd.DataFrame, column: str) -> pd.DataFrame:
    whole = rejects["frame_index"].isna()
    counts = pd.DataFrame({"clips": whole, "frames": ~whole}).groupby(rejects[column].fillna("not stated")).sum()
    return counts.sort_values(["clips", "frames"], ascending=False, kind="stable")


def _rejects_by(rejects: pd.DataFrame, column: str) -> list[tuple[Any, ...]]:
    return _rows(_reject_counts(rejects, column))


def _rejects_by_identity(rejects: pd.DataFrame, clips: pd.DataFrame) -> list[tuple[Any, ...]]:
    kept = clips["identity"].fillna("not stated").value_counts()
    return [(*row, int(kept.get(row[0], 0))) for row in _rejects_by(rejects, "identity")]


def _splits(splits: pd.DataFrame, dropped: pd.DataFrame | None, clips: pd.DataFrame) -> list[tuple[Any, ...]]:
    assignments = pd.concat([splits, *([] if dropped is None else [dropped.assign(split="dropped")])])
    rows = []
    for (protocol, fold), own in assignments.merge(clips[["clip_id", "label"]]).groupby(["protocol", "fold"]):
        counts = own.value_counts(["split", "label"])
        cells = [" / ".join(f"{counts.get((split, label), 0):,}" for label in (REAL, FAKE)) for split in SPLITS]
        rows.append((protocol, int(fold), *cells, int((own["split"] == "dropped").sum())))
    return rows


def _leaks(splits: pd.DataFrame) -> list[tuple[Any, ...]]:
    return [
        (protocol, *(describe_leak(own.loc[own["split"] == split, "leaks"]) for split in SPLITS[1:]))
        for protocol, own in splits.groupby("protocol")
    ]


def _matches(matches: pd.DataFrame) -> list[tuple[Any, ...]]:
    ranked = matches.sort_values(["kind", "similarity"], ascending=[True, False], kind="stable")
    columns = ["clip_id", "identity", "other_dataset", "other_clip_id", "other_identity", "similarity"]
    return _rows(ranked.set_index("kind")[columns])


def _shortcuts(shortcuts: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Return the probes with shortcuts first, so that a truncated table still shows them."""
    ranked = shortcuts.sort_values("verdict", key=lambda verdicts: verdicts != "shortcut", kind="stable")
    return _rows(ranked.set_index("probe")[["method", "auc", "n_clips", "verdict", "note"]])
