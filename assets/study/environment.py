"""The environment in which our tools neither report home nor look for updates."""

import os
import sys
from pathlib import Path

NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "RAY_USAGE_STATS_ENABLED": "0",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def tool_environment() -> dict[str, str]:
    """For DVC and Dagster as child processes. In it, `python` is this interpreter, activated or not."""
    return os.environ | NO_TELEMETRY | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
