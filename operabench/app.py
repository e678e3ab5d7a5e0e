"""The inspection page."""

import html
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr
from matplotlib.figure import Figure

from assets.study.workspace import Workspace
from detectors.deploy.verdicts import Verdict
from operabench.models import Model
from operabench.prediction import Prediction, Predictor
from operadata.common.errors import InputError
from operadata.media.images import from_bytes

LARGEST_UPLOAD = "4gb"
COLOURS = {"real": "#1a9850", "fake": "#d73027"}
COLUMNS = ["person", "verdict", "first stage", "score", "threshold", "probability", "branches"]


def serve(folders: Sequence[Path], port: int, face_models: str | None) -> None:
    folders = folders or sorted({member.parent for member in (Workspace.find().root / "models").glob("*/seed-*")})
    if not folders:
        raise InputError("This workspace has no model yet. First: operabench run")
    models = {_label(Model.open(folder).folder, folders): folder for folder in folders}
    with tempfile.TemporaryDirectory() as scratch:  # Uploads and results go when the page does.
        os.environ["GRADIO_TEMP_DIR"] = scratch
        page = _page(models, face_models, Path(scratch))
        print(f"The page is starting at http://127.0.0.1:{port}. Ctrl-C stops it.", flush=True)
        page.launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            quiet=True,
            ssr_mode=False,
            mcp_server=False,
            footer_links=[],
            max_file_size=LARGEST_UPLOAD,
            theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        )


def _label(folder: Path, folders: Sequence[Path]) -> str:
    return folder.name if [other.name for other in folders].count(folder.name) == 1 else str(folder)


def _page(models: Mapping[str, Path], face_models: str | None, scratch: Path) -> gr.Blocks:
    predictor = lru_cache(2)(lambda name: Predictor(models[name], face_models))

    def inspect(name: str, file: str | None) -> tuple[Any, ...]:
        if not file:
            return "", *(gr.update(visible=False) for _ in range(4))
        try:
            prediction = predictor(name).predict(file, explain=True)
        except InputError as error:
            prediction = Prediction(file, error=str(error))
        prediction.path = Path(file).name
        result = Path(tempfile.mkdtemp(dir=scratch), "result.json")
        result.write_text(json.dumps({"model": name} | prediction.as_dict(), indent=2))
        people = list(enumerate(prediction.people, 1))
        pictures = [
            (from_bytes(png), f"Person {number}: {what}")
            for number, person in people
            for what, png in (("most suspicious crop", person.crop), ("heat map", person.heat_map))
            if png
        ]
        plot = _timeline(prediction.people) if any(len(person.timeline) > 1 for _, person in people) else None
        shown = (pictures, plot, [_row(*pair) for pair in people], str(result))
        return _headline(prediction), *(gr.update(value=value, visible=bool(value)) for value in shown)

    with gr.Blocks(title="OperaBench", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown("# OperaBench\nFiles stay on this machine. A verdict is a reason to look, and no proof.")
        with gr.Row():
            with gr.Column(scale=1):
                model = gr.Dropdown(list(models), label="Model")
                file = gr.File(label="Image or video", elem_id="upload")
                download = gr.DownloadButton("Download the result as JSON", visible=False, elem_id="download")
            with gr.Column(scale=3):
                headline = gr.HTML(elem_id="verdict")
                table = gr.Dataframe(headers=COLUMNS, visible=False, interactive=False, wrap=True, elem_id="branches")
                gallery = gr.Gallery(show_label=False, visible=False, columns=4, height="auto", elem_id="pictures")
                timeline = gr.Plot(show_label=False, visible=False, format="png", elem_id="timeline")
        outputs = [headline, gallery, timeline, table, download]
        gr.on([model.change, file.change], inspect, [model, file], outputs, api_visibility="private")
    return page


def _headline(prediction: Prediction) -> str:
    word = prediction.verdict or "not scored"
    chance = [] if prediction.probability is None else [f"probability of a fake {prediction.probability:.2f}"]
    about = " · ".join([prediction.path, *filter(None, [prediction.error]), *chance, *prediction.notes])
    return f'<h2 style="color: {COLOURS.get(word, "inherit")}">{word.capitalize()}</h2><p>{html.escape(about)}</p>'


def _row(number: int, person: Verdict) -> list[str]:
    figures = [
        "" if value is None else f"{value:.3f}" for value in (person.score, person.threshold, person.probability)
    ]
    parts = ", ".join(f"{name} {value:.3f}" for name, value in (person.terms or person.branches).items())
    return [str(number), person.verdict, person.first_verdict or "", *figures, parts]


def _timeline(people: Sequence[Verdict]) -> Figure:
    figure = Figure((9, 2.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Seconds; suspicious stretches are shaded", ylabel="Score")
    for number, person in enumerate(people, 1):
        times, scores, thresholds = (
            [point[key] for point in person.timeline] for key in ("time_s", "score", "threshold")
        )
        (line,) = axes.plot(times, scores, ".-", label=f"Person {number}")
        axes.plot(times, thresholds, ":", color=line.get_color(), label="Threshold" if number == 1 else None)
        for start, end in person.suspicious:
            axes.axvspan(start, end, color=COLOURS["fake"], alpha=0.12, linewidth=0)
    axes.legend(fontsize=8)
    return figure
