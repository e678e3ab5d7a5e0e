"""The environment for DVC, Dagster and stages as child processes."""

import os
import sys
from pathlib import Path

from operadata.common.telemetry import NO_TELEMETRY


def tool_environment() -> dict[str, str]:
    """Returns an environment in which `python` is this interpreter, even if its venv is not activated."""
    return os.environ | NO_TELEMETRY | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
