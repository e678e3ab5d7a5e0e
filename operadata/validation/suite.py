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

type Result = ExpectationSuiteValidationResult


class Suite:
    """Collects the expectations of one table, each with the message to show if it fails."""

    def __init__(self, table: str, rows: pd.DataFrame) -> None:
        self.table, self.rows = table, rows.copy(deep=False)
        self._expectations: list[gxe.Expectation] = []
        self._messages: list[str] = []

    def has_rows(self) -> None:
        self._add(gxe.ExpectTableRowCountToBeBetween, "", "has no rows", min_value=1)

    def not_null(self, *columns: str) -> None:
        for column in columns:
            self._add(gxe.ExpectColumnValuesToNotBeNull, column, "is null", column=column)

    def between(self, column: str, low: float | None, high: float | None, subject: str = "", fault: str = "") -> None:
        fault = fault or (f"is below {low:g}" if high is None else f"is outside {low:g} to {high:g}")
        bounds = {"min_value": low, "max_value": high}
        self._add(gxe.ExpectColumnValuesToBeBetween, subject or column, fault, column=column, **bounds)

    def one_of(self, column: str, values: Collection[object]) -> None:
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
        """Expect no row to be marked in `where`. Use it for rules that involve other columns or tables."""
        flag = f"{column} {fault}"
        self.rows[flag] = where
        self._add(gxe.ExpectColumnValuesToBeInSet, column, fault, column=flag, value_set=[False])

    def covers(self, clip_ids: pd.Series) -> None:
        """Expect a row for each of `clip_ids`. Missing rows cannot be marked, so their count must be zero."""
        absent = clip_ids[~clip_ids.isin(self.rows["clip_id"])]
        if len(self.rows):
            self.rows["clips without a row"] = len(absent)
            fault = f"lacks {some(absent)}"
            self._add(gxe.ExpectColumnMaxToBeBetween, "clip_id", fault, column="clips without a row", max_value=0)

    def run(self) -> tuple[Result, list[str]]:
        """Return Great Expectations' result, and a message for each failed expectation."""
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        asset = context.data_sources.add_pandas("operabench").add_dataframe_asset(self.table)
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": self._escaped()})
        suite = gx.ExpectationSuite(self.table, self._expectations)
        result = batch.validate(suite, result_format={"result_format": "SUMMARY", "partial_unexpected_count": 5})
        failed = sorted(
            (outcome for outcome in result.results if not outcome.success),
            key=_position,
        )
        return result, list(dict.fromkeys(map(self._failure_message, failed)))

    def _add(self, kind: type[gxe.Expectation], subject: str, fault: str, **arguments: Any) -> None:
        message = f"{self.table}.{subject} {fault}" if subject else f"{self.table} {fault}"
        self._messages.append(message)
        self._expectations.append(kind(meta={"position": len(self._expectations)}, **arguments))

    def _escaped(self) -> pd.DataFrame:
        """Return the rows with HTML escaped, since Data Docs print unexpected values as they are."""
        texts = self.rows.select_dtypes("str")
        return self.rows.assign(
            **{name: texts[name].str.replace("&", "&amp;").str.replace("<", "&lt;") for name in texts}
        )

    def _failure_message(self, outcome: Any) -> str:
        message = self._messages[_position(outcome)]
        if not outcome.result:
            return f"Whether {message} could not be checked."
        if not (count := outcome.result.get("unexpected_count")):
            return f"{message}."
        clips = self.rows["clip_id"].iloc[outcome.result["partial_unexpected_index_list"]].dropna().unique()[:EXAMPLES]
        examples = f", such as {', '.join(clips)}" if len(clips) else ""
        return f"{message}: {count:,} {'case' if count == 1 else 'cases'}{examples}."


def _position(outcome: Any) -> int:
    """Return the order in which an expectation was added. Great Expectations reorders its results."""
    return outcome.expectation_config.meta["position"]
