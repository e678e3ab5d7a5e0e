"""A classifier from elsewhere gives the scores that its own library gives, and its file runs no code."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import pytest
import timm
import torch
from pydantic import ValidationError
from torch import nn

from detectors.base import build
from detectors.data.batch import Batch
from detectors.deploy.saving import load_model, save_model
from detectors.engine.attacks import attack
from detectors.engine.onnx_runtime import to_onnx
from detectors.recipes.parsing import parse_recipe
from operadata.common.errors import InputError

pytestmark = pytest.mark.integration
CPU = torch.device("cpu")
HALVES = {"mean": 0.5, "std": 0.5, "fake_class": 1}


def opened(root, model, **values):
    detector = build(parse_recipe({"detector": "pretrained", "model": model} | values, root), CPU)
    detector.read_model()
    return detector


def crops(size):
    images = torch.rand(5, 3, size, size, generator=torch.Generator().manual_seed(0))
    return Batch(images.contiguous(memory_format=torch.channels_last), images, torch.ones(5))


def assert_scores(detector, batch, expected, folder):
    """Checks the scores of a saved copy too, which must not need the original file."""
    save_model(folder / "saved", detector, {})
    assert expected.std() > 1e-4
    for model in (detector, load_model(folder / "saved", CPU)):
        assert model.recipe.size == batch.images.shape[-1]
        torch.testing.assert_close(model.score(batch)["score"].float(), expected, atol=1e-5, rtol=0)


def small_network(classes=2):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(4, classes)
    return nn.Sequential(*layers).eval()


def timm_network(name):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=2).eval()
    nn.init.normal_(network.get_classifier().weight)
    return network


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "small.pt2"
    torch.export.save(torch.export.export(small_network(), (torch.rand(2, 3, 32, 32),)), path)
    return path


def rewritten(exported, path, changes):
    with zipfile.ZipFile(exported) as source, zipfile.ZipFile(path, "w") as out:
        for name in source.namelist():
            out.writestr(name, changes.get(name.partition("/")[2], bytes)(source.read(name)))


class MarksAFile:
    """Unpickling it creates a file in the test's folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_an_exported_transformer_takes_any_batch_and_can_be_attacked(tmp_path):
    network, batch = timm_network("test_vit"), crops(160)
    program = torch.export.export(network, (torch.rand(2, 3, 160, 160),), dynamic_shapes=({0: torch.export.Dim("b")},))
    torch.export.save(program, tmp_path / "vit.pt2")
    detector = opened(tmp_path, "vit.pt2", **HALVES)
    (tmp_path / "vit.pt2").unlink()
    expected = network(batch.images * 2 - 1).softmax(1)[:, 1]
    assert_scores(detector, batch, expected, tmp_path)
    assert (detector.score(attack(detector.score, batch, 2 / 255))["score"] < expected).all()


def test_an_exported_network_with_a_fixed_batch_size(exported, tmp_path):
    expected = small_network()(crops(32).images.flip(1) * 2 - 1).softmax(1)[:, 1]
    assert_scores(opened(tmp_path, str(exported), channels="bgr", **HALVES), crops(32), expected, tmp_path)


def test_an_exported_file_runs_none_of_the_code_that_pytorch_would(exported, tmp_path):
    marks = [tmp_path / "unpickled", tmp_path / "guard"]
    pickled = io.BytesIO()
    torch.save(MarksAFile(marks[0]), pickled)

    def with_guard(text):
        return json.dumps(json.loads(text) | {"guards_code": [f"open({str(marks[1])!r}, 'w')"]})

    changes = {"data/sample_inputs/model.pt": lambda _: pickled.getvalue(), "models/model.json": with_guard}
    rewritten(exported, tmp_path / "a.pt2", changes)
    opened(tmp_path, "a.pt2", **HALVES).score(crops(32))
    assert not any(mark.exists() for mark in marks)
    with pytest.raises(AssertionError):  # PyTorch notices the odd sample input only after unpickling it.
        torch.export.load(tmp_path / "a.pt2")
    assert marks[0].exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("data/weights/model_weights_config.json", '"use_pickle": false', '"use_pickle": true', "is pickled"),
        ("models/model.json", "torch.ops.aten.linear.default", "torch.load", "not a plain tensor operator"),
        ("models/model.json", "aten.linear.default", "aten.from_file.default", "not a plain tensor operator"),
        ("models/model.json", '"training", "arg": {"as_bool": false}', '"training", "arg": {"as_bool": true}', "eval"),
    ],
)
def test_an_exported_file_is_refused(exported, tmp_path, file, old, new, message):
    rewritten(exported, tmp_path / "a.pt2", {file: lambda text: text.decode().replace(old, new)})
    with pytest.raises(InputError, match=message):
        opened(tmp_path, "a.pt2", **HALVES)


