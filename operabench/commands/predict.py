"""`operabench predict`: prints a verdict for each file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from detectors.deploy.verdicts import Verdict
from operabench.prediction import KEYPOINTS, Prediction, Predictor
from operadata.common.errors import InputError
from operadata.common.files import digest
from operadata.common.progress import say
from operadata.layouts.files import walk
from operadata.layouts.listing import examples
from operadata.media.formats import kind_of


def predict(
    model: Path, paths: Sequence[Path], as_json: bool, face_models: str | None, explanations: Path | None, as_is: bool
) -> None:
    predictor, files, failed = Predictor(model, face_models, as_is), list(dict.fromkeys(_files(paths))), 0
    if not files:
        raise InputError(f"{examples(map(str, paths))}: no videos or images found, such as .mp4 or .png files.")
    for prediction in predictor.predict_each(files, explain=bool(explanations)):
        written = [_write_heat_map(explanations, prediction, number) for number in range(len(prediction.people))]
        if as_json:
            record = prediction.as_dict()
            for person, heat_map in zip(record["people"], written, strict=True):
                person["heat_map"] = heat_map
            print(json.dumps(record), flush=True)
        else:
            print(*_lines(prediction, written), sep="\n", flush=True)
        failed += bool(prediction.error)
    if failed:
        raise InputError(f"{failed} of {len(files)} files could not be scored.")


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the named files, and the videos and images in the named folders."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        kinds = {name: kind_of(path / name) for name in sorted(walk(path))}
        yield from (path / name for name, kind in kinds.items() if kind)
        if others := [name for name, kind in kinds.items() if not kind and not name.endswith(KEYPOINTS)]:
            say(f"{path}: skipped {len(others)} files that are not videos or images ({examples(others)})")


def _write_heat_map(folder: Path | None, prediction: Prediction, number: int) -> str | None:
    """Write a person's heat map and return its path. A hash in the name keeps same-named files apart."""
    if not folder or not (png := prediction.people[number].heat_map):
        return None
    file = Path(prediction.path)
    path = folder / f"{file.stem[:60]}-{digest(str(file.resolve()))[:6]}-person-{number + 1}.png"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png)
    return str(path)


def _lines(prediction: Prediction, heat_maps: Sequence[str | None]) -> Iterator[str]:
    """Yield the lines that the terminal shows for one file."""
    name = prediction.path if prediction.path.isprintable() else repr(prediction.path)
    if prediction.error:
        yield f"{name}: error: {prediction.error}"
        return
    probability = None if prediction.probability is None else f"probability of a fake {prediction.probability:.2f}"
    detail = prediction.reason or probability
    yield f"{name}: {prediction.verdict}{f' ({detail})' if detail else ''}"
    for number, (person, heat_map) in enumerate(zip(prediction.people, heat_maps, strict=True), 1):
        band = f" (unsure above {person.unsure_above:.3f})" if person.unsure_above < person.threshold else ""
        numbers = f"score {person.score:.3f}, threshold {person.threshold:.3f}{band}, crops {person.crops}"
        yield f"  person {number}: {person.verdict}, {numbers}"
        yield from (f"    {line}" for line in _details(person, heat_map, prediction.reason))
    yield from (f"  note: {note}" for note in prediction.notes)
    yield from (f"  model: {note}" for note in prediction.model_notes)


def _details(person: Verdict, heat_map: str | None, file_reason: str | None) -> Iterator[str]:
    if person.reason and person.reason != file_reason:
        yield f"reason: {person.reason}"
    for title, values in (("branches", person.branches), ("terms", person.terms)):
        if values:
            yield f"{title}: {', '.join(f'{name} {value:.3f}' for name, value in values.items())}"
    if person.first_verdict:
        yield f"first stage: {person.first_verdict}; final: {person.verdict}"
    if person.suspicious and len(person.timeline) > 1:
        yield f"suspicious: {', '.join(f'{start:.1f}–{end:.1f} s' for start, end in person.suspicious)}"
    if heat_map:
        yield f"heat map: {heat_map}"
