"""Loads a dataset's tables for validation, and records why any cannot be read."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.tables import batches, read_table, shards
from operadata.validation.checks import CHECKS
from operadata.validation.streamed_checks import STREAMED
from operadata.validation.summaries import summarise


@dataclass
class Dataset:
    folder: Path
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The tables that loaded. Streamed tables are summarised to one row per clip."""
    faults: dict[str, list[str]] = field(default_factory=dict)
    """The error messages of each table that did not load."""


def load(folder: Path) -> Dataset:
    dataset = Dataset(folder)
    for table in CHECKS:
        path = folder / (table if table in STREAMED else f"{table}.parquet")
        try:
            if faults := _column_faults(table, path):
                dataset.faults[table] = faults
            elif streamed := STREAMED.get(table):
                dataset.tables[table] = summarise(batches(path), list(streamed.bounds), streamed.order)
            else:
                dataset.tables[table] = read_table(path)
        except InputError as error:
            dataset.faults[table] = [str(error).replace(str(path), path.name)]
        except (pa.ArrowException, OSError, UnicodeDecodeError):
            dataset.faults[table] = [f"{path.name} is damaged and cannot be read."]
    return dataset


def _column_faults(table: str, path: Path) -> list[str]:
    """Return a message for each column that is missing, unexpected or of the wrong type."""
    schema: pa.Schema = getattr(schemas, table.upper())
    faults = []
    for found in map(pq.read_schema, shards(path)):
        for wanted in schema:
            if found.names.count(wanted.name) != 1:
                faults.append(f"{table}.{wanted.name} is missing.")
            elif (kind := found.field(wanted.name).type) != wanted.type:
                faults.append(f"{table}.{wanted.name} holds {kind}, not {wanted.type}.")
        faults += [
            f"{table}.{name} is not a column of this format." for name in found.names if name not in schema.names
        ]
    return list(dict.fromkeys(faults))
