"""The validation stage's checks, as Dagster's asset checks."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from assets.graph import catalog
from assets.graph.stage import Stage
from dagster_project.versions import key_of
from operadata.validation.checks import CHECKS

SPLITS = "splits"


def validated_datasets(stage: Stage) -> Sequence[str]:
    return stage.args["datasets"] if stage.kind == "validate" else ()


def check_specs(stage: Stage, of_splits: bool) -> list[dg.AssetCheckSpec]:
    """Returns the checks of the splits, or those of all the other tables. A failed check blocks training."""
    inputs = [key_of(asset) for asset in stage.inputs]
    return [
        dg.AssetCheckSpec(
            f"{table}_{name}",
            asset=(asset := _checked_asset(dataset, table)),
            description=description,
            additional_deps=[key for key in inputs if key != asset] if of_splits else None,
            blocking=True,
        )
        for dataset in validated_datasets(stage)
        for table, checks in CHECKS.items()
        for name, description in checks.items()
        if (table == SPLITS) == of_splits
    ]


def check_results(dataset: str, report: Path) -> Iterator[dict[str, Any]]:
    """Yields the arguments of a check's result for each entry in a validation report."""
    for entry in json.loads(report.read_bytes()):
        findings = entry["failures"] or entry.get("warnings")
        yield {
            "asset_key": _checked_asset(dataset, entry["table"]),
            "check_name": f"{entry['table']}_{entry['name']}",
            "passed": entry["passed"] and not findings,
            "severity": dg.AssetCheckSeverity.WARN if entry["passed"] else dg.AssetCheckSeverity.ERROR,
            "metadata": {"findings": "\n".join(findings)} if findings else {},
        }


def _checked_asset(dataset: str, table: str) -> dg.AssetKey:
    """The checks of earlier tables belong to `validation`. On `clips`, they would block the splits that they read."""
    return key_of(catalog.data(dataset, SPLITS if table == SPLITS else "validation")[0])
