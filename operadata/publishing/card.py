"""A dataset's card: what it holds, what was left out, how it is split and what the audits found."""

import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from operadata.clips import FAKE, REAL, SPLITS
from operadata.common.tables import count_rows, read_table, shards
from operadata.faces.mouths import mostly_hidden
from operadata.validation.measured_leak import describe_leak, recording_overlaps

STAND_INS = ("mouth-redraw", "portrait-puppet")
MAX_ROWS = 30
NOT_STATED = "not stated"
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
    people = _people(folder, clips, rejects)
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
        forged=(clips["path"] == clips["built"]).any(),
        reasons=_rows(_reject_counts(rejects, "reason")),
        people=_rows(people[["clips", "frames", "kept", "reasons", "hidden"]]),
        lost=[name for name in people.index[people["kept"] == 0] if name != NOT_STATED],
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
    counts = pd.DataFrame({"clips": whole, "frames": ~whole}).groupby(rejects[column].fillna(NOT_STATED)).sum()
    return counts.sort_values(["clips", "frames"], ascending=False, kind="stable")


def _people(folder: Path, clips: pd.DataFrame, rejects: pd.DataFrame) -> pd.DataFrame:
    """Return what each identity lost, for those that lost anything or hide their mouth. The worst hit come first."""
    clips, rejects = (table.fillna({"identity": NOT_STATED}) for table in (clips, rejects))
    counts = {"kept": clips["identity"].value_counts(), "hidden": _hidden_mouths(folder, clips)}
    people = pd.concat([_reject_counts(rejects, "identity"), pd.DataFrame(counts)], axis=1).fillna(0).astype(int)
    people = people[people[["clips", "frames", "hidden"]].any(axis=1)].sort_index()
    # A person's whole clips say more about the loss than their single frames.
    main = rejects[rejects["frame_index"].isna() | ~rejects["identity"].isin(people.index[people["clips"] > 0])]
    people["reasons"] = main.groupby("identity")["reason"].agg(lambda own: ", ".join(own.value_counts().index))
    people["share"] = people["clips"] / (people["clips"] + people["kept"])
    return people.sort_values(["share", "clips", "hidden", "frames"], ascending=False, kind="stable")


def _hidden_mouths(folder: Path, clips: pd.DataFrame) -> pd.Series:
    """Return the number of each identity's kept clips in which the mouth is mostly hidden."""
    if "mouth_hidden" not in pq.read_schema(shards(folder / "frames")[0]).names:  # Version 0.1 did not store it.
        return pd.Series(dtype=int)
    crops = read_table(folder / "frames", ["clip_id", "mouth_hidden"])
    hidden = crops["mouth_hidden"].eq(True).groupby(crops["clip_id"]).agg(mostly_hidden)
    return clips.loc[clips["clip_id"].isin(hidden.index[hidden.astype(bool)]), "identity"].value_counts()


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
