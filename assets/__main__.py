"""The command that DVC runs for each stage: `python -P -m assets STAGE SHAPE`.

Under Dagster, a process that has already imported the libraries waits at the other end of standard input. This command
then only tells it to start, and passes its exit status on to DVC.
"""

import os
import sys

from assets import HANDOFF

if __name__ == "__main__":
    if os.environ.get(HANDOFF):
        os.write(0, b"\n")
        sys.exit((os.read(0, 1) or b"\1")[0])

    from assets.versioning.stage_process import run_stage

    sys.exit(run_stage(*sys.argv[1:]))
