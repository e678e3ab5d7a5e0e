"""The paths of face models and generators belong to one machine, and only their content makes a stage stale."""

import shutil
import sys

import pytest

from assets.graph.graph import Graph
from assets.study.params_file import edit_params, lookup
from assets.study.workspace import CODE, PARAMS, PIPELINE, Workspace
from assets.versioning.dvc_files import recorded_code
from assets.versioning.preflight import check_stages
from assets.versioning.sync import sync
from operabench.commands.add import add
from operabench.commands.init import init
from operabench.commands.locate import locate
from operadata.common.errors import InputError
from tests.operadata.layouts.trees import put

pytestmark = pytest.mark.integration


def what_dvc_compares(workspace):
    graph, _ = sync(workspace)
    values = [lookup(graph.params, key) for stage in graph.stages.values() for key in stage.params]
    return values, (workspace.root / PIPELINE).read_text(), (workspace.root / CODE).read_text()


def test_only_the_content_of_face_models_and_generators_counts(tmp_path, monkeypatch, capsys):
    tools = put(tmp_path / "tools", ["pack/det.onnx", "lips/inference.py", "lips/checkpoints/wav2lip_gan.pth"])
    init(tmp_path / "study", "quick", str(tools / "pack"))
    monkeypatch.chdir(tmp_path / "study")
    workspace = Workspace.find()
    add("clips", put(tmp_path / "set", ["mei/a.mp4"]), None, None, ["wav2lip"], False, [])
    with pytest.raises(InputError, match="operabench locate wav2lip FOLDER"):
        check_stages(Graph.of(workspace), ["forge-clips"])
    locate("wav2lip", tools / "lips", sys.executable, None)
    before, hashes = what_dvc_compares(workspace), recorded_code(workspace)
    assert hashes["face-models"] and hashes["wav2lip"]
    assert str(tmp_path) not in (workspace.root / PARAMS).read_text()

    moved = tools.rename(tmp_path / "moved")
    locate("face-models", moved / "pack", None, None)
    locate("wav2lip", moved / "lips", None, None)
    check_stages(Graph.of(workspace), ["forge-clips"])
    assert what_dvc_compares(workspace) == before

    (moved / "pack/det.onnx").write_text("other weights")
    locate("face-models", moved / "pack", None, None)
    assert "now stale" in capsys.readouterr().out and recorded_code(workspace)["face-models"] != hashes["face-models"]

    # Paths in params.yaml apply where a machine has recorded none, and they count no more than recorded ones.
    (workspace.local / "tools.json").unlink()
    compared = []
    for name in ("one", "two"):
        pack, lips = (str(shutil.copytree(moved / part, tmp_path / f"{part}-{name}")) for part in ("pack", "lips"))
        paths = {"faces": {"models": pack}, "generators": {"wav2lip": {"checkout": lips, "python": sys.executable}}}
        edit_params(workspace.root / PARAMS, lambda params, paths=paths: params.update(paths))
        check_stages(Graph.of(workspace), ["forge-clips"])
        compared.append(what_dvc_compares(workspace))
    assert compared[0] == compared[1]
