"""Refuses a run that is certain to fail, before any clip is decoded."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from assets.graph.graph import Graph
from assets.planning.datasets import listed_clips
from assets.study.runs import Run
from assets.study.workspace import CORRECTIONS
from operadata.clips import FAKE, REAL
from operadata.common.errors import InputError
from operadata.identities.feasibility import split_obstacle
from operadata.identities.tracked import read_corrections
from operadata.layouts.listing import examples
from operadata.settings import Role


def refuse_impossible(graph: Graph, work: Sequence[str]) -> None:
    """Raises `InputError`, with one line for each cause, if any of these stages cannot succeed."""
    stages = [graph.stages[name] for name in work]
    obstacles = [
        *(line for stage in stages if stage.kind == "split" for line in _split_obstacles(graph, **stage.args)),
        *_missing_classes(graph, [stage.args["run"] for stage in stages if stage.kind == "train"]),
    ]
    if obstacles:
        raise InputError("\n".join(obstacles))


def _split_obstacles(
    graph: Graph, dataset: str, roles: Mapping[str, Mapping[str, Role]], whole: Sequence[str]
) -> Iterator[str]:
    clips, lender = listed_clips(graph, dataset), graph.stages[f"extract-{dataset}"].args["lender"]
    if lender:  # Borrowed fakes bring people of their own.
        clips += [clip for clip in listed_clips(graph, lender) if clip.label == FAKE]
    corrections = read_corrections(graph.workspace.root / CORRECTIONS)
    new_names = sum(line.kind == "shows" and line.dataset == dataset for line in corrections)
    for protocol, members in roles.items():
        settings = graph.study.protocols[protocol].split
        if obstacle := split_obstacle(
            dataset, protocol, clips, members[dataset], settings, new_names, dataset in whole
        ):
            yield obstacle


def _missing_classes(graph: Graph, runs: Sequence[Run]) -> Iterator[str]:
    """Yields a message for each set of training datasets that lacks the real clips or the fakes that a run needs."""
    labels = {name: _labels(graph, name) for name in {name for run in runs for name in run.training}}
    lacking = defaultdict(list)
    for run in runs:
        recipe = graph.study.recipes[run.recipe]
        needed = {REAL} if recipe.one_class or recipe.trained_elsewhere else {REAL, FAKE}
        for label in needed.difference(*(labels[name] for name in run.training)):
            lacking[run.training, label].append(run.name)
    for (datasets, label), names in lacking.items():
        what, advice = ("fakes", "Add some, or set `forge`.") if label == FAKE else ("real clips", "Add some.")
        yield f"{' and '.join(datasets)}: there are no {what} to train {examples(names)} on. {advice}"


def _labels(graph: Graph, dataset: str) -> set[int]:
    labels = {clip.label for clip in listed_clips(graph, dataset)}
    gains_fakes = graph.study.datasets[dataset].forge or graph.stages[f"extract-{dataset}"].args["lender"]
    return labels | {FAKE} if gains_fakes else labels
