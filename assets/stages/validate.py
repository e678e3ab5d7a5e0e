"""Checks every table and looks for leaks. Training depends on this stage, so a failure stops it."""

from collections.abc import Sequence
from dataclasses import asdict

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.common.errors import InputError
from operadata.common.files import write_json
from operadata.common.progress import say
from operadata.validation.checks import PASSED
from operadata.validation.study import validate


def run(workspace: Workspace, study: Study, datasets: Sequence[str], whole: Sequence[str] = ()) -> None:
    strict = [name for name, protocol in study.protocols.items() if protocol.split.kind == "strict"]
    docs = workspace.local / "data-docs"
    results = validate({name: workspace.data(name) for name in datasets}, strict, docs, whole)
    entries = {name: [asdict(check) for check in checks] for name, checks in results.items()}
    for name in datasets:
        write_json(workspace.checks(name), entries[name])
    where = f"Data Docs: {workspace.relative(docs)}/index.html"
    failures = [
        f"  {name}, {check.table}: {text}" for name in datasets for check in results[name] for text in check.failures
    ]
    if not all(check.passed for checks in results.values() for check in checks):
        raise InputError("\n".join(["the data is not fit to train on.", *failures, where]))
    for name in datasets:
        write_json(workspace.data(name) / "validation.json", entries[name])
        say(*(f"{name}: {text}" for check in results[name] for text in check.warnings))
    outcomes = [check.result for checks in results.values() for check in checks]
    say(f"{outcomes.count(PASSED)} of {len(outcomes)} checks passed. {where}")
