"""Gives verdicts on video and image files with a trained model."""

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

from detectors.deploy.conformal import FAKE, REAL, UNSURE
from detectors.deploy.footage_quality import QUALITY, unfamiliar_quality
from detectors.deploy.verdicts import NO_FACE, Verdict, mean_over_models, stretches, verdict_of
from operabench.coverage import Gap, face_gaps, hidden_mouth, person_gaps, too_few_crops, truncation
from operabench.models import Model
from operadata.common.errors import ClipError
from operadata.extraction.clip import Rows
from operadata.extraction.people import FilePeople, Person, extract_people
from operadata.media.images import to_png

if TYPE_CHECKING:
    from detectors.data.crops import Crops
    from detectors.deploy.ensemble import Ensemble

KEYPOINTS = ".keypoints.csv"
PICTURES = ("crop", "heat_map")
BY_SUSPICION = (REAL, UNSURE, FAKE)


@dataclass
class Prediction:
    """The result for one file. Its score and probability are those of its most suspicious person."""

    path: str
    score: float | None = None
    probability: float | None = None
    """The probability of a fake, if the model was validated with fakes and it agrees with the verdict."""
    verdict: str | None = None
    """`real`, `fake`, `unsure` or `no face`. None if there is an `error`."""
    reason: str | None = None
    """Why the verdict is `unsure`."""
    error: str | None = None
    people: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What in the file was not examined."""
    model: str = ""
    """The model's folder."""
    model_notes: list[str] = field(default_factory=list)
    """What limits every verdict of this model, such as having been trained on rendered footage."""

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as plain values, without the pictures."""
        return asdict(self, dict_factory=lambda pairs: {key: value for key, value in pairs if key not in PICTURES})


class Predictor:
    """A model that is ready to score files. Its weights are loaded on first use."""

    def __init__(self, model: str | PathLike[str], face_models: str | None = None, as_is: bool = False) -> None:
        self.model = Model.open(Path(model))
        self._rules = self.model.usable_rules()
        self._preprocessing = self.model.preprocessing.model_copy(update={"transcode_crf": None} if as_is else {})
        self._face_models = cache(lambda: self.model.face_models(face_models))
        self._crops_scored = self._files_left = 0

    def predict(self, path: str | PathLike[str], explain: bool = False) -> Prediction:
        """Score one image or video. A file that cannot be read gives a prediction with an `error`."""
        return next(self.predict_each([path], explain))

    def predict_each(self, paths: Sequence[str | PathLike[str]], explain: bool = False) -> Iterator[Prediction]:
        """Score the files in order. Each is read while the one before it is scored."""
        with ThreadPoolExecutor(1) as reader:
            readings = (reader.submit(self._read, Path(path)) for path in paths)
            ahead = next(readings, None)
            for done, path in enumerate(paths):
                self._files_left = len(paths) - done
                assert ahead and self._ensemble  # Loads the weights while the first file is read.
                extracted, ahead = ahead.result(), next(readings, None)
                prediction = Prediction(str(path), model=str(self.model.folder), model_notes=self.model.notes())
                if isinstance(extracted, ClipError):
                    prediction.error = str(extracted)
                else:
                    self._fill_in(prediction, extracted, explain)
                yield prediction

    @cached_property
    def _ensemble(self) -> Ensemble:
        from detectors.deploy.ensemble import Ensemble
        from detectors.deploy.saving import load_model
        from detectors.engine.devices import choose_device

        return Ensemble([load_model(member, choose_device("auto", keep_memory=False)) for member in self._rules])

    def _read(self, path: Path) -> FilePeople | ClipError:
        try:
            return extract_people(path, self._preprocessing, self._face_models, self.model.recipe.reads_windows)
        except ClipError as error:
            return error

    def _fill_in(self, prediction: Prediction, extracted: FilePeople, explain: bool) -> None:
        """Score every person, and give the file its verdict and its notes."""
        gaps, people = truncation(extracted) + face_gaps(extracted), prediction.people
        unreadable = f"no {' and '.join(self.model.recipe.reads)} for this detector to read"
        for person in extracted.people:
            if not (scored := self._score_person(person, extracted.start_s, explain)):
                gaps.append(Gap(f"a face was not checked: it has {unreadable}"))
                continue
            verdict, own_gaps = scored
            people.append(verdict)
            if verdict.verdict == REAL:
                for gap in truncation(extracted) + own_gaps:
                    if gap.rules_out_real:
                        verdict.withhold(gap.note)
            gaps += [Gap(f"person {len(people)}: {gap.note}", rules_out_real=False) for gap in own_gaps]
        if extracted.people and not people:
            prediction.error = f"it has {unreadable}"
            return
        prediction.notes = [gap.note for gap in gaps] + extracted.notes
        if (keypoints := Path(prediction.path).with_suffix(KEYPOINTS)).is_file():
            prediction.notes.append(f"other faces were not looked for, because {keypoints.name} gives the face")
        prediction.verdict = NO_FACE
        if people:
            worst = max(people, key=lambda one: (BY_SUSPICION.index(one.verdict), one.score - one.threshold))
            prediction.score, prediction.verdict, prediction.reason = worst.score, worst.verdict, worst.reason
            prediction.probability = worst.probability
        if prediction.verdict in (REAL, NO_FACE) and (doubts := [gap.note for gap in gaps if gap.rules_out_real]):
            prediction.verdict, prediction.reason = UNSURE, "; ".join(doubts)
        if prediction.verdict != (FAKE if (prediction.probability or 0) > 0.5 else REAL):
            prediction.probability = None

    def _score_person(self, person: Person, start_s: float, explain: bool) -> tuple[Verdict, list[Gap]] | None:
        """Return the person's verdict and what it leaves out, or None if the detector can read none of the crops."""
        rules = list(self._rules.values())
        with self._open_crops(person.rows, self._preprocessing.frames.name) as crops:
            scores = self._score(crops)
            counted = crops.eval_subset(self._preprocessing.scored_crops, balanced=False)
            is_counted = scores[0].index.isin(counted.rows["frame_index"])
            if not is_counted.any():
                return None
            verdict, means = verdict_of([own[is_counted] for own in scores], rules), mean_over_models(scores, rules)
            worst_index = (means["score"] - means["threshold"]).idxmax()
            worst = next(row for row in person.rows["frames"] if row["frame_index"] == worst_index)
            verdict.crop, verdict.box = worst["image"], worst["box"].astype(float).round(1).tolist()
            if explain:
                self._explain(verdict, counted, crops.where(crops.rows["frame_index"] == worst_index))
        quality = unfamiliar_quality(pd.DataFrame(person.rows["frames"], columns=QUALITY), self.model.quality())
        for reason in filter(None, [too_few_crops(person, len(means)), hidden_mouth(person), *quality]):
            verdict.withhold(reason)
        gaps = person_gaps(person, len(means))
        for branch in means.columns[means.isna().all()]:
            gaps.append(Gap(f"the {branch} branch gave no score", rules_out_real=False))
        self._add_timeline(verdict, person, means, start_s, verdict.threshold - means["threshold"][is_counted].mean())
        return verdict, gaps

    def _add_timeline(self, verdict: Verdict, person: Person, means: pd.DataFrame, start_s: float, rise: float) -> None:
        """Fill in the verdict's timeline, from the person's denser crops if there are any.

        `rise` is how far the threshold for `fake` lies above the benchmark's, which is each crop's in `means`.
        """
        frames = person.rows["frames"]
        if person.timeline and person.timeline["frames"]:
            frames = person.timeline["frames"]
            with self._open_crops(person.timeline, frames[0]["samplings"][0]) as crops:
                means = mean_over_models(self._score(crops), list(self._rules.values()))
        times = {row["frame_index"]: round(row["time_s"] + start_s, 3) for row in frames}
        points = means.assign(time_s=means.index.map(times))[["time_s", "score", "threshold"]]
        points["threshold"] += rise
        verdict.timeline = points.to_dict("records")
        verdict.suspicious = stretches(points["time_s"].to_numpy(), (points["score"] > points["threshold"]).to_numpy())

    @contextmanager
    def _open_crops(self, rows: Rows, sampling: str) -> Iterator[Crops]:
        from detectors.data.crop_store import stored_crops

        def read(table: str, columns: Sequence[str]) -> list[list[Any]]:
            return [["", *(row[name] for name in columns)] for row in rows[table]]

        with stored_crops({"": read}, sampling, None, self.model.recipe.reads_windows) as crops:
            yield crops.of_clips(pd.DataFrame({"dataset": [""], "clip_id": "", "label": 0}))

    def _score(self, crops: Crops) -> list[pd.DataFrame]:
        """Return each model's scores of the crops that it can read, indexed by frame."""
        # Counting the files still to come lets a folder use ONNX Runtime from its first file.
        expected_crops = self._crops_scored + len(crops) * self._files_left
        self._crops_scored += len(crops)
        scores = self._ensemble.score(crops, expected_crops)
        return [own.set_index(crops.rows["frame_index"]).dropna(subset="score") for own in scores]

    def _explain(self, verdict: Verdict, counted: Crops, worst: Crops) -> None:
        """Add the first model's heat map of the worst crop, and the score's terms over the counted crops."""
        from detectors.deploy.explanation import heat_map, score_terms

        heat = heat_map(self._ensemble.detectors[0], worst)
        verdict.heat_map = None if heat is None else to_png(heat)
        if terms := [found for detector in self._ensemble.detectors if (found := score_terms(detector, counted))]:
            verdict.terms = {name: float(np.mean([each[name] for each in terms])) for name in terms[0]}
