"""Running an external generator in a scratch folder and its own environment. It ends when our process does."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from operadata.common.errors import TransientError
from operadata.forgers.installation import Installation

LAUNCHER = Path(__file__).with_name("launcher.py")
LOG = "output.log"
TAIL_BYTES, TAIL_LINES, TAIL_CHARACTERS = 20_000, 3, 400
OUR_VARIABLES = re.compile(r"PYTHON.*|VIRTUAL_ENV.*|__PYVENV_LAUNCHER__|\w+_NUM_THREADS|KMP_.*|QT_QPA_.*")
WATCHDOG = "import os, signal, sys; sys.stdin.read(); os.killpg(0, signal.SIGKILL)"
PROGRESS = re.compile(r"it/s|s/it|speed=")


@dataclass(frozen=True)
class Program:
    installation: Installation
    scratch: Path
    timeout_s: float

    def run_script(self, arguments: Sequence[str]) -> None:
        """Runs Wav2Lip's or SadTalker's script through our launcher."""
        self.run([*map(str, [self.installation.program, LAUNCHER, *self.installation.code]), *arguments])

    def run(self, command: Sequence[str]) -> None:
        found = self.installation
        with _process_group() as group, (self.scratch / LOG).open("wb") as log:
            try:
                status = subprocess.call(
                    [*command, *found.generator.flags],
                    cwd=self.scratch,
                    env=_environment(found.python),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=group,
                    timeout=self.timeout_s,
                )
            except subprocess.TimeoutExpired:
                raise self.failure(f"it timed out after {self.timeout_s} s; see forging.timeout_s") from None
            except OSError as error:
                raise self.failure(f"it cannot be started ({error.strerror})") from error
        if status:
            raise self.failure(f"exit status {status}")

    def failure(self, what: str) -> TransientError:
        """Returns the error, with the generator's last lines. We cannot tell whether the clip was its cause."""
        tail = self._tail()
        return TransientError(f"the generator failed: {what}" + (f"; it said: {tail}" if tail else ""))

    def output(self) -> str:
        """Returns the end of what the generator printed in its last run."""
        with (self.scratch / LOG).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            return log.read().decode(errors="replace")

    def _tail(self) -> str:
        """Returns the last lines that the generator printed, without progress bars."""
        lines = self.output().splitlines()
        lines = ["".join(filter(str.isprintable, line)).strip() for line in lines if not PROGRESS.search(line)]
        return " | ".join([line for line in lines if line][-TAIL_LINES:])[-TAIL_CHARACTERS:]


@contextmanager
def _process_group() -> Iterator[int]:
    """Yields a new process group. Its leader kills the group when our pipe closes, even if we are killed."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCHDOG], stdin=subprocess.PIPE, process_group=0
    ) as leader:
        yield leader.pid


def _environment(python: Path) -> dict[str, str]:
    """Returns the user's variables, as if the generator's environment were active instead of ours."""
    variables = {name: value for name, value in os.environ.items() if not OUR_VARIABLES.fullmatch(name)}
    for name in ("PATH", "LD_LIBRARY_PATH"):  # Importing OpenCV adds to the second.
        if name in variables and sys.prefix != sys.base_prefix:
            folders = variables[name].split(os.pathsep)
            variables[name] = os.pathsep.join(f for f in folders if f and not Path(f).is_relative_to(sys.prefix))
    # Conda keeps its ffmpeg beside its Python. Without buffering, the log's lines stay in order.
    return variables | {
        "PATH": f"{python.parent}{os.pathsep}{variables.get('PATH', os.defpath)}",
        "PYTHONUNBUFFERED": "1",
    }
