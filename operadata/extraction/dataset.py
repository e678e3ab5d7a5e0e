"""Extracting many clips in parallel, and assembling a dataset's tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from operadata import schemas
from operadata.clips import Clip
from operadata.common.cache import Cache
from operadata.common.clip_cache import build_entries
from operadata.common.errors import ClipError
from operadata.common.files import atomic_write
from operadata.common.sources import SourceFile, source_files
from operadata.common.tables import ShardWriter, write_table
from operadata.extraction.clip import extract_clip
from operadata.extraction.job import Extraction
from operadata.extraction.reuse import EXCLUDED, EarlierTables, Record, entry_key, write_keys
from operadata.extraction.store import FOLDERS, TABLES, load_tables, save_rows
from operadata.layouts.exclusions import Exclusions
from operadata.media.footage import reading

ID_COLUMNS = ("clip_id", "path", "identity", "label", "method")
LISTED_COLUMNS = (
    *ID_COLUMNS,
    "member",
    "donor",
    "source",
    "origin",
    "driver",
    "start_s",
    "end_s",
    "sha256",
    "built",
    "built_sha256",
)


@dataclass
class Summary:
    """Counts what an extraction kept and left out."""

    decoded: int = 0
    clips: int = 0
    crops: int = 0
    rejected_clips: list[tuple[str, ClipError]] = field(default_factory=list)
    rejected_frames: Counter[str] = field(default_factory=Counter)

    def lines(self, most: int = 10) -> list[str]:
        lines = [f"{self.clips} clips and {self.crops} crops kept; {self.decoded} clips decoded, the rest reused"]
        lines += [f"left out {clip_id}: {error}" for clip_id, error in self.rejected_clips[:most]]
        if len(self.rejected_clips) > most:
            lines.append(f"left out {len(self.rejected_clips) - most} more clips; rejects.parquet lists them")
        return lines + [f"left out {count} frames: {reason}" for reason, count in self.rejected_frames.most_common()]


@dataclass(frozen=True)
class Task:
    """One clip to extract."""

    clip: Clip
    root: Path
    job: Extraction
    lacking: tuple[int, ...] = ()
    """The excluded crops that its entry may lack, because it is restored from tables that left them out."""

    @cached_property
    def key(self) -> str:
        return entry_key(self.job.key(self.clip), self.lacking)

    @property
    def sources(self) -> list[SourceFile]:
        return source_files(self.clip, self.root)

    def timeout_s(self) -> float:
        """Returns a generous limit, which is only meant to end a decoder that hangs."""
        with suppress(OSError):
            return 900 + self.sources[0].path.stat().st_size / 1e6
        return 900


def extract_dataset(
    clips: Sequence[Clip],
    root: Path | Callable[[Clip], Path],
    out: Path,
    cache: Path,
    job: Extraction,
    exclusions: Exclusions | None = None,
    earlier: Sequence[Path] = (),
) -> Summary:
    """Writes the tables into `out`. The clips' paths are relative to `root`, which may depend on the clip.

    `earlier` lists the `out` folders of earlier runs. A clip whose rows one of them holds needs no footage.
    """
    exclusions = exclusions or Exclusions()
    failures = {clip.clip_id: error for clip in clips if (error := exclusions.problem_of(clip))}
    usable = [clip for clip in clips if clip.clip_id not in failures]
    if unhashed := [clip.clip_id for clip in usable if not (clip.built_sha256 if clip.built else clip.sha256)]:
        raise ValueError(f"{unhashed[0]} has no hash, so the cache cannot tell it from other clips")
    entries, tasks = Cache(cache), {}
    reusable = EarlierTables(earlier, entries)
    records: dict[str, Record] = {clip.clip_id: {"key": job.key(clip)} for clip in usable}
    for clip in usable:
        lacking = reusable.lacking(records[clip.clip_id]["key"], exclusions.frames.get(clip.clip_id, ()))
        tasks[clip.clip_id] = Task(clip, root(clip) if callable(root) else root, job, lacking)
    unusable, decoded = build_entries(entries, tasks, _extract, "extracting", restore=reusable.restore)
    for clip_id, reject in unusable.items():
        records[clip_id]["reject"] = [reject.reason, reject.detail]
    failures |= unusable

    summary = Summary(decoded=decoded)
    listed, rejects = [], []
    with ExitStack() as stack:
        # Every table is finished before any of them replaces its old version.
        partials = {name: stack.enter_context(atomic_write(out / name)) for name in FOLDERS}
        writers = {name: stack.enter_context(ShardWriter(partials[name], TABLES[name])) for name in FOLDERS}
        for clip in clips:
            ids = _columns(clip, ID_COLUMNS)
            try:
                if clip.clip_id in failures:
                    raise failures[clip.clip_id]
                tables = load_tables(entries.require(tasks[clip.clip_id].key), clip.clip_id)
                reasons = exclusions.frames.get(clip.clip_id, {})
                if excluded := sorted(reasons.keys() & tables["frames"]["frame_index"].to_pylist()):
                    records[clip.clip_id][EXCLUDED] = excluded
                    tables["frames"] = _without_crops(tables["frames"], excluded)
            except ClipError as error:
                summary.rejected_clips.append((clip.clip_id, error))
                rejects.append(ids | {"reason": error.reason, "detail": error.detail or None})
                continue
            for name, writer in writers.items():
                writer.write(tables[name])
            left_out = tables["rejects"].to_pylist()
            left_out += [{"frame_index": index, "reason": EXCLUDED, "detail": reasons[index]} for index in excluded]
            rejects += [row | ids for row in left_out]
            known = _columns(clip, LISTED_COLUMNS) | {
                "official_split": clip.split or None,
                "n_crops": len(tables["frames"]),
            }
            listed.append(tables["clips"].to_pylist()[0] | known)
            summary.rejected_frames.update(row["reason"] for row in left_out)
            summary.clips += 1
            summary.crops += len(tables["frames"])
    write_table(out / "rejects.parquet", rejects, schemas.REJECTS)
    write_table(out / "clips.parquet", listed, schemas.CLIPS)
    write_keys(out, records)
    return summary


def _extract(task: Task, entry: Path) -> None:
    task.job.faces.finder()  # Loaded first, so that a fault in the models is not blamed on the clip.
    with reading():
        rows = extract_clip(task.clip, task.root, task.job)
    save_rows(entry, rows)


def _without_crops(frames: pa.Table, excluded: Sequence[int]) -> pa.Table:
    kept = frames.filter(pc.invert(pc.is_in(frames["frame_index"], pa.array(excluded, schemas.INT))))
    if not len(kept):
        raise ClipError(EXCLUDED, "every crop is excluded")
    return kept


def _columns(clip: Clip, names: Sequence[str]) -> dict[str, Any]:
    """Returns the clip's fields by name, with None for empty text."""
    return {name: None if getattr(clip, name) == "" else getattr(clip, name) for name in names}
