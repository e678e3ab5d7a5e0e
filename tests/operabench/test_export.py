"""Exporting models to ONNX."""

import json

import numpy as np
import onnx
import pytest

from detectors.deploy.export import export, run_graph
from detectors.deploy.saving import load_model
from detectors.engine.onnx_runtime import open_session
from detectors.engine.scoring import score_crops
from operabench.commands.export import export as export_command
from operadata.common.errors import InputError
from tests.detectors.training import CPU, trained, without


@pytest.mark.parametrize("name", ["visual", "han", "sdda", "features"])
def test_the_onnx_graph_scores_real_crops_as_pytorch_does(studied, data, name):
    if name == "features":
        detector = trained(data, "han-multimodal", fusion="feature")[0]
    else:
        detector = load_model(studied.model(f"main-{name}") / "seed-0-fold-0", CPU)
    crops = data.test.at_most(9)
    crops = without(without(crops, "audio", where=crops.rows.index < 4), "motion", where=crops.rows.index < 2)
    (batch,) = crops.batches(detector.needs, len(crops))
    found, expected = run_graph(open_session(export(detector)[0]), detector, batch), score_crops(detector, crops)
    np.testing.assert_allclose(np.column_stack([found[part] for part in expected]), expected, rtol=1e-3, atol=1e-4)


def test_export_checks_int8_and_never_overwrites_other_files(studied, tmp_path):
    model = studied.model("main-visual")
    export_command(model, tmp_path / "out", int8=True)
    facts = json.loads((tmp_path / "out/export.json").read_text())["seed-0-fold-0"]
    card = json.loads((model / "seed-0-fold-0/model.json").read_text())
    assert 0.9 < facts["auc"] == pytest.approx(card["val_auc"], abs=0.01) == facts["int8_auc"]
    assert facts["int8_megabytes"] < 0.7 * facts["megabytes"]
    own, original = (rules["score"]["threshold"] for rules in (facts["int8_rules"], card["rules"]))
    assert own != original and own == pytest.approx(original, abs=0.05)
    assert len(list(tmp_path.glob("out/*/*.onnx"))) == 2 and not list(model.rglob("*.onnx"))
    with pytest.raises(InputError, match="holds other files"):
        export_command(model, tmp_path, int8=False)
    export_command(model, tmp_path / "out", int8=False)
    (mine := tmp_path / "out/seed-0-fold-0/notes.txt").write_text("mine")
    for taken in (tmp_path / "out", mine):
        with pytest.raises(InputError, match=r"notes\.txt"):
            export_command(model, taken, int8=False)
    assert mine.read_text() == "mine"
    with pytest.raises(InputError, match="holds the model"):
        export_command(tmp_path / "out/seed-0-fold-0", tmp_path / "out", int8=False)


def test_an_int8_copy_that_loses_auc_is_refused(studied, tmp_path, monkeypatch):
    def flipped(graph):
        model = onnx.load_from_string(graph)
        head = next(tensor for tensor in model.graph.initializer if tensor.name == "detector.head.1.weight")
        head.CopyFrom(onnx.numpy_helper.from_array(-onnx.numpy_helper.to_array(head), head.name))
        return model.SerializeToString()

    monkeypatch.setattr("detectors.deploy.export.quantised", flipped)
    with pytest.raises(InputError, match=r"more than 0\.01 AUC"):
        export_command(studied.model("main-visual"), tmp_path / "out", int8=True)
    assert not list(tmp_path.iterdir())
