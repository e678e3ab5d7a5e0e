"""Finding, downloading and hashing pretrained weights. Hashing needs neither torch nor the network."""

from pathlib import Path

from huggingface_hub import constants

from detectors.recipe import Recipe
from operadata.common.files import digest, write_text
from operadata.common.hashing import cached_hashes


def weights_hash(recipe: Recipe, root: Path, cache: Path) -> str | None:
    """Returns the SHA-256 of the recipe's pretrained weights, or None if it has none or they are not on this machine.

    A relative `weights_file` starts at `root`. The folder `cache` remembers hashes and the locations of downloads.
    """
    path = _location(recipe, root, cache)
    if path is None or not path.exists():
        return None
    return cached_hashes([str(path)], root, cache / f"{digest(str(path))}.json")[str(path)] or None


def fetch_weights(recipe: Recipe, root: Path, cache: Path) -> str | None:
    """Downloads the recipe's pretrained weights unless the current ones are here, and returns their `weights_hash`.

    Raises `NotRun` if the study can go on without them, and otherwise `InputError`.
    """
    if not recipe.weights_file and (path := recipe.download_weights()):
        write_text(_download_record(recipe, cache), str(path))
    return weights_hash(recipe, root, cache)


def _location(recipe: Recipe, root: Path, cache: Path) -> Path | None:
    if recipe.weights_file:
        return root / Path(recipe.weights_file).expanduser()
    if not recipe.weights:
        return None
    record = _download_record(recipe, cache)
    if record.exists():
        path = Path(record.read_text(encoding="utf-8"))
        return _current_revision(path.parents[2], path.name) if path.match("snapshots/*/*") else path
    # Nearly all of timm's weights are in a hub repository of their own name. For the rest, only timm knows the place.
    return _current_revision(
        Path(constants.HF_HUB_CACHE, f"models--{recipe.weights.replace('/', '--')}"), "model.safetensors"
    )


def _current_revision(repository: Path, name: str) -> Path | None:
    """Returns the named file of the revision that the hub's cache treats as `main`."""
    main = repository / "refs" / "main"
    return repository / "snapshots" / main.read_text(encoding="utf-8") / name if main.exists() else None


def _download_record(recipe: Recipe, cache: Path) -> Path:
    return cache / f"{digest(recipe.weights)}.txt"
