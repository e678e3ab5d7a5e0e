"""Reads and writes the two files that git tracks: the user's `corrections.csv`, and `blocks.csv`."""

import csv
from pathlib import Path

import pandas as pd

from operadata.common.errors import InputError
from operadata.common.spreadsheets import csv_text, from_cell
from operadata.identities import CORRECTIONS_HEADER
from operadata.identities.corrections import Correction
from operadata.layouts.files import readable
from operadata.layouts.listing import name_key
from operadata.layouts.table import read_header, read_rows

__all__ = ["BLOCKS", "CORRECTIONS_HEADER", "Correction", "blocks_text", "read_blocks", "read_corrections"]

BLOCKS = 120
BLOCK_COLUMNS = ["dataset", "identity", "clip_id", "group", "block"]
KINDS = ("same", "different", "shows")
REQUIRED = ("kind", "dataset", "name", "other")


def read_corrections(path: Path) -> list[Correction]:
    if not path.exists() or not path.stat().st_size:
        return []
    corrections = []
    for line, row in read_rows(path, read_header(path, REQUIRED)):
        where = f"{path.name}, line {line}"
        if missing := [column for column in REQUIRED if column not in row]:
            raise InputError(f"{where}: {' and '.join(missing)} must be filled in.")
        if (kind := name_key(row["kind"])) not in KINDS:
            raise InputError(f"{where}: {row['kind']!r} is not a kind of correction. Use same, different or shows.")
        dataset, name, other = (from_cell(row[column]) for column in REQUIRED[1:])
        corrections.append(Correction(kind, dataset, name, other, row.get("other_dataset", ""), where))
    return corrections


def read_blocks(path: Path) -> pd.DataFrame:
    """Return one row per identity, or per clip that has none. Unknown text is an empty string."""
    rows = []
    if path.exists():
        with readable(path), path.open(encoding="utf-8-sig", newline="") as stream:
            reader = csv.DictReader(stream, restval="")
            for row in reader:
                *names, block = (from_cell(row.get(column, "")) for column in BLOCK_COLUMNS)
                if not (names[0] and (names[1] or names[2]) and block.isdecimal() and int(block) < BLOCKS):
                    raise InputError(
                        f"{path.name}, line {reader.line_num}: expected a dataset, an identity or clip_id, and a block "
                        f"from 0 to {BLOCKS - 1}. Restore the file from git, or delete it to reassign everyone."
                    )
                rows.append([*names, int(block)])
    return pd.DataFrame(rows, columns=BLOCK_COLUMNS).astype(dict.fromkeys(BLOCK_COLUMNS, str) | {"block": int})


def blocks_text(blocks: pd.DataFrame) -> str:
    return csv_text(BLOCK_COLUMNS, blocks[BLOCK_COLUMNS].sort_values(BLOCK_COLUMNS).to_numpy().tolist())
