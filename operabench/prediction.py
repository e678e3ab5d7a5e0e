"""Verdicts on files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from detectors.deploy.verdicts import FAKE, NO_FACE, Verdict, decided, stretches, verdict_of
from operabench.models import Model
from operadata.common.errors import ClipError
from operadata.extraction.clip import Rows
from operadata.extraction.people import Cast, Person, everyone
from operadata.media.images import to_png

if TYPE_CHECKING:
    from detectors.base import Detector
    from detectors.data.crops import Crops

PICTURES = ("crop", "heat_map")


@dataclass
class Prediction:
    """A file's score, probability and verdict are those of its most suspicious person."""

    path: str
    score: float | None = None
    probability: float | None = None
    verdict: str | None = None
    """`real`, `fake` or `no face`. None if there is an `error`."""
    error: str | None = None
    people: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, without the pictures."""
        return asdict(self, dict_factory=lambda pairs: {key: value for key, value in pairs if key not in PICTURES})


class Predictor:
    def __init__(self, model: str | PathLike[str], face_models: str | None = None, as_is: bool = False) -> None:
        self.model = Model.open(Path(model))
        self._how = self.model.preprocessing.model_copy(update={"transcode_crf": None} if as_is else {})
        self._face_models = cache(lambda: self.model.face_models(face_models))
        self._scored = 0

    def predict(self, path: str | PathLike[str], explain: bool = False) -> Prediction:
        """Of one image or video. A file that cannot be read gives a prediction with an `error`."""
        return next(self.predict_each([path], explain))

    def predict_each(self, paths: Sequence[str | PathLike[str]], explain: bool = False) -> Iterator[Prediction]:
        """Each file is read while the one before it is scored, and the first while the models load."""
        with ThreadPoolExecutor(1) as reader:
            reading = (reader.submit(self._read, Path(path)) for path in paths)
            ahead = next(reading, None)
            for path in paths:
                assert ahead and self._detectors
                cast, ahead = ahead.result(), next(reading, None)
                yield self._judge(str(path), cast, explain)

    @cached_property
    def _detectors(self) -> list[Detector]:
        from detectors.deploy.saving import load_model
        from detectors.engine.devices import choose_device

        return [load_model(member, choose_device("auto", keep_memory=False)) for member in self.model.cards]

    def _read(self, path: Path) -> Cast | ClipError:
        try:
            return everyone(path, self._how, self._face_models, self.model.recipe.reads_windows)
        except ClipError as error:
            return error

    def _judge(self, path: str, cast: Cast | ClipError, explain: bool) -> Prediction:
        if isinstance(cast, ClipError):
            return Prediction(path, error=str(cast))
        if not cast.people:
            return Prediction(path, verdict=NO_FACE, notes=cast.notes)
        people = [found for person in cast.people if (found := self._verdict(person, cast.start_s, explain))]
        lacking = f"no {' and '.join(self.model.recipe.reads)} for this detector to read"
        if not people:
            return Prediction(path, error=f"it has {lacking}")
        notes = cast.notes + [f"{len(cast.people) - len(people)} more faces have {lacking}"] * (
            len(people) < len(cast.people)
        )
        worst = max(people, key=lambda person: (person.verdict == FAKE, person.score))
        return Prediction(path, worst.score, worst.probability, worst.verdict, None, people, notes)

    def _verdict(self, person: Person, start_s: float, explain: bool) -> Verdict | None:
        with self._crops(person.rows, self._how.frames.name) as crops:
            judged, scores = crops.eval_subset(self._how.scored_crops, balanced=False), self._scores(crops)
            counted = scores[scores["frame_index"].isin(judged.rows["frame_index"])]
            if counted.empty:
                return None
            verdict = verdict_of(counted.drop(columns="frame_index"))
            frames = {row["frame_index"]: row for row in person.rows["frames"]}
            worst = frames[scores["frame_index"][(scores["score"] - scores["threshold"]).idxmax()]]
            verdict.crop, verdict.box = worst["image"], worst["box"].astype(float).round(1).tolist()
            if explain:
                self._explain(verdict, judged, crops.where(crops.rows["frame_index"] == worst["frame_index"]))
        if person.timeline and person.timeline["frames"]:
            frames = {row["frame_index"]: row for row in person.timeline["frames"]}
            with self._crops(person.timeline, person.timeline["frames"][0]["samplings"][0]) as crops:
                scores = self._scores(crops)
        scores["time_s"] = [round(frames[index]["time_s"] + start_s, 3) for index in scores["frame_index"]]
        verdict.timeline = scores[["time_s", "score", "threshold"]].to_dict("records")
        verdict.suspicious = stretches(scores["time_s"].to_numpy(), (scores["score"] >= scores["threshold"]).to_numpy())
        return verdict

    @contextmanager
    def _crops(self, rows: Rows, sampling: str) -> Iterator[Crops]:
        from detectors.data.crop_store import stored_crops

        def read(table: str, columns: Sequence[str]) -> list[list[Any]]:
            return [["", *(row[name] for name in columns)] for row in rows[table]]

        with stored_crops({"": read}, sampling, None, self.model.recipe.reads_windows) as crops:
            yield crops.of_clips(pd.DataFrame({"dataset": [""], "clip_id": "", "label": 0}))

    def _scores(self, crops: Crops) -> pd.DataFrame:
        from detectors.engine.onnx_runtime import accelerate
        from detectors.engine.scoring import score_crops

        self._scored += len(crops)
        scores = [score_crops(accelerate(detector, self._scored), crops) for detector in self._detectors]
        rows = decided(scores, [card["rules"] for card in self.model.cards.values()])
        return rows.join(crops.rows["frame_index"])

    def _explain(self, verdict: Verdict, judged: Crops, worst: Crops) -> None:
        """The heat map is the first model's."""
        from detectors.deploy.explanation import heat_map, score_terms

        heat = heat_map(self._detectors[0], worst)
        verdict.heat_map = None if heat is None else to_png(heat)
        if terms := [found for detector in self._detectors if (found := score_terms(detector, judged))]:
            verdict.terms = {name: float(np.mean([each[name] for each in terms])) for name in terms[0]}
