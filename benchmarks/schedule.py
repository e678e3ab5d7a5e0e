"""Simulates the scheduler on the paper studies and eight GPUs. Every cost is an estimate, and nothing is timed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from assets.graph.graph import Graph
from assets.graph.plan import plan_stages
from assets.planning.costs import Estimator
from assets.planning.datasets import ClipSize, DatasetSize
from assets.planning.machine import Machine
from assets.planning.measurements import Measurements
from assets.planning.queueing import queueing
from assets.planning.simulation import Timeline, simulate
from assets.study.params_file import check_study, read_params
from assets.study.workspace import Workspace
from operabench.commands.init import TEMPLATES

EIGHT_GPUS = Machine(cores=112, gpus=8, slots=8)
DATASETS = {
    "faceforensics": DatasetSize(1000, 4000, ClipSize(500, 18, 0.9), {"train": 0.72, "val": 0.14, "test": 0.14}),
    "celeb-df": DatasetSize(890, 5639, ClipSize(390, 13, 0.45), {"train": 0.92, "test": 0.08}),
    "wilddeepfake": DatasetSize(3805, 3509, ClipSize(160, 0, 0.05), {"train": 0.89, "test": 0.11}),
    "deeperforensics": DatasetSize(1000, 10000, ClipSize(500, 18, 0.9), {"train": 0.7, "val": 0.1, "test": 0.2}),
    "ffhq": DatasetSize(70000, 0, ClipSize(1, 0, 1)),
    "forgerynet": DatasetSize(144000, 146000, ClipSize(1, 0, 0.3)),
    "opera": DatasetSize(8, 0, ClipSize(250, 10, 0.9)),
}
"""The numbers of clips are about the published ones. Their lengths and resolutions are assumed."""


def planned(study: str) -> Estimator:
    """Returns the estimator for a study template, with all its datasets, on eight GPUs."""
    path = TEMPLATES / f"{study}.yaml"
    params = read_params(path)
    checked = check_study(params, path)
    stages = {stage.name: stage for stage in plan_stages(checked, sorted(DATASETS))}
    return Estimator(Graph(Workspace(TEMPLATES), params, checked, stages), EIGHT_GPUS, DATASETS, Measurements())


def simulated(estimator: Estimator) -> Timeline:
    graph, machine = estimator.graph, estimator.machine
    costs = {name: estimator.cost(name) for name in graph.stages}
    return simulate(costs, graph.parents(), machine, queueing(graph, machine.cores, machine.slots))


def measure(folder: Path) -> Iterator[str]:
    for study in ("paper-day", "paper"):
        estimator = planned(study)
        timeline, gpus = simulated(estimator), estimator.machine.gpus
        busy = timeline.busy_s / gpus
        yield (
            f"{study}, estimated: {timeline.seconds / 3600:,.1f} h on {gpus} GPUs, of which "
            f"{timeline.first_model_s / 3600:.1f} h before the first model. The GPUs are busy for "
            f"{busy / timeline.seconds:.1%} of the run, and {busy / (timeline.seconds - timeline.first_model_s):.1%} "
            "from the first model on."
        )
        hours, gigabytes = Counter[str](), Counter[str]()
        for name, stage in estimator.graph.stages.items():
            part = stage.kind
            if stage.detector:
                part += ", Han's half" if stage.args["run"].protocol == "han" else ", SDDA's half"
            cost = estimator.cost(name)
            hours.update({part: cost.seconds / 3600})
            gigabytes.update({part: cost.disk_bytes / 1e9})
        for part in hours:
            yield f"{study}, estimated: {part}: {hours[part]:,.1f} hours of work, {gigabytes[part]:,.0f} GB"
