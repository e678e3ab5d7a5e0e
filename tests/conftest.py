import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage, official lists and face models."""
    if not os.environ.get("OPERABENCH_TEST_DATA"):
        pytest.skip("OPERABENCH_TEST_DATA does not name the folder of real footage and face models")
    return Path(os.environ["OPERABENCH_TEST_DATA"]).resolve()
