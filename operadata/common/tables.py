"""Reading and writing Parquet, with its format version."""

from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from types import TracebackType
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from operadata.common.errors import InputError
from operadata.common.files import atomic_write
from operadata.schemas import BYTES, FORMAT_VERSION, TEXT, VERSION_KEY

ROW_GROUP_BYTES = 16 << 20
SHARD_BYTES = 512 << 20
MAX_PENDING_TABLES = 64
"""More are merged into one, because each keeps alive the whole buffer that it was read from."""


def write_table(path: Path, rows: pd.DataFrame | Sequence[dict[str, Any]], schema: pa.Schema) -> None:
    with atomic_write(path) as partial, open_writer(partial, schema) as writer:
        writer.write_table(to_arrow(rows, schema))


def to_arrow(rows: pd.DataFrame | Sequence[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    if not isinstance(rows, pd.DataFrame):
        return pa.Table.from_pylist(list(rows), schema)

    def column(field: pa.Field) -> pa.Array:
        nested = field.type if pa.types.is_nested(field.type) else None
        return pa.array(rows[field.name], nested, from_pandas=True).cast(field.type)

    return pa.Table.from_arrays([column(field) for field in schema], schema=schema)


def read_table(path: Path, columns: Sequence[str] | None = None, filters: Any = None) -> pd.DataFrame:
    """Reads a Parquet file, or a folder of shards, as a data frame."""
    return read_arrow(path, columns, filters).to_pandas()


def read_arrow(path: Path, columns: Sequence[str] | None = None, filters: Any = None) -> pa.Table:
    return pa.concat_tables(pq.read_table(shard, columns=columns, filters=filters) for shard in shards(path))


def batches(path: Path, columns: Sequence[str] | None = None, clips: Set[str] | None = None) -> Iterator[pa.Table]:
    """Yields one row group at a time, to bound memory. Skips the groups that hold none of `clips`."""
    for shard in shards(path):
        with pq.ParquetFile(shard) as file:
            for group in range(file.num_row_groups):
                if clips is None or not clips.isdisjoint(file.read_row_group(group, ["clip_id"])[0].to_pylist()):
                    yield file.read_row_group(group, columns)


def count_rows(path: Path) -> int:
    return sum(pq.read_metadata(shard).num_rows for shard in shards(path))


def shards(path: Path) -> list[Path]:
    """Returns the table's files, after checking that each opens and has a format that we can read."""
    files = sorted(path.glob("[!._]*.parquet")) if path.is_dir() else [path]
    if not files or not files[0].exists():
        raise InputError(f"{path} is missing. `operabench run` or `dvc pull` brings it back.")
    for file in files:
        try:
            version = int((pq.read_schema(file).metadata or {}).get(VERSION_KEY, FORMAT_VERSION))
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{file} is damaged: {error}") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{file} has format {version}, and this OperaBench reads {FORMAT_VERSION}. Upgrade it.")
    return files


class ShardWriter:
    """Streams rows into a folder of a few large files. With no rows, it leaves one empty file with the columns."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self._folder, self._schema = folder, schema
        self._pending: list[pa.Table] = []
        self._pending_bytes = self._shard_bytes = self._shards = 0
        folder.mkdir(parents=True)
        self._writer = self._next_shard()

    def __enter__(self) -> "ShardWriter":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is None:
            self._flush()
        self._writer.close()

    def write(self, rows: pa.Table) -> None:
        self._pending.append(rows)
        if len(self._pending) >= MAX_PENDING_TABLES:
            self._pending = [pa.concat_tables(self._pending).combine_chunks()]
        self._pending_bytes += rows.nbytes
        if self._pending_bytes >= ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._pending_bytes:
            if self._shard_bytes >= SHARD_BYTES:
                self._writer.close()
                self._writer = self._next_shard()
            self._writer.write_table(pa.concat_tables(self._pending).combine_chunks())
        self._shard_bytes += self._pending_bytes
        self._pending, self._pending_bytes = [], 0

    def _next_shard(self) -> pq.ParquetWriter:
        self._shards, self._shard_bytes = self._shards + 1, 0
        return open_writer(self._folder / f"part-{self._shards - 1:05}.parquet", self._schema)


def open_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    texts = [field.name for field in schema if field.type == TEXT]
    scalars = [field.name for field in schema if field.type != BYTES and not pa.types.is_nested(field.type)]
    return pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=texts, write_statistics=scalars)
