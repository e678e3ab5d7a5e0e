"""Reading what the report is made from."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from assets.study.parameters import Study
from assets.study.runs import Run
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import code_of
from detectors.engine.score_table import NOTES_KEY
from operadata.common.files import sha256
from operadata.common.tables import batches, read_table, shards
from reports.metrics.measuring import COLUMNS, TEXTS, clip_scores, measure
from reports.page.provenance import scores_script, worst_errors
from reports.scores.results import IMPORTED, DatasetFacts, RunFacts
from reports.tables.published import is_whole

STATED = ["supervision", "pretraining", "trained_on"]


def trained_run(workspace: Workspace, study: Study, run: Run) -> tuple[RunFacts, str]:
    """Its facts, and its script of clip scores."""
    recipe = study.recipes[run.recipe]
    if not run.training:
        absent = f"no `{'` or `'.join(recipe.roles)}` dataset of its protocol has been added"
        return RunFacts(run.protocol, run.recipe, recipe.detector, settings=recipe, not_run=[absent]), ""
    codes = {kind: code_of(f"assets.stages.{kind}", *recipe.modules) for kind in ("train", "score")}
    versions = [(f"code that {kind}s", code.fingerprint()) for kind, code in codes.items()]
    versions.append(("libraries", ", ".join(" ".join(pair) for pair in codes["train"].libraries.items())))
    more = {"settings": recipe, "costs": json.loads(workspace.costs(run.name).read_bytes())}
    facts = [("models", workspace.relative(workspace.model(run.name))), *versions]
    return _scored(workspace, study, run.protocol, run.recipe, recipe.detector, facts, more)


def imported_run(workspace: Workspace, study: Study, name: str) -> tuple[RunFacts, str]:
    facts = [("imported from", workspace.relative(workspace.imported(name)))]
    return _scored(workspace, study, study.imports[name].protocol, name, IMPORTED, facts, {})


def _scored(
    workspace: Workspace,
    study: Study,
    protocol: str,
    recipe: str,
    detector: str,
    facts: list[tuple[str, str]],
    more: dict[str, Any],
) -> tuple[RunFacts, str]:
    run = f"{protocol}-{recipe}"
    (path,) = shards(workspace.scores(run))
    said = json.loads(pq.read_metadata(path).metadata[NOTES_KEY])
    stated: dict[str, Any] = next((rows.slice(0, 1).to_pylist()[0] for rows in batches(path, STATED) if len(rows)), {})
    scores = pq.read_table(path, columns=COLUMNS, filters=[("split", "==", "test")], read_dictionary=TEXTS).to_pandas(
        split_blocks=True, self_destruct=True
    )
    clips = clip_scores(scores)
    provenance = {
        "score_file": f"scores/{path.name}",
        "facts": [
            ("its SHA-256", sha256(path)),
            ("detector", detector),
            *((k.replace("_", " "), v) for k, v in stated.items()),
            *facts,
        ],
        "recipe": (study.recipes.get(recipe) or study.imports[recipe]).model_dump(),
        "protocol": study.protocols[protocol].model_dump(),
        "models": said.get("models", []),
    }
    more |= {"measured": measure(scores, clips), "errors": worst_errors(clips), "provenance": provenance}
    more |= {"embeddings": read_table(workspace.embeddings(run))}
    return RunFacts(protocol, recipe, detector, **stated, **said, **more), scores_script(run, clips)


def dataset_facts(workspace: Workspace, study: Study, name: str, clips: pd.DataFrame) -> DatasetFacts:
    folder, settings = workspace.data(name), study.datasets[name]
    counts = {
        "identities": read_table(folder / "groups.parquet", ["group"])["group"].nunique(),
        "real": int((clips["label"] == 0).sum()),
        "fake": int(clips["label"].sum()),
        "methods": clips["method"].nunique(),
        "crops": int(clips["n_crops"].sum()),
        "rejects": int(read_table(folder / "rejects.parquet", ["frame_index"])["frame_index"].isna().sum()),
    }
    face = partial(_face, workspace, name) if settings.faces_shown else None
    card = (folder / "README.md").read_text(encoding="utf-8")
    return DatasetFacts(bool(settings.render), counts, read_table(folder / "shortcuts.parquet"), card, face)


def _face(workspace: Workspace, dataset: str, clip_id: str) -> bytes:
    images = read_table(workspace.data(dataset) / "frames", ["image"], [("clip_id", "==", clip_id)])["image"]
    return images.iloc[len(images) // 2]


def as_published(study: Study, reals: dict[str, int]) -> Iterator[tuple[tuple[str, str, str], str]]:
    """The entries of `Results.as_published`, from each present dataset's count of real clips."""
    layouts = {name: study.datasets[name].layout or "" for name in reals}
    whole = [name for name in reals if is_whole(layouts[name], reals[name]) and not study.datasets[name].built]
    for key, protocol in study.protocols.items():
        roles, split = {n: role for n, role in protocol.roles(study.datasets).items() if n in reals}, protocol.split

        def having(role: str, roles: dict[str, Any] = roles) -> Sequence[str]:
            return [name for name in roles if roles[name] == role]

        trains_on_ff = [layouts[name] if name in whole else "" for name in having("pretrain")] == ["faceforensics"]
        han = trains_on_ff and split.kind == "official"
        sdda = (split.kind, split.folds, split.val, protocol.frames.every, protocol.balanced) == (
            "strict",
            5,
            1,
            10,
            True,
        )
        for name in (name for name in roles if name in whole and protocol.methods is None):
            if han and roles[name] != "target":
                yield ("han", key, name), layouts[name]
            if sdda and having("target") == [name] and not having("pretrain"):
                yield ("sdda", key, name), layouts[name]
