"""What Dagster shows of an asset: its columns, its size, a preview and its checks."""

import json
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from assets.stage import Asset
from assets.workspace import Workspace
from dagster_project.versions import key_of
from operadata.schemas import describe
from operadata.tables import count_rows
from operadata.validation.checks import CHECKS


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
    for path in paths:
        if path.suffix == ".md":
            metadata["preview"] = dg.MetadataValue.md(path.read_text(encoding="utf-8"))
    if asset.group == "models":
        metadata |= _training(paths[0])
    return metadata


def _training(models: Path) -> dict[str, Any]:
    cards = {file.parent.name: json.loads(file.read_bytes()) for file in sorted(models.glob("*/model.json"))}
    shown = ("epoch", "val_auc", "rules", "train_crops")
    curves = [dg.TableRecord({"model": name, **row}) for name, card in cards.items() for row in card["history"]]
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
