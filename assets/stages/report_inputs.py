"""Reads the scores, costs and dataset facts that the report is made from."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from assets.study.parameters import Protocol, Study
from assets.study.runs import Run
from assets.study.workspace import Workspace
from detectors.engine.score_table import NOTES_KEY
from operadata.common.files import sha256
from operadata.common.tables import batches, read_table, shards
from reports.metrics.measuring import CLEAN, COLUMNS, TEXTS, Measured, clip_scores, measure
from reports.page.provenance import scores_script, worst_errors
from reports.scores.results import IMPORTED, SDDA_TERMS, DatasetFacts, RunFacts
from reports.tables.published import is_complete

TRAINING = ["supervision", "pretraining", "trained_on"]


def trained_run(workspace: Workspace, study: Study, run: Run) -> tuple[RunFacts, str]:
    """Returns the run's facts, and the script with its clips' scores that the page loads."""
    recipe = study.recipes[run.recipe]
    if not run.training:
        why = f"no `{'` or `'.join(recipe.roles)}` dataset of its protocol has been added"
        return RunFacts(run.protocol, run.recipe, recipe.detector, settings=recipe, not_run=[why]), ""
    costs = json.loads(workspace.costs(run.name).read_bytes())
    files = {"model card": workspace.model(run.name) / "README.md"}
    facts = {"detector": recipe.detector, "settings": recipe, "costs": costs}
    return _scored_run(workspace, study, run.protocol, run.recipe, facts, files)


def imported_run(workspace: Workspace, study: Study, name: str) -> tuple[RunFacts, str]:
    """Returns the same as `trained_run`, for imported scores."""
    settings = study.imports[name]
    facts = {"detector": IMPORTED, "shown_as": settings.shown_as}
    return _scored_run(workspace, study, settings.protocol, name, facts, {"imported file": workspace.imported(name)})


def _scored_run(
    workspace: Workspace,
    study: Study,
    protocol: str,
    recipe: str,
    facts: Mapping[str, Any],
    files: Mapping[str, Path],
) -> tuple[RunFacts, str]:
    """Measures a run's score file. `facts` are fields of `RunFacts`; the page links to `files`."""
    run = f"{protocol}-{recipe}"
    (path,) = shards(workspace.scores(run))
    notes = json.loads(pq.read_metadata(path).metadata[NOTES_KEY])
    first_rows = (rows.slice(0, 1).to_pylist()[0] for rows in batches(path, TRAINING) if len(rows))
    training: dict[str, Any] = next(first_rows, {})
    validation = clip_scores(_read_split(path, "val"))
    scores = _read_split(path, "test")
    clips = clip_scores(scores)
    described = [("detector", facts["detector"]), *((key.replace("_", " "), text) for key, text in training.items())]
    provenance = {
        "files": {name: workspace.relative(file) for name, file in {**files, "score file": path}.items()},
        "facts": [*described, ("score file's SHA-256", sha256(path))],
        "parameters": {
            "recipe": (study.recipes.get(recipe) or study.imports[recipe]).model_dump(),
            "protocol": study.protocols[protocol].model_dump(),
        },
    }
    computed: dict[str, Any] = {"measured": measure(scores, clips), "errors": worst_errors(clips)}
    if facts["detector"] == "sdda":
        computed["terms"] = dict(_measured_terms(path))
    computed |= {"embeddings": read_table(workspace.embeddings(run)), "provenance": provenance}
    return RunFacts(protocol, recipe, **facts, **training, **notes, **computed), scores_script(run, clips, validation)


def _read_split(path: Path, split: str) -> pd.DataFrame:
    return _to_pandas(pq.read_table(path, columns=COLUMNS, filters=[("split", "==", split)], read_dictionary=TEXTS))


def _measured_terms(path: Path) -> Iterator[tuple[str, Measured]]:
    """Yields the items of `RunFacts.terms`."""
    wanted = [("split", "==", "test"), ("condition", "==", CLEAN)]
    rows = pq.read_table(path, columns=[*COLUMNS, "parts"], filters=wanted, read_dictionary=TEXTS)
    terms = {name: pc.map_lookup(rows["parts"], name, "first").to_numpy() for name in SDDA_TERMS}
    scores = _to_pandas(rows.drop_columns("parts"))
    for name, values in terms.items():
        scores["score"] = values
        yield name, measure(scores, clip_scores(scores))


def _to_pandas(rows: pa.Table) -> pd.DataFrame:
    return rows.to_pandas(split_blocks=True, self_destruct=True, types_mapper={pa.bool_(): pd.BooleanDtype()}.get)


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
    face = partial(_middle_crop, workspace, name) if settings.faces_shown else None
    probes, card = read_table(folder / "shortcuts.parquet"), (folder / "README.md").read_text(encoding="utf-8")
    return DatasetFacts(bool(settings.render), counts, probes, card, face, settings.layout or "")


def _middle_crop(workspace: Workspace, dataset: str, clip_id: str) -> bytes:
    images = read_table(workspace.data(dataset) / "frames", ["image"], [("clip_id", "==", clip_id)])["image"]
    return images.iloc[len(images) // 2]


def as_published(study: Study, reals: dict[str, int]) -> Iterator[tuple[tuple[str, str, str], str]]:
    """Yields the items of `Results.as_published`. `reals` counts the real clips of each dataset that is present."""
    public = {
        name: dataset.layout or ""
        for name, dataset in study.datasets.items()
        if name in reals and is_complete(dataset.layout, reals[name]) and not dataset.built
    }
    for key, protocol in study.protocols.items():
        if protocol.methods is not None:
            continue
        roles = {name: role for name, role in protocol.roles(study.datasets).items() if name in reals}
        pretrain, target = ([name for name in roles if roles[name] == role] for role in ("pretrain", "target"))
        if [public.get(name) for name in pretrain] == ["faceforensics"] and protocol.split.kind == "official":
            yield from ((("han", key, name), public[name]) for name in roles if name in public and name not in target)
        if _is_sdda_protocol(protocol) and not pretrain and len(target) == 1 and target[0] in public:
            yield ("sdda", key, target[0]), public[target[0]]


def _is_sdda_protocol(protocol: Protocol) -> bool:
    """Returns whether the protocol splits people 6:2:2, takes every tenth frame and balances the classes."""
    split = protocol.split
    return (split.kind, split.folds, split.val, protocol.frames.every) == ("strict", 5, 1, 10) and protocol.balanced
