"""Each clip's rows, kept by content so that an interrupted or extended run decodes only what is new."""

from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather

from operadata import schemas
from operadata.common.files import atomic_write
from operadata.extraction.clip import Rows

TABLES = {
    "clips": schemas.CLIPS,
    "frames": schemas.FRAMES,
    "audio": schemas.AUDIO,
    "motion": schemas.MOTION,
    "cues": schemas.CUES,
    "rejects": schemas.REJECTS,
}
# One file a clip: a single row, with each table's rows nested in a column.
ENTRY = pa.schema([(name, pa.list_(pa.struct(list(schema)))) for name, schema in TABLES.items()])


def entry_path(cache: Path, key: str) -> Path:
    return cache / key[:2] / f"{key}.arrow"


def has_entry(path: Path) -> bool:
    """False also for a file that a power cut or a full disk left short."""
    try:
        with pa.OSFile(str(path)) as file:
            return pa.ipc.open_file(file).num_record_batches == 1
    except (OSError, pa.ArrowInvalid):
        return False


def save_entry(path: Path, rows: Rows) -> None:
    with atomic_write(path) as partial:
        feather.write_feather(pa.Table.from_pylist([rows], ENTRY), partial, compression="uncompressed")


def load_entry(path: Path, clip_id: str) -> dict[str, pa.Table]:
    entry = feather.read_table(path, memory_map=False)
    tables = {}
    for name, schema in TABLES.items():
        rows = entry[name].chunk(0).flatten()
        columns = dict(zip(schema.names, rows.flatten(), strict=True))
        columns["clip_id"] = pa.repeat(clip_id, len(rows))
        tables[name] = pa.Table.from_pydict(columns, schema)
    return tables
