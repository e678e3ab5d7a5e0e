"""What dry runs have measured on this machine. It is kept in the workspace's cache."""

import platform
from pathlib import Path

from pydantic import BaseModel, ValidationError

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.planning.datasets import ClipSize
from assets.planning.machine import Machine
from assets.planning.speeds import Speed
from detectors.recipe import Recipe
from operadata.common.files import digest, write_text

NO_EFFECT_ON_SPEED = {
    *("train_on", "start_from", "sync_from", "dynamics_from", "pretrained", "clip_weights"),
    *("updates", "validations", "validation_crops", "epochs", "epoch_size", "choose_epoch", "patience"),
    *("lr", "trunk_lr", "weight_decay", "alpha", "statistics_crops", "warm_up_steps"),
}


class Measurements(BaseModel):
    startup: float | None = None
    """The measured time to import PyTorch, divided by the assumed time."""
    clips: dict[str, ClipSize] = {}
    """By `dataset_key`."""
    footage: dict[str, float] = {}
    """The measured time for a clip divided by the assumed time, by `footage_key`."""
    crop_bytes: dict[str, float] = {}
    """The mean size of a crop's PNG, by `dataset_key`."""
    models: dict[str, Speed] = {}
    """By `recipe_key`."""

    @classmethod
    def read(cls, graph: Graph) -> Measurements:
        """Returns the stored measurements, or empty ones if the file is absent or damaged."""
        try:
            return cls.model_validate_json(_path(graph).read_bytes())
        except FileNotFoundError, ValidationError:
            return cls()

    def write(self, graph: Graph) -> None:
        write_text(_path(graph), self.model_dump_json(indent=1))


def dataset_key(graph: Graph, dataset: str) -> str:
    inventory = graph.workspace.inventory(dataset)
    return digest(dataset, repr(graph.study.datasets[dataset]), inventory.exists() and inventory.stat().st_size)


def footage_key(graph: Graph, stage: Stage) -> str:
    """Returns the key of a stage that renders, forges or extracts. Recompressing shares the key of extracting."""
    return digest(stage.code_key, dataset_key(graph, stage.args["dataset"]), repr(graph.study.faces))


def recipe_key(recipe: Recipe) -> str:
    """Returns a key that recipes share if a crop takes equally long in them."""
    return digest(recipe.model_dump(exclude=NO_EFFECT_ON_SPEED), recipe.version)


def _path(graph: Graph) -> Path:
    compute = graph.study.compute
    machine = digest(platform.node(), repr(Machine.here(compute)), compute.device)
    return graph.workspace.cache("estimates") / f"{machine}.json"
