"""Pretrained weights count by their content."""

import hashlib
import subprocess
import sys

import pytest

from detectors.recipe import recipe_types
from detectors.weights import fetch_weights, weights_hash
from operadata.common.errors import InputError


def recipe(name, **values):
    return recipe_types()[name].model_validate({"detector": name} | values)


def publish(hub, repository, revision, data, name="model.safetensors"):
    """Writes a file as the hub's client caches it, and makes its revision the current one."""
    folder = hub / f"models--timm--{repository}"
    for part in ("refs", f"snapshots/{revision}"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "refs" / "main").write_text(revision)
    (folder / "snapshots" / revision / name).write_bytes(data)
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


def test_a_backbones_hash_follows_the_hub_cache(tmp_path, hub):
    han = recipe("han-visual")
    assert weights_hash(han, tmp_path, tmp_path / "cache") is None
    for revision, data in (("a" * 40, b"first"), ("a" * 40, b"overwritten"), ("b" * 40, b"a new upload")):
        expected = publish(hub, han.backbone, revision, data)
        assert weights_hash(han, tmp_path, tmp_path / "cache") == expected
    assert weights_hash(recipe("han-visual", pretrained=False), tmp_path, tmp_path / "cache") is None


def test_a_local_file_is_hashed_from_the_workspace_root(tmp_path):
    repdfd = recipe("repdfd", clip_weights="clip.safetensors")
    assert weights_hash(repdfd, tmp_path, tmp_path / "cache") is None
    for data in (b"first", b"second"):
        (tmp_path / "clip.safetensors").write_bytes(data)
        assert fetch_weights(repdfd, tmp_path, tmp_path / "cache") == hashlib.sha256(data).hexdigest()


@pytest.mark.integration
@pytest.mark.parametrize(
    ("wanted", "repository", "name"),
    [
        (recipe("han-visual", backbone="resnet18"), "resnet18.a1_in1k", "model.safetensors"),
        (recipe("repdfd"), "vit_large_patch14_clip_224.openai", "open_clip_model.safetensors"),
    ],
)
def test_weights_in_a_repository_of_another_name_are_followed_once_fetched(tmp_path, hub, wanted, repository, name):
    with pytest.raises(InputError, match="could not be downloaded"):
        fetch_weights(wanted, tmp_path, tmp_path / "cache")
    first = publish(hub, repository, "a" * 40, b"first", name)
    assert fetch_weights(wanted, tmp_path, tmp_path / "cache") == first
    second = publish(hub, repository, "b" * 40, b"second", name)
    assert weights_hash(wanted, tmp_path, tmp_path / "cache") == second


@pytest.mark.integration
def test_hashing_imports_no_torch():
    code = (
        "import sys, detectors.weights as w, detectors.recipe as r; r.recipe_types(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
