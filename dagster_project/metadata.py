"""What Dagster shows of an asset: its columns, its size and a preview."""

import base64
import json
import pkgutil
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq

from assets.graph import catalog
from assets.graph.stage import Asset
from assets.study.workspace import Workspace
from operadata.common.tables import count_rows, shards
from operadata.layouts.inventory import CLIP_LIST, read_inventory
from operadata.schemas import describe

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
    metadata: dict[str, Any] = {"megabytes": round(sum(file.stat().st_size for file in files) / 1e6, 2)}
    if (paths[0] / CLIP_LIST).is_file():
        metadata |= _clip_counts(paths[0] / CLIP_LIST)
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


def source_metadata(workspace: Workspace, asset: Asset) -> dict[str, Any]:
    return _clip_counts(workspace.root / asset.paths[0]) if asset.key.startswith("footage/") else {}


def _clip_counts(inventory: Path) -> dict[str, int]:
    listed = read_inventory(inventory)
    usable = [clip for clip in listed if not clip.problem]
    return {
        "clips": len(usable),
        "fakes": sum(clip.label for clip in usable),
        "named people": len({clip.identity for clip in usable} - {""}),
        "left out": len(listed) - len(usable),
    }


def _first_rows(table: Path) -> dg.MetadataValue:
    """Returns a preview of the scalar columns, so that no face is shown."""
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
    for card in cards.values():
        for rule in card["rules"].values():
            rule.pop("clips", None)  # Thousands of scores would hide the rest.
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
