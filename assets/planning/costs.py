"""Estimates each stage's time and disk space, from counts of its work and the speed of the machine."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.planning import clip_costs
from assets.planning.counts import count_scoring, count_training
from assets.planning.datasets import DatasetSize, dataset_size
from assets.planning.machine import Machine
from assets.planning.measurements import Measurements, dataset_key, footage_key, recipe_key
from assets.planning.speeds import PERTURB_S, PERTURB_WINDOW_S, Speed, assumed_speed
from detectors.recipe import Recipe

STARTUP_S = {"validate": 7.5, "report": 4.0}
OTHER_STARTUP_S, STARTUP_PER_STAGE_S = 1.1, 0.02
"""Dagster and DVC read the whole graph to start one stage, so a larger study starts each stage more slowly."""
WORKER_S = 0.3
"""The time to start a worker that forges or extracts."""
TABLE_S = {"group": 0.002, "split": 0.0002, "validate": 0.002, "audit": 0.002}
"""For one clip of each dataset that the stage reads."""
CHECK_CROP_S, DECODE_CROP_S, REPORT_RUN_S, SCORE_ROW_S = 0.0005, 0.0015, 1.0, 1e-5
MODEL_S, GPU_MODEL_S, PASS_S = 0.5, 10.0, 0.03
"""The fixed time of a model, more on a GPU to start CUDA and read the index of crops, and of one scoring pass."""
ATTACK_PASSES = 25
"""Ten steps of PGD cost about this many forward passes."""
DISK_BYTES_PER_S = 2e8
"""The speed at which outputs are written, hashed and copied to DVC's cache."""
COPIES = 3
"""Most outputs are stored three times: in the workspace, in its cache, and in DVC's cache."""
CROP_BYTES, DECODED_CROP_BYTES, WINDOW_BYTES, DECODED_WINDOW_BYTES = 100e3, 197e3, 400e3, 540e3
VIDEO_BYTES, SCORE_BYTES = 8e3, 30
"""For one megapixel of one frame, and for one row of scores."""


@dataclass(frozen=True)
class Cost:
    serial_s: float
    """The time on one core before and after the tasks: starting the stage, and storing its outputs."""
    tasks: int = 0
    """The number of clips or models, which can run at once."""
    task_s: float = 0
    disk_bytes: float = 0
    measured: bool = True
    """Whether the tasks' speed was measured on this machine."""

    @property
    def seconds(self) -> float:
        """The time that the stage would take if it ran its tasks one after another."""
        return self.serial_s + self.tasks * self.task_s


def expected_seconds(graph: Graph, names: Iterable[str]) -> dict[str, float]:
    """Returns each stage's expected seconds of work. It measures nothing, but uses what a dry run has measured."""
    estimator = Estimator.here(graph)
    return {name: estimator.cost(name).seconds for name in names}


