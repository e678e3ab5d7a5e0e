"""Renders the description of a model, and the results of its files, as HTML and as downloads."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from detectors.deploy.cards import training_datasets
from detectors.deploy.conformal import validation_verdicts
from detectors.deploy.model_card import error_rates
from detectors.deploy.verdicts import Verdict
from operabench.app.error_rates import verdicts_in_test
from operabench.app.uploads import Playback
from operabench.models import Model
from operabench.prediction import Prediction
from operadata.common.spreadsheets import csv_text

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
CSV_COLUMNS = ["path", "model", "verdict", "probability", "score", "reason", "error", "notes", "model_notes"]
PART_NAMES = {
    "visual": "Picture",
    "audio": "Lips against sound",
    "motion": "Face motion",
    "mouth": "Mouth",
    "dynamics": "Face motion",
    "distance": "Distance from real faces",
    "lsd": "Local structure (LSD)",
    "gpd": "Global pattern (GPD)",
    "lrd": "Fine detail (LRD)",
    "tcd": "Overall consistency (TCD)",
}


@dataclass(frozen=True)
class Result:
    prediction: Prediction
    playback: Playback | None


def model_html(model: Model) -> str:
    """Describe what the model was trained on, and how often it was wrong on its test clips, or else in validation."""
    cards, tested = list(model.cards.values()), verdicts_in_test(model)
    aucs = [card["val_auc"] for card in cards if card["val_auc"] is not None]
    return TEMPLATES.get_template("model.html.j2").render(
        cards=cards,
        datasets=[" and ".join(stage) for stage in training_datasets(cards[0]["trained_on"])],
        rates=error_rates(tested or validation_verdicts([card["rules"] for card in cards])),
        tested=bool(tested),
        auc=sum(aucs) / len(aucs) if aucs else None,
        notes=model.notes(),
    )


def results_html(model: str, results: Sequence[Result], total: int, folder: Path) -> str:
    """Render the results of the first of `total` files. Pictures and downloads are written into `folder`."""

    def publish(name: str, content: bytes) -> str:
        path = Path(tempfile.mkdtemp(dir=folder), name)
        path.write_bytes(content)
        return _url(path)

    predictions = [result.prediction for result in results]
    return TEMPLATES.get_template("results.html.j2").render(
        model=model,
        results=results,
        total=total,
        publish=publish,
        url=_url,
        chart=_chart,
        part_names=PART_NAMES,
        as_csv=lambda: csv_text(CSV_COLUMNS, map(_csv_row, predictions)).encode("utf-8-sig"),
        as_json=lambda: "".join(f"{json.dumps(each.as_dict())}\n" for each in predictions).encode(),
    )


def _url(path: Path) -> str:
    return f"/gradio_api/file={quote(str(path))}"


def _csv_row(prediction: Prediction) -> list[object]:
    values = (getattr(prediction, column) for column in CSV_COLUMNS)
    return ["; ".join(value) if isinstance(value, list) else value for value in values]


def _chart(person: Verdict) -> dict[str, str]:
    """Return the timeline's `score` and `threshold` as SVG points: x in seconds, and y from 90 up to 10."""
    values = [point[key] for point in person.timeline for key in ("score", "threshold")]
    low, span = min(values), max(values) - min(values) or 1
    return {
        key: " ".join(f"{point['time_s']},{90 - 80 * (point[key] - low) / span:.1f}" for point in person.timeline)
        for key in ("score", "threshold")
    }
