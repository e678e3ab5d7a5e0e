"""What counts as a change of code, and the record of which code made a result.

Expensive stages count by a declared version, so that editing a comment or upgrading a library reruns nothing.
Golden-output tests fail if their behaviour changes while the version stays.
"""

import ast
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from detectors.recipe import Recipe
from detectors.recipes.from_file import FromFile
from operadata.common.errors import InputError
from operadata.common.files import digest, sha256

SOURCE = Path(__file__).resolve().parents[2]

VERSIONS = {"render": 2, "forge": 4, "extract": 3, "group": 2, "split": 2, "validate": 2, "train": 3, "score": 2}
"""Raise a number when that kind of stage gives other output for the same input. Detectors have `Recipe.version`."""

HASHED_SOURCES = {
    "audit": (
        "assets/stages/audit.py",
        "operadata/validation/shortcuts.py",
        "operadata/validation/face_tone.py",
        "operadata/publishing/card.*",
    ),
    "imported": ("assets/stages/import*.py", "reports/scores/*", "detectors/engine/thresholds.py"),
    "report": ("assets/stages/report*.py", "reports/**/*"),
}
"""These stages are quick and no model depends on them, so any edit to their files reruns them."""

LIBRARIES = ("numpy", "opencv-python-headless", "scikit-learn", "timm", "torch")


def stage_version(kind: str) -> int | str:
    return VERSIONS[kind] if kind in VERSIONS else _source_hash(HASHED_SOURCES[kind])


def detector_version(recipe: Recipe) -> int | str | None:
    """Returns the detector's version, or None if it is missing. A user's own also counts by its syntax tree."""
    if recipe.missing:
        return None
    files = plugin_files(recipe)
    return digest(recipe.version, [_syntax_tree(file) for file in files])[:16] if files else recipe.version


def plugin_files(recipe: Recipe) -> list[Path]:
    """Returns the Python files that define a detector, unless it is built in or missing."""
    if recipe.missing:
        return []
    if isinstance(recipe, FromFile):
        return _with_local_imports(recipe.file)
    files: list[Path] = []
    for package in sorted({module.partition(".")[0] for module in recipe.modules} - {"detectors"}):
        if (spec := find_spec(package)) and spec.origin:
            origin = Path(spec.origin)
            files += sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return files


def _with_local_imports(file: Path) -> list[Path]:
    """Returns the file, and the modules and packages in its folder that it imports, directly or through others."""
    files = [file]
    for current in files:
        for node in ast.walk(_parsed(current)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module and not node.level else []
            for local in (file.parent / name.partition(".")[0] for name in names):
                found = [local.with_suffix(".py"), *sorted(local.rglob("*.py"))]
                files += [path for path in found if path.is_file() and path not in files]
    return files


@cache
def provenance() -> dict[str, str]:
    """Returns the versions of the code and libraries that train and score here. They make nothing stale."""
    ours = f"{version('operabench')} (source {_source_hash(['detectors/**/*.py'])})"
    return {"operabench": ours} | {name: version(name).partition("+")[0] for name in LIBRARIES}


def _source_hash(patterns: Iterable[str]) -> str:
    files = {file for pattern in patterns for file in SOURCE.glob(pattern) if file.is_file() and file.suffix != ".pyc"}
    return digest([sha256(file) for file in sorted(files) if not file.name.startswith(".")])[:16]


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from error


def _syntax_tree(file: Path) -> str:
    """Returns the file's code without its comments, docstrings or formatting."""
    tree = _parsed(file)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    return ast.unparse(tree)
