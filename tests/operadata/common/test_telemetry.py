"""Every way into OperaBench switches telemetry off before the libraries start."""

import os
import subprocess
import sys

import pytest

from operadata.common.telemetry import NO_TELEMETRY


# The Python API, and the module that a Ray worker loads to run a task.
@pytest.mark.parametrize("module", ["operabench", "operadata.common.cluster"])
def test_importing_switches_telemetry_off(module):
    environment = {name: value for name, value in os.environ.items() if name not in NO_TELEMETRY}
    command = [sys.executable, "-c", f"import {module}, os; os.system('env')"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert {"ORT_DISABLE_TELEMETRY=1", *map("=".join, NO_TELEMETRY.items())} <= set(lines)
