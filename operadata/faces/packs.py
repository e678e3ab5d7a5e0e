"""Locates, hashes and downloads packs of insightface models."""

from pathlib import Path

from operadata.common.errors import InputError
from operadata.common.files import digest, sha256

PACKS = Path("~/.insightface/models")
MODEL_THRESHOLDS = {"buffalo_l": 0.35, "buffalo_m": 0.35}
"""The cosine at which two faces are one person, for the packs that publish one. These two share a recognition model,
and the value is the middle of insightface's own 0.28 to 0.4."""


def pack_folder(models: str, base: Path) -> Path:
    """Returns the folder for `models`, which is a pack's name or a path relative to `base`. It may not exist yet."""
    folder = base / Path(models).expanduser()
    return folder if folder.is_dir() or Path(models).name != models else (PACKS / models).expanduser()


def pack_hash(folder: Path) -> str:
    return digest([sha256(file) for file in sorted(folder.glob("*.onnx"))])[:16]


def fetch_pack(models: str, base: Path) -> Path:
    """Returns the pack's folder, and first downloads the pack if `models` names one that is not installed."""
    folder = pack_folder(models, base)
    if not folder.exists() and folder.parent == PACKS.expanduser():
        from insightface.utils import ensure_available

        try:
            ensure_available("models", models, root=str(PACKS.parent))
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"insightface could not download the face models {models!r} ({type(error).__name__}). Name a folder of "
                "ONNX models with --face-models or `operabench locate face-models FOLDER`, "
                "or set `faces.detector: cascade`."
            ) from error
    if not any(folder.glob("*.onnx")):
        raise InputError(
            f"{folder}: no ONNX face models there. "
            "Name their folder with --face-models or `operabench locate face-models FOLDER`."
        )
    return folder
