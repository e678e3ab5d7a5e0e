"""Switches off the telemetry of the libraries that we use. Importing `operadata` applies it."""

import os
import sys

NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "RAY_USAGE_STATS_ENABLED": "0",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
}


def disable_telemetry() -> None:
    """Applies to this process and to those that it starts."""
    os.environ.update(NO_TELEMETRY)
    # ONNX Runtime reads its variable only when it starts. After that, its API can still stop the events about models.
    if onnxruntime := sys.modules.get("onnxruntime"):
        onnxruntime.disable_telemetry_events()
