"""The parts of an external generator on this machine."""

from dataclasses import dataclass
from pathlib import Path

WEIGHT_SUFFIXES = (".safetensors", ".pth", ".tar")


@dataclass(frozen=True)
class Installation:
    """All paths are absolute."""

    checkout: Path
    python: Path
    script: Path
    checkpoint: Path
    flags: tuple[str, ...]

    @property
    def weights(self) -> list[Path]:
        if not self.checkpoint.is_dir():
            return [self.checkpoint]
        files = self.checkpoint.glob("[!.]*")
        return sorted(file for file in files if file.suffix in WEIGHT_SUFFIXES and file.is_file())
