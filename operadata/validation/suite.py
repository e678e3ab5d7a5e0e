"""A Great Expectations suite whose failures read as sentences."""

import os
from collections.abc import Collection
from typing import Any

import pandas as pd

from operadata.validation.checks import EXAMPLES, some

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
import great_expectations.expectations as gxe
from great_expectations.core import ExpectationSuiteValidationResult
from great_expectations.data_context.types.base import ProgressBarsConfig

Result = ExpectationSuiteValidationResult


class Suite:
    """Collects the expectations of one table. Each comes with what to say of the rows that break it."""

    def __init__(self, table: str, rows: pd.DataFrame) -> None:
        self.table, self.rows = table, rows.copy(deep=False)
        self._expectations: list[gxe.Expectation] = []
        self._says: list[str] = []

    def has_rows(self) -> None:
        self._add(gxe.ExpectTableRowCountToBeBetween, "", "has no rows", min_value=1)

    def filled(self, *columns: str) -> None:
        for column in columns:
            self._add(gxe.ExpectColumnValuesToNotBeNull, column, "is null", column=column)

    def between(self, column: str, low: float | None, high: float | None, subject: str = "", fault: str = "") -> None:
        fault = fault or (f"is below {low:g}" if high is None else f"is outside {low:g} to {high:g}")
        bounds = {"min_value": low, "max_value": high}
        self._add(gxe.ExpectColumnValuesToBeBetween, subject or column, fault, column=column, **bounds)

    def among(self, column: str, values: Collection[object]) -> None:
        fault = f"is not one of {', '.join(map(str, values))}"
        self._add(gxe.ExpectColumnValuesToBeInSet, column, fault, column=column, value_set=list(values))

    def hashes(self, column: str) -> None:
        self._add(gxe.ExpectColumnValuesToMatchRegex, column, "is not a SHA-256", column=column, regex="^[0-9a-f]{64}$")

    def unique(self, column: str, *within: str) -> None:
        if within:
            fault = f"is repeated within one {' and '.join(within)}"
            self._add(gxe.ExpectCompoundColumnsToBeUnique, column, fault, column_list=[column, *within])
        else:
            self._add(gxe.ExpectColumnValuesToBeUnique, column, "is repeated", column=column)

    def never(self, column: str, fault: str, where: Any) -> None:
        """For what depends on other columns or tables: `where` marks the rows that have the fault."""
        flag = f"{column} {fault}"
        self.rows[flag] = where
        self._add(gxe.ExpectColumnValuesToBeInSet, column, fault, column=flag, value_set=[False])

    def covers(self, clip_ids: pd.Series) -> None:
        """Absent rows cannot be marked, so each clip's absence is added up and held to zero."""
        absent = clip_ids[~clip_ids.isin(self.rows["clip_id"])]
        if len(self.rows):
            self.rows["clips without a row"] = len(absent)
            fault = f"lacks {some(absent)}"
            self._add(gxe.ExpectColumnMaxToBeBetween, "clip_id", fault, column="clips without a row", max_value=0)

    def run(self) -> tuple[Result, list[str]]:
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        asset = context.data_sources.add_pandas("operabench").add_dataframe_asset(self.table)
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": self._escaped()})
        suite = gx.ExpectationSuite(self.table, self._expectations)
        result = batch.validate(suite, result_format={"result_format": "SUMMARY", "partial_unexpected_count": 5})
        failed = sorted(
            (outcome for outcome in result.results if not outcome.success),
            key=_place,
        )
        return result, list(dict.fromkeys(map(self._sentence, failed)))

    def _add(self, kind: type[gxe.Expectation], subject: str, fault: str, **arguments: Any) -> None:
        says = f"{self.table}.{subject} {fault}" if subject else f"{self.table} {fault}"
        self._says.append(says)
        self._expectations.append(kind(meta={"place": len(self._expectations)}, **arguments))

    def _escaped(self) -> pd.DataFrame:
        """Data Docs print unexpected values as raw HTML."""
        texts = self.rows.select_dtypes("str")
        return self.rows.assign(
            **{name: texts[name].str.replace("&", "&amp;").str.replace("<", "&lt;") for name in texts}
        )

    def _sentence(self, outcome: Any) -> str:
        says = self._says[_place(outcome)]
        if not outcome.result:
            return f"Whether {says} could not be checked."
        if not (count := outcome.result.get("unexpected_count")):
            return f"{says}."
        clips = self.rows["clip_id"].iloc[outcome.result["partial_unexpected_index_list"]].dropna().unique()[:EXAMPLES]
        such = f", such as {', '.join(clips)}" if len(clips) else ""
        return f"{says}: {count:,} {'case' if count == 1 else 'cases'}{such}."


def _place(outcome: Any) -> int:
    """Results come back in another order than the expectations went in."""
    return outcome.expectation_config.meta["place"]
