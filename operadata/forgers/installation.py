"""The parts of an external generator on this machine."""

from dataclasses import dataclass
from pathlib import Path

from operadata.settings import Generator

WEIGHT_SUFFIXES = (".safetensors", ".pth", ".tar", ".pt", ".bin", ".ckpt", ".onnx")


@dataclass(frozen=True)
class Installation:
    """All paths are absolute."""

    generator: Generator
    checkout: Path
    python: Path
    program: Path
    """Its Python, unless its command starts with another program."""
    code: tuple[Path, ...]
    """Its script, or every file in the checkout that its command names."""
    checkpoint: Path | None

    @property
    def weights(self) -> list[Path]:
        if self.checkpoint is None or not self.checkpoint.is_dir():
            return [self.checkpoint] if self.checkpoint else []
        files = self.checkpoint.glob("[!.]*")
        return sorted(file for file in files if file.suffix in WEIGHT_SUFFIXES and file.is_file())
