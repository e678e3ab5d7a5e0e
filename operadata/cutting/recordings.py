"""Cuts recordings part by part in worker processes, reusing the parts that were cut before."""

import math
from collections.abc import Mapping
from pathlib import Path

from operadata.common.cache import Cache
from operadata.common.clip_cache import build_entries
from operadata.common.errors import ClipError
from operadata.common.sources import SourceFile
from operadata.cutting.part import PART_S, Part, cut_part
from operadata.cutting.pieces import Findings
from operadata.cutting.uncut import header_duration_s
from operadata.faces.config import Faces
from operadata.faces.packs import pack_hash

MAX_PLANNED_S = 24 * 3600


def cut_recordings(
    recordings: Mapping[str, SourceFile], faces: Faces, folder: Path
) -> tuple[dict[str, Findings | ClipError], set[str]]:
    """Returns each recording's findings or why it has none, and the names of those that were not wholly cached."""
    assert faces.models
    cache, models_hash = Cache(folder), pack_hash(faces.models)
    results: dict[str, Findings | ClipError] = {}
    newly_cut: set[str] = set()
    # Headers can be wrong. The first parts tell the true duration, and a second round cuts what is left.
    durations = {name: min(header_duration_s(file.path), MAX_PLANNED_S) for name, file in recordings.items()}
    while durations:
        plans = {
            name: {
                f"{name} from {start} s": Part(recordings[name], start, start + PART_S, faces, models_hash)
                for start in range(0, max(1, math.ceil(duration_s)), PART_S)
            }
            for name, duration_s in durations.items()
        }
        newly_cut |= {name for name, parts in plans.items() if not all(cache.get(p.key) for p in parts.values())}
        tasks = {label: part for parts in plans.values() for label, part in parts.items()}
        rejects, _ = build_entries(cache, tasks, cut_part, "cutting", unit="part")
        durations = {}
        for name, parts in plans.items():
            if errors := [rejects[label] for label in parts if label in rejects]:
                results[name] = errors[0]
                continue
            results[name] = whole = Findings.joined([Findings.read(cache.require(p.key)) for p in parts.values()])
            if whole.duration_s > len(parts) * PART_S:
                durations[name] = whole.duration_s
    return results, newly_cut
