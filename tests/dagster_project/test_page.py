"""What Dagster's page says, asked of a real webserver."""

import json
import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd
import pytest

from assets.graph.graph import Graph
from assets.study.params_file import edit_params
from assets.study.workspace import Workspace
from dagster_project.build import build_definitions
from operadata.common.tables import write_table
from operadata.schemas import SPLITS
from tests.browsing import browser_page, free_port, running, serving
from tests.finished_study import set_rate, wait_for
from tests.miniatures import film
from tests.workspaces import call

pytestmark = pytest.mark.integration
RUNS = "{runsOrError {... on Runs {results {runId status}}}}"


def ask(address, query):
    """Returns the answer to a GraphQL query, or None while Dagster is not answering."""
    body, kind = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with suppress(OSError):
        request = urllib.request.Request(f"{address}/graphql", body, kind)
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["data"]


def assets(address, fields):
    nodes = (ask(address, f"{{assetNodes {{assetKey {{path}} {fields}}}}}") or {}).get("assetNodes") or []
    return {"/".join(node["assetKey"]["path"]): node for node in nodes}


def unsynced(address):
    """Returns the assets that "Materialize unsynced" would select, or None while they are loading."""
    nodes = assets(address, "staleStatus isMaterializable")
    return {key for key, n in nodes.items() if n["isMaterializable"] and n["staleStatus"] != "FRESH"} if nodes else None


def materialisations(address):
    return {key: len(n["assetMaterializations"]) for key, n in assets(address, "assetMaterializations {runId}").items()}


def latest_run(address):
    return ask(address, RUNS)["runsOrError"]["results"][0]


@pytest.fixture(scope="module")
def served(finished, tmp_path_factory):
    """A copy of the finished study with no Dagster history, as after a clone, and the address of its page."""
    root = shutil.copytree(finished, tmp_path_factory.mktemp("served") / "study")
    shutil.rmtree(root / ".operabench/dagster")
    with serving(root, "ui") as address:
        wait_for(lambda: unsynced(address) == set())
        yield root, address


def test_everything_is_described(served):
    _, address = served
    entries = "metadataEntries {label ... on IntMetadataEntry {intValue}}"
    latest = assets(address, f"assetMaterializations(limit: 1) {{{entries}}}")
    facts = {
        key: {entry["label"]: entry.get("intValue") for entry in node["assetMaterializations"][0]["metadataEntries"]}
        for key, node in latest.items()
    }
    assert sum("preview" in found for found in facts.values()) > 15
    assert (facts["footage/clips"]["clips"], facts["footage/clips"]["named people"]) == (4, 4)
    assert (facts["data/clips/videos"]["clips"], facts["data/clips/videos"]["fakes"]) == (8, 4)

    checks = assets(address, "assetChecksOrError {... on AssetChecks {checks {name description blocking}}}")
    of_splits = checks["data/clips/splits"]["assetChecksOrError"]["checks"]
    assert {check["name"] for check in of_splits} == {"splits_expectations", "splits_no_leak"}
    assert all(c["blocking"] and c["description"] for n in checks.values() for c in n["assetChecksOrError"]["checks"])

    query = "{repositoriesOrError {... on RepositoryConnection {nodes {jobs {name} sensors {name description}}}}}"
    (found,) = ask(address, query)["repositoriesOrError"]["nodes"]
    assert {"datasets", "training", "everything"} <= {job["name"] for job in found["jobs"]}
    assert len([sensor for sensor in found["sensors"] if sensor["description"]]) == 2


def test_a_recipe_edit_unsyncs_all_that_follows_and_a_typo_everything(served):
    root, address = served
    valid = (root / "params.yaml").read_text()
    set_rate(root, 0.01)
    wait_for(lambda: {"models/main-two", "scores/main-two", "results/report"} <= (unsynced(address) or set()))
    assert "models/main-one" not in unsynced(address)
    (root / "params.yaml").write_text(valid.replace("recipes:", "recipies:"))
    wait_for(lambda: "data/clips/frames" in (unsynced(address) or ()))
    (root / "params.yaml").write_text(valid)
    wait_for(lambda: unsynced(address) == set())


