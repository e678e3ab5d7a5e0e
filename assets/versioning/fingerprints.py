"""Fingerprints of code: the modules that an entry point imports, and the libraries that shape their output."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from operadata.common.files import digest, sha256

SOURCE = Path(__file__).resolve().parents[2]
PACKAGES = ("assets", "reports", "detectors", "sample_footage", "operadata")
# The study's models import every layer to check names. Following them would tie each stage to all the code.
LEAVES = {"assets.study.parameters"}
LIBRARIES = {
    "anomalib": "anomalib",
    "av": "av",
    "cv2": "opencv-python-headless",
    "great_expectations": "great-expectations",
    "insightface": "insightface",
    "matplotlib": "matplotlib",
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "open_clip": "open-clip-torch",
    "pandas": "pandas",
    "PIL": "pillow",
    "pyarrow": "pyarrow",
    "scipy": "scipy",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "timm": "timm",
    "torch": "torch",
    "torchaudio": "torchaudio",
}
RESOURCES = (".j2", ".css", ".js", ".csv")
IMPORT = re.compile(r"^\s*(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    files: tuple[Path, ...]
    libraries: dict[str, str]

    def source_hash(self) -> str:
        return digest([(file.name, sha256(file)) for file in self.files])[:16]

    def fingerprint(self) -> str:
        return digest(self.source_hash(), self.libraries)[:16]


def code_of(*modules: str) -> Code:
    files: set[Path] = set()
    seen: set[str] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module in seen:
            continue
        seen.add(module)
        if file := _our_file(module):
            templates, imports = _contents(file, file.stat().st_mtime_ns)
            files |= {file, *templates}
            waiting += [module.rpartition(".")[0], *(() if module in LEAVES else imports)]
        elif module in modules:
            files |= set(_plugin_files(module))
    tops = {module.partition(".")[0] for module in seen}
    return Code(
        tuple(sorted(files, key=str)),
        {LIBRARIES[top]: _version(LIBRARIES[top]) for top in sorted(tops & set(LIBRARIES))},
    )


def _our_file(module: str) -> Path | None:
    return next((file for file in _places(module) if file.is_file()), None)


@cache
def _places(module: str) -> tuple[Path, ...]:
    path = SOURCE.joinpath(*module.split("."))
    return (path.with_suffix(".py"), path / "__init__.py") if module.partition(".")[0] in PACKAGES else ()


@cache
def _contents(file: Path, _modified: int) -> tuple[list[Path], list[str]]:
    """The resources named after the module, and all that it imports. A pattern is ten times quicker than parsing."""
    imports = []
    for plain, package, names in IMPORT.findall(file.read_text(encoding="utf-8")):
        imports += [plain or package, *(f"{package}.{name}" for name in re.findall(r"\b[a-z]\w*", names))]
    return [other for other in file.parent.glob(f"{file.stem}.*") if other.suffix in RESOURCES], imports


def _plugin_files(module: str) -> Iterable[Path]:
    """A detector from another package counts with that whole package."""
    spec = find_spec(module.partition(".")[0])
    if spec is None or spec.origin is None:
        return []
    return Path(spec.origin).parent.rglob("*.py") if spec.submodule_search_locations else [Path(spec.origin)]


@cache
def _version(distribution: str) -> str:
    """Without a build tag, so that a CPU and a CUDA machine agree on what is stale."""
    return version(distribution).partition("+")[0]
