"""Contact sheets for the manual check, and pages that show them offline."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from operadata.common.errors import InputError
from operadata.common.files import atomic_write, digest, remove
from operadata.common.progress import progress
from operadata.common.spreadsheets import csv_text
from operadata.common.tables import batches, read_arrow
from operadata.layouts.exclusions import EXCLUSIONS_HEADER
from operadata.media.images import from_bytes, to_jpeg

TILE, CAPTION, COLUMNS = 128, 18, 8
PAGE_CLIPS = 100
SIGNATURE = '<meta name="generator" content="operabench sheets">'
_GENERATED = re.compile(r"sheet-[0-9a-f]{16}\.jpg|sheets-\d+\.html")


def write_sheets(folder: Path, out: Path) -> Path:
    """Write the sheets and return the index page. Earlier sheets in `out` are replaced, and other files are kept."""
    clips = read_arrow(folder / "clips.parquet", ["clip_id", "label", "method", "identity"]).to_pylist()
    findings = _findings(folder)
    clips.sort(key=lambda clip: (clip["clip_id"] not in findings, clip["identity"] or "", clip["clip_id"]))
    index = out / "index.html"
    try:
        if index.exists() and SIGNATURE.encode() not in index.read_bytes():
            raise InputError(f"{index} was not written by `operabench sheets`. Name another folder.")
        out.mkdir(parents=True, exist_ok=True)
        written = set()
        for clip_id, sheet in progress(_sheets(folder), "drawing", "clip", len(clips)):
            written.add(_write(out / _sheet_name(clip_id), to_jpeg(sheet, 85)))
        written |= {_write(out / name, page.encode()) for name, page in _pages(folder.name, clips, findings)}
        for file in out.iterdir():
            if _GENERATED.fullmatch(file.name) and file not in written:
                remove(file)
    except OSError as error:
        raise InputError(f"{out} could not be written: {error}.") from error
    return index


def _write(path: Path, data: bytes) -> Path:
    with atomic_write(path) as partial:
        partial.write_bytes(data)
    return path


def _sheet_name(clip_id: str) -> str:
    return f"sheet-{digest(clip_id)[:16]}.jpg"


def _findings(folder: Path) -> dict[str, list[dict[str, Any]]]:
    findings = defaultdict(list)
    if (folder / "matches.parquet").exists():
        for match in read_arrow(folder / "matches.parquet").to_pylist():
            findings[match["clip_id"]].append(match)
    return dict(findings)


def _sheets(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    columns = ["clip_id", "frame_index", "image"]
    crops = (crop for batch in batches(folder / "frames", columns) for crop in batch.to_pylist())
    for clip_id, own in groupby(crops, itemgetter("clip_id")):
        tiles = [_tile(crop["image"], crop["frame_index"]) for crop in own]
        across = min(len(tiles), COLUMNS)
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % across)
        yield clip_id, np.vstack([np.hstack(tiles[first : first + across]) for first in range(0, len(tiles), across)])


def _tile(image: bytes, frame_index: int) -> np.ndarray:
    """Return a small crop with its frame index printed below it."""
    tile = np.zeros((TILE + CAPTION, TILE, 3), np.uint8)
    tile[:TILE] = cv2.resize(from_bytes(image), (TILE, TILE), interpolation=cv2.INTER_AREA)
    cv2.putText(tile, str(frame_index), (3, TILE + 14), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return tile


def _pages(
    dataset: str, clips: list[dict[str, Any]], findings: dict[str, list[dict[str, Any]]]
) -> Iterator[tuple[str, str]]:
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    template = pages.get_template("sheets.html.j2")
    names = ["index.html", *(f"sheets-{n}.html" for n in range(2, math.ceil(len(clips) / PAGE_CLIPS) + 1))]
    example = clips[0]["clip_id"] if clips else "clip.mp4"
    for page, name in enumerate(names):
        yield (
            name,
            template.render(
                signature=SIGNATURE,
                dataset=dataset,
                total=len(clips),
                clips=clips[page * PAGE_CLIPS : (page + 1) * PAGE_CLIPS],
                findings=findings,
                sheet_name=_sheet_name,
                pages=names,
                page=page,
                example=csv_text(EXCLUSIONS_HEADER, [(example, 12, "hand over mouth"), (example, "", "wrong person")]),
            ),
        )
