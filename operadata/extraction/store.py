"""The file in a cache entry that holds one clip's rows of every table."""

from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather

from operadata import schemas
from operadata.extraction.clip import Rows

TABLES = {
    "clips": schemas.CLIPS,
    "frames": schemas.FRAMES,
    "audio": schemas.AUDIO,
    "motion": schemas.MOTION,
    "cues": schemas.CUES,
    "rejects": schemas.REJECTS,
}
FOLDERS = ("frames", "audio", "motion", "cues")
"""The tables that are written as a folder of shards."""
# The file has a single row, with each table's rows nested in a column.
ENTRY = pa.schema([(name, pa.list_(pa.struct(list(schema)))) for name, schema in TABLES.items()])
ROWS_FILE = "rows.arrow"


def save_rows(entry: Path, rows: Rows) -> None:
    table = pa.Table.from_pylist([{name: rows.get(name, []) for name in TABLES}], ENTRY)
    feather.write_feather(table, entry / ROWS_FILE, compression="uncompressed")


def load_tables(entry: Path, clip_id: str) -> dict[str, pa.Table]:
    """Returns the stored rows by table name, with `clip_id` filled in."""
    stored = feather.read_table(entry / ROWS_FILE, memory_map=False)
    tables = {}
    for name, schema in TABLES.items():
        rows = stored[name].chunk(0).flatten()
        columns = dict(zip(schema.names, rows.flatten(), strict=True))
        columns["clip_id"] = pa.repeat(clip_id, len(rows))
        tables[name] = pa.Table.from_pydict(columns, schema)
    return tables