@dataclass(frozen=True)
class Estimator:
    graph: Graph
    machine: Machine
    listed: Mapping[str, DatasetSize]
    """Each dataset's size before any forging or borrowing."""
    measurements: Measurements

    @classmethod
    def here(cls, graph: Graph) -> Estimator:
        """Returns the estimator for this machine and the workspace's datasets."""
        known = Measurements.read(graph)
        names = [stage.args["dataset"] for stage in graph.stages.values() if stage.kind == "extract"]
        listed = {name: dataset_size(graph, name, known.clips.get(dataset_key(graph, name))) for name in names}
        return cls(graph, Machine.here(graph.study.compute), listed, known)

    def cost(self, name: str) -> Cost:
        stage = self.graph.stages[name]
        match stage.kind:
            case "render" | "forge":
                cost = self._building(stage)
            case "extract" | "recompress":
                cost = self._extracting(stage)
            case "train":
                cost = self._training(stage)
            case "score":
                cost = self._scoring(stage)
            case _:
                cost = Cost(self._table_seconds(stage))
        startup = STARTUP_S.get(stage.kind, OTHER_STARTUP_S) + STARTUP_PER_STAGE_S * len(self.graph.stages)
        serial_s = (startup + cost.serial_s) * (self.measurements.startup or 1)
        return replace(cost, serial_s=serial_s + cost.disk_bytes / COPIES / DISK_BYTES_PER_S)

    @cached_property
    def sizes(self) -> dict[str, DatasetSize]:
        """Each dataset's size with its forged and borrowed fakes."""
        return {
            name: replace(size, fakes=sum(part.fakes for part in self._parts(name)))
            for name, size in self.listed.items()
        }

    def speed(self, recipe: Recipe) -> Speed:
        """Returns the measured speed, or else the assumed one times the median error on the measured recipes."""
        if measured := self.measurements.models.get(recipe_key(recipe)):
            return measured
        speed, (training, scoring) = assumed_speed(recipe, self.machine), self._corrections
        slowed = {"validate_s": speed.validate_s * scoring, "score_s": speed.score_s * scoring}
        return replace(speed, train_s=speed.train_s * training, **slowed)

    @cached_property
    def _corrections(self) -> tuple[float, float]:
        pairs = [
            (measured, assumed_speed(recipe, self.machine))
            for recipe in self.graph.study.recipes.values()
            if (measured := self.measurements.models.get(recipe_key(recipe)))
        ]
        training = [measured.train_s / assumed.train_s for measured, assumed in pairs if measured.train_s]
        scoring = [measured.validate_s / assumed.validate_s for measured, assumed in pairs]
        return statistics.median(training or [1]), statistics.median(scoring or [1])

    def _parts(self, name: str) -> list[DatasetSize]:
        """Returns the dataset's own clips with their forgeries, and then any fakes that it borrows."""
        own, dataset = self.listed[name], self.graph.study.datasets[name]
        parts = [replace(own, fakes=own.fakes + own.reals * len(dataset.forge))]
        if dataset.fakes_from and dataset.fakes_from in self.listed:
            parts.append(replace(self.listed[dataset.fakes_from], reals=0))
        return parts

    def _building(self, stage: Stage) -> Cost:
        name, study = stage.args["dataset"], self.graph.study
        size, dataset = self.listed[name], study.datasets[name]
        factor = self.measurements.footage.get(footage_key(self.graph, stage))
        video_bytes = size.clip.frames * size.clip.megapixels * VIDEO_BYTES * COPIES
        if stage.kind == "render":  # It uses one core.
            seconds = size.reals * clip_costs.render_seconds(size.clip) * (factor or 1)
            return Cost(0, 1, seconds, size.reals * video_bytes, bool(factor))
        seconds = size.reals * clip_costs.forge_seconds(size.clip, dataset, clip_costs.finds_faces(study, name))
        seconds += size.fakes * clip_costs.transcode_seconds(size.clip)
        generating = size.reals * clip_costs.generator_seconds(size.clip, dataset) / max(1, self.machine.gpus)
        clips, measured = self.sizes[name].clips, bool(factor) and not generating
        cost = self._of_clips(clips, seconds * (factor or 1), clips * video_bytes, measured)
        return replace(cost, serial_s=generating)

    def _extracting(self, stage: Stage) -> Cost:
        name, study = stage.args["dataset"], self.graph.study
        samplings, finds_faces = study.samplings(stage.args["protocols"]), clip_costs.finds_faces(study, name)
        factor = self.measurements.footage.get(footage_key(self.graph, stage))
        crop_bytes = self.measurements.crop_bytes.get(dataset_key(self.graph, name), CROP_BYTES)
        reads_windows = any(recipe.reads_windows for recipe in study.recipes.values())
        window_bytes = COPIES * WINDOW_BYTES + reads_windows * DECODED_WINDOW_BYTES
        recompressing = stage.kind == "recompress"
        repeats = len(stage.args["conditions"]) * self._tested_share(stage) if recompressing else 1
        clips = seconds = disk_bytes = 0.0
        for part in self._parts(name):
            count, (crops, windows) = part.clips * repeats, clip_costs.extracted(part.clip, samplings)
            each = clip_costs.extract_seconds(part.clip, samplings, finds_faces) * (factor or 1)
            each += recompressing * clip_costs.transcode_seconds(part.clip)
            clips += count
            # The first model that reads the crops decodes them, but their number belongs to this stage.
            seconds += count * (each + crops * DECODE_CROP_S)
            disk_bytes += count * (crops * (COPIES * crop_bytes + DECODED_CROP_BYTES) + windows * window_bytes)
        return self._of_clips(clips, seconds, disk_bytes, bool(factor))

    def _of_clips(self, clips: float, seconds: float, disk_bytes: float, measured: bool) -> Cost:
        """Returns the cost of a stage whose clips take this time and space in all."""
        tasks = max(1, round(clips))
        return Cost(0, tasks, (seconds + WORKER_S * min(tasks, self.machine.cores)) / tasks, disk_bytes, measured)

    def _tested_share(self, stage: Stage) -> float:
        """Returns the share of the dataset's clips that some fold of the stage's protocols tests on."""
        name, study, untested = stage.args["dataset"], self.graph.study, 1.0
        for protocol in (study.protocols[key] for key in stage.args["protocols"]):
            role, size = protocol.roles(study.datasets)[name], self.sizes[name]
            folds = protocol.split.n_folds if role == "target" else 1
            untested *= 1 - min(1, folds * size.split("test", role, protocol.split).clips / max(1, size.clips))
        return 1 - untested

    def _training(self, stage: Stage) -> Cost:
        run, recipe = stage.args["run"], self.graph.recipe_of(stage)
        count, speed = count_training(self.graph.study, self.sizes, run), self.speed(recipe)
        seconds = count.trained * speed.train_s + count.validated * speed.validate_s
        # A checkpoint holds the weights, the best weights and two moments of the optimiser.
        saving = (4 * count.epochs + 1) * speed.megabytes * 1e6 / (5 * DISK_BYTES_PER_S)
        building = (1 + len(run.parents)) * speed.build_s
        return self._of_models(stage, seconds + saving + building, COPIES * speed.megabytes * 1e6)

    def _scoring(self, stage: Stage) -> Cost:
        recipe = self.graph.recipe_of(stage)
        count, speed = count_scoring(self.graph.study, self.sizes, **stage.args), self.speed(recipe)
        perturbing = count.perturbed * PERTURB_S * ("visual" in recipe.reads)
        perturbing += count.perturbed_windows * PERTURB_WINDOW_S * recipe.reads_windows
        seconds = count.crops * (speed.score_s + SCORE_ROW_S) + count.attacked * ATTACK_PASSES * speed.validate_s
        seconds += perturbing / self.machine.threads + count.passes * PASS_S + speed.build_s + speed.convert_s
        return self._of_models(stage, seconds, COPIES * count.crops * SCORE_BYTES)

    def _of_models(self, stage: Stage, seconds: float, disk_bytes: float) -> Cost:
        """Returns the cost of a stage in which each model takes this time and space."""
        models = len(stage.args["run"].members(self.graph.study))
        measured = recipe_key(self.graph.recipe_of(stage)) in self.measurements.models
        return Cost(0, models, seconds + (GPU_MODEL_S if self.machine.gpus else MODEL_S), models * disk_bytes, measured)

    def _table_seconds(self, stage: Stage) -> float:
        study = self.graph.study
        if stage.kind == "report":
            scored = [other.args for other in self.graph.stages.values() if other.kind == "score"]
            rows = sum(count_scoring(study, self.sizes, **a).crops * len(a["run"].members(study)) for a in scored)
            return len(scored) * REPORT_RUN_S + rows * SCORE_ROW_S / 3
        if stage.kind not in TABLE_S:
            return 0
        names = stage.args.get("datasets") or [stage.args["dataset"]]
        seconds = TABLE_S[stage.kind] * sum(self.sizes[name].clips for name in names)
        if stage.kind == "validate":
            for name in names:
                samplings = study.samplings(self.graph.stages[f"extract-{name}"].args["protocols"])
                crops = sum(part.clips * clip_costs.extracted(part.clip, samplings)[0] for part in self._parts(name))
                seconds += crops * CHECK_CROP_S
        return seconds
