"""What Dagster shows of an asset: its columns, its size, a preview and its checks."""

import base64
import json
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq

from assets.graph import catalog
from assets.graph.stage import Asset
from assets.study.workspace import Workspace
from dagster_project.versions import key_of
from operadata.common.tables import count_rows, shards
from operadata.schemas import describe
from operadata.validation.checks import CHECKS

PREVIEW_ROWS, PREVIEW_LINES = 5, 100


def description(asset: Asset) -> str:
    return describe(pkgutil.resolve_name(asset.schema)) if asset.schema else asset.description


def definition_metadata(asset: Asset) -> dict[str, Any]:
    metadata: dict[str, Any] = {"path": ", ".join(asset.paths)}
    if asset.schema:
        columns = [dg.TableColumn(f.name, str(f.type), describe(f)) for f in pkgutil.resolve_name(asset.schema)]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    return metadata


def output_metadata(workspace: Workspace, asset: Asset) -> dict[str, Any]:
    paths = [workspace.root / path for path in asset.paths]
    files = [
        file for path in paths for file in ([path] if path.is_file() else sorted(path.rglob("*"))) if file.is_file()
    ]
    metadata: dict[str, Any] = {"files": len(files), "megabytes": round(sum(f.stat().st_size for f in files) / 1e6, 2)}
    if asset.schema:
        metadata["dagster/row_count"] = count_rows(paths[0])
        metadata["preview"] = _first_rows(paths[0])
    if pages := [path.read_text(encoding="utf-8").splitlines() for path in paths if path.suffix == ".md"]:
        metadata["preview"] = dg.MetadataValue.md("\n\n".join("\n".join(lines[:PREVIEW_LINES]) for lines in pages))
    if asset == catalog.figures:
        plots = {file.stem: base64.b64encode(file.read_bytes()).decode() for file in files if file.suffix == ".png"}
        metadata |= {
            name: dg.MetadataValue.md(f"![{name}](data:image/png;base64,{png})") for name, png in plots.items()
        }
    if asset.group == "models":
        metadata |= _training(paths[0])
    return metadata


def _first_rows(table: Path) -> dg.MetadataValue:
    """Of the columns that hold one plain value. No face is shown."""
    with pq.ParquetFile(shards(table)[0]) as file:
        plain = [f.name for f in file.schema_arrow if not (pa.types.is_nested(f.type) or pa.types.is_binary(f.type))]
        rows: list[dict[str, Any]] = next(
            (batch.to_pylist() for batch in file.iter_batches(PREVIEW_ROWS, columns=plain)), []
        )
    records = [
        dg.TableRecord({name: "" if value is None else str(value) for name, value in row.items()}) for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema.from_name_type_dict(dict.fromkeys(plain, "string")))


def _training(models: Path) -> dict[str, Any]:
    cards = {file.parent.name: json.loads(file.read_bytes()) for file in sorted(models.glob("*/model.json"))}
    shown = ("epoch", "val_auc", "rules", "train_crops")
    curves = [
        dg.TableRecord({"model": name} | {key: row[key] for key in ("epoch", "loss", "val_auc")})
        for name, card in cards.items()
        for row in card["history"]
    ]
    columns = {"model": "string", "epoch": "int", "loss": "float", "val_auc": "float"}
    return {
        "members": dg.MetadataValue.json({name: {key: card[key] for key in shown} for name, card in cards.items()}),
        "curves": dg.MetadataValue.table(curves, dg.TableSchema.from_name_type_dict(columns)),
    }


def is_validation(asset: Asset) -> bool:
    return asset.key.startswith("data/") and asset.key.endswith("/validation")


def check_specs(asset: Asset) -> list[dg.AssetCheckSpec]:
    names = [f"{table}_{check}" for table, checks in CHECKS.items() for check in checks] if is_validation(asset) else []
    return [dg.AssetCheckSpec(name, asset=key_of(asset)) for name in names]


def check_results(asset: Asset, report: Path) -> Iterator[dict[str, Any]]:
    """The arguments of a check's result, for each entry in a validation report."""
    for entry in json.loads(report.read_bytes()):
        yield {
            "asset_key": key_of(asset),
            "check_name": f"{entry['table']}_{entry['name']}",
            "passed": entry["passed"],
            "metadata": {"failures": "\n".join(entry["failures"])} if entry["failures"] else {},
        }