def test_a_deleted_output_keeps_its_history_and_only_it_is_materialised_again(served):
    root, address = served
    before = materialisations(address)
    (root / "data/clips/shortcuts.parquet").unlink()
    wait_for(lambda: "data/clips/shortcuts" in (unsynced(address) or ()))
    assert materialisations(address) == before

    with browser_page() as page:
        page.goto(f"{address}/assets/data/clips/shortcuts")
        page.locator("button", has_text="Materialize").first.click()
        # The browser's requests go out only while Playwright is being called.
        wait_for(lambda: page.wait_for_timeout(500) or unsynced(address) == set(), pause=0)
        page.goto(f"{address}/assets/data/clips/splits?view=checks")
        page.get_by_text("splits_no_leak").first.wait_for()
    assert {key for key, count in materialisations(address).items() if count != before[key]} == {"data/clips/shortcuts"}


def test_a_run_from_the_terminal_can_be_read_cancelled_and_re_executed(served):
    root, address = served
    valid, before = (root / "params.yaml").read_text(), materialisations(address)
    edit_params(root / "params.yaml", lambda params: params["recipes"]["two"].update(epochs=10_000))
    command = [sys.executable, "-P", "-m", "operabench", "run"]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        assert "train-main-two" in process.stderr.readline()
        run_id = latest_run(address)["runId"]
        answer = ask(address, f'mutation {{terminateRun(runId: "{run_id}") {{__typename}}}}')
        assert answer["terminateRun"]["__typename"] == "TerminateRunSuccess"
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    assert latest_run(address) == {"runId": run_id, "status": "CANCELED"}
    log = ask(address, f'{{logsForRun(runId: "{run_id}") {{... on EventConnection {{events {{__typename}}}}}}}}')
    assert {"LogMessageEvent", "LogsCapturedEvent"} <= {event["__typename"] for event in log["logsForRun"]["events"]}

    (root / "params.yaml").write_text(valid)
    again = f'reexecutionParams: {{parentRunId: "{run_id}", strategy: ALL_STEPS}}'
    answer = ask(address, f"mutation {{launchRunReexecution({again}) {{__typename}}}}")
    assert answer["launchRunReexecution"]["__typename"] == "LaunchRunSuccess"
    wait_for(lambda: latest_run(address)["status"] in ("SUCCESS", "FAILURE"), seconds=240)
    assert latest_run(address)["status"] == "SUCCESS"
    assert materialisations(address)["scores/main-two"] == before["scores/main-two"]
    wait_for(lambda: unsynced(address) == set())


def test_a_failed_check_stays_failed_and_blocks_training(served):
    root, address = served
    splits = pd.read_parquet(root / "data/clips/splits.parquet")
    crossed = np.where(splits["clip_id"].str.startswith("mouth-redraw"), "test", "train")
    write_table(root / "data/clips/splits.parquet", splits.assign(split=crossed), SPLITS)
    call(root, "dvc", "--wait-for-lock", "commit", "--force", "split-clips")
    done = call(root, "operabench", "run", check=False)
    assert "not fit to train on" in done.stderr and "train-main" not in done.stderr
    wait_for(lambda: "data/clips/validation" in (unsynced(address) or ()))
    checks = assets(
        address, "assetChecksOrError {... on AssetChecks {checks {name executionForLatestMaterialization {status}}}}"
    )["data/clips/splits"]["assetChecksOrError"]["checks"]
    assert {"name": "splits_no_leak", "executionForLatestMaterialization": {"status": "FAILED"}} in checks
    assert materialisations(address)["data/clips/validation"]


def test_the_footage_sensor_waits_until_copying_has_ended(moved, singers, tmp_path):
    workspace = Workspace(moved)
    workspace.locate("clips", shutil.copytree(singers, tmp_path / "footage"))
    sensor, context = (
        build_definitions(Graph.of(workspace)).resolve_sensor_def("new_footage"),
        dg.build_sensor_context(dg.DagsterInstance.ephemeral()),
    )
    assert sensor(context).skip_message == "No new footage."
    film(tmp_path / "footage/singer 9/aria.mp4", 9, 0.4)
    assert "may still be copying" in sensor(context).skip_message
    assert isinstance(sensor(context), dg.RunRequest)


@pytest.mark.slow
def test_dg_dev_shows_a_finished_study_as_fresh(moved):
    port = free_port()
    with running([Path(sys.executable).with_name("dg"), "dev", "--port", str(port)], moved):
        wait_for(lambda: unsynced(f"http://127.0.0.1:{port}") == set())
