"""Runs every check on every dataset of a study."""

from collections.abc import Collection, Mapping
from pathlib import Path

from operadata.validation.checks import CHECKS, EXPECTATIONS, FAILED, NO_LEAK, PASSED, Check
from operadata.validation.docs import write_docs
from operadata.validation.leaks import find_leaks
from operadata.validation.loading import Dataset, load
from operadata.validation.measured_leak import leak_result
from operadata.validation.rules import suite_for


def validate(
    datasets: Mapping[str, Path], strict: Collection[str], docs: Path, whole: Collection[str] = ()
) -> dict[str, list[Check]]:
    """Return each dataset's checks in the order of `CHECKS`, and replace the folder `docs` with Data Docs.

    `strict` names the protocols in which nobody may cross splits, and `whole` the datasets whose files may not.
    """
    loaded = {name: load(folder) for name, folder in sorted(datasets.items())}
    leaks = find_leaks(loaded, strict, whole)
    checks, results = {}, {}
    for name, dataset in loaded.items():
        failures = {(table, EXPECTATIONS): faults for table, faults in dataset.faults.items()}
        failures["splits", NO_LEAK] = leaks[name]
        for table in dataset.tables:
            results[name, table], failures[table, EXPECTATIONS] = suite_for(table, dataset.tables).run()
        checks[name] = [
            _check(dataset, table, check, failures[table, check]) for table in CHECKS for check in CHECKS[table]
        ]
    write_docs(docs, checks, results)
    return checks


def _check(dataset: Dataset, table: str, name: str, failures: list[str]) -> Check:
    if failures:
        return Check(table, name, False, failures, FAILED, [])
    result, warnings = leak_result(dataset.tables["splits"]) if name == NO_LEAK else (PASSED, [])
    return Check(table, name, True, [], result, warnings)