def test_onnx_with_channels_last_and_one_probability_of_being_real(tmp_path):
    class Keras(nn.Sequential):
        def forward(self, images):
            return super().forward(images.permute(0, 3, 1, 2)).sigmoid()

    network = Keras(small_network(1))
    (tmp_path / "a.onnx").write_bytes(to_onnx(network, {"x": torch.rand(1, 48, 48, 3)}))
    detector = opened(tmp_path, "a.onnx", mean=0, std=1, output="probabilities", fake_class=0)
    assert_scores(detector, crops(48), 1 - network(crops(48).images.permute(0, 2, 3, 1))[:, 0], tmp_path)
    assert not detector.recipe.differentiable


def test_onnx_may_not_read_other_files(tmp_path):
    import onnx

    model = onnx.load_from_string(to_onnx(small_network(), {"x": torch.rand(1, 3, 32, 32)}))
    onnx.save(model, tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(InputError, match="its weights are in other files"):
        opened(tmp_path, "a.onnx", **HALVES)


def test_a_timm_folder_and_checkpoint(tmp_path):
    network, batch = timm_network("test_efficientnet"), crops(160)
    timm.models.save_for_hf(network, tmp_path / "folder", {"label_names": ["Deepfake", "not fake"]}, None, True)
    torch.save({"state_dict": network.state_dict()}, tmp_path / "a.pth")
    mean, std = (torch.tensor(network.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    expected = network((batch.images - mean) / std).softmax(1)[:, 0]
    for values in ({"model": "folder"}, {"model": "a.pth", "timm_model": "test_efficientnet", "fake_class": 0}):
        assert_scores(opened(tmp_path, **values), batch, expected, tmp_path)

    (tmp_path / "a.pth").write_bytes(pickle.dumps(MarksAFile(tmp_path / "mark"), 2))
    with pytest.raises(InputError, match="could run code"):
        opened(tmp_path, "a.pth", timm_model="test_efficientnet")
    assert not (tmp_path / "mark").exists()


def test_a_transformers_folder_whose_own_code_is_ignored(tmp_path):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    labels = {0: "real", 1: "fake swap", 2: "fake dub"}
    config = transformers.ViTConfig(image_size=32, patch_size=8, id2label=labels, initializer_range=0.5, **sizes)
    network, folder = transformers.ViTForImageClassification(config).eval(), tmp_path / "vit"
    network.save_pretrained(folder)
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32}, image_mean=[0.1, 0.2, 0.3])
    processor.save_pretrained(folder)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    settings = json.loads((folder / "config.json").read_text())
    settings["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForImageClassification": "own.Model"}
    (folder / "config.json").write_text(json.dumps(settings))

    expected = network(**processor(crops(32).images * 255, return_tensors="pt")).logits.softmax(1)[:, 1:].sum(1)
    assert_scores(opened(tmp_path, "vit"), crops(32), expected, tmp_path)
    (folder / "config.json").write_text(json.dumps(settings | {"model_type": "own"}))
    with pytest.raises(InputError, match="its own code is never run"):
        opened(tmp_path, "vit")
    assert not (tmp_path / "mark").exists()


def test_mistakes_in_the_recipe_get_a_message(exported, tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    for model, values, error, message in [
        ("a.onnx", {}, ValidationError, "Give `mean` and `std`"),
        ("a.pt", {}, ValidationError, "needs `timm_model`"),
        ("a.onnx", HALVES | {"epochs": 3}, ValidationError, "takes no `epochs`"),
        ("owner/name", {}, InputError, "does not exist.*hf-hub:OWNER/NAME"),
        ("text.onnx", HALVES, InputError, "text.onnx cannot be used"),
        (str(exported), {"mean": 0, "std": 1}, InputError, "`fake_class` must say which of its classes, 0 to 1"),
        (str(exported), HALVES | {"fake_class": 2}, InputError, "`fake_class` must say"),
    ]:
        with pytest.raises(error, match=message):
            opened(tmp_path, model, **values)
