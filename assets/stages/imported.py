"""Joins imported scores to a protocol's splits, and stores them in the same form as a trained run's scores."""

import json

from assets.stages.import_inputs import scores_in
from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study
from assets.study.workspace import Workspace
from detectors.engine.score_table import EMBEDDINGS, NOTES_KEY, SCORES
from operadata.common.files import atomic_write
from operadata.common.progress import say
from operadata.common.tables import open_writer, to_arrow, write_table
from operadata.layouts.listing import examples
from reports.metrics.measuring import CLEAN
from reports.scores.imported import join_to_splits, unscored_clips
from reports.scores.results import IMPORTED


def run(workspace: Workspace, study: Study, name: str) -> None:
    settings = study.imports[name]
    run = f"{settings.protocol}-{name}"
    path = workspace.imported(name)
    scores = scores_in(path, workspace, settings.datasets)
    rows = join_to_splits(scores, read_splits(workspace, settings.protocol, settings.datasets), path)
    if unscored := unscored_clips(rows):
        say(f"{len(unscored)} test clips have no score: {examples(unscored)}")
    stated = settings.model_dump(include={"supervision", "pretraining", "trained_on"})
    rows = rows.assign(run=run, recipe=name, detector=IMPORTED, condition=CLEAN, **stated)
    rows = rows.assign(probability=None, first_verdict=None, parts=None)
    with atomic_write(workspace.scores(run)) as out, open_writer(out, SCORES) as writer:
        writer.add_key_value_metadata({NOTES_KEY: json.dumps({"not_run": [], "notes": [], "models": []})})
        writer.write_table(to_arrow(rows, SCORES))
    write_table(workspace.embeddings(run), [], EMBEDDINGS)
