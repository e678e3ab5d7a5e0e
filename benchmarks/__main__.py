"""`python -m benchmarks [JOB...]`. OPERABENCH_TEST_DATA names the folder of real footage and face models."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

JOBS = (
    "study",
    "extraction",
    "cutting",
    "cutting_accuracy",
    "cutting_memory",
    "loading",
    "training",
    "scoring",
    "prediction",
    "long_clip",
    "commands",
    "tables",
    "splitting",
    "growth",
    "cluster",
    "operations",
    "schedule",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"There is no job {', '.join(unknown)}. The jobs are: {', '.join(JOBS)}.")
    if not os.environ.get("OPERABENCH_TEST_DATA"):
        sys.exit("Set OPERABENCH_TEST_DATA to the folder that holds data/talking-heads, data/grid and face-models.")
    os.environ.update(PYTHONPATH=str(Path(__file__).parent.parent))
    with tempfile.TemporaryDirectory() as folder:
        for job in sys.argv[1:] or JOBS:
            for line in importlib.import_module(f"benchmarks.{job}").measure(Path(folder)):
                print(f"{job}: {line}", flush=True)
