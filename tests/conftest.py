import os
from pathlib import Path

import pytest

# Stages fork their workers, which is unsafe once OpenMP has started threads. Parallel tests are also faster this way.
os.environ["OMP_NUM_THREADS"] = "1"

pytest_plugins = ["tests.rendered_study", "tests.finished_study"]


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage, official lists and face models."""
    if not os.environ.get("OPERABENCH_TEST_DATA"):
        pytest.skip("OPERABENCH_TEST_DATA does not name the folder of real footage and face models")
    return Path(os.environ["OPERABENCH_TEST_DATA"]).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker. So do all those that share a study, which is then built once."""
    for item in items:
        study = next((name for name in ("built", "finished") if name in item.fixturenames), None)
        item.add_marker(pytest.mark.xdist_group(study or item.path.stem))
        if {"built", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.integration)
