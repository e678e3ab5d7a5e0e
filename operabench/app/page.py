"""The page's controls, and what happens when files are dropped or the model is changed."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import gradio as gr

from operabench.app.rendering import Result, model_html, results_html
from operabench.app.uploads import Upload, store
from operabench.models import Model
from operabench.prediction import Prediction, Predictor
from operadata.common.errors import InputError

LARGEST_UPLOAD = "4gb"
HERE = Path(__file__).parent


@dataclass
class Tab:
    """The files that one browser tab is showing."""

    folder: Path = field(default_factory=lambda: Path(tempfile.mkdtemp()))
    uploads: list[Upload] = field(default_factory=list)
    changes: int = 0
    """How often its files or its model have changed. Scoring that began before the last change is abandoned."""

    def clear(self) -> None:
        self.uploads, self.changes = [], self.changes + 1
        shutil.rmtree(self.folder, ignore_errors=True)


class Inspector:
    """The page's event handlers. Gradio passes each the `request`, which identifies the tab."""

    def __init__(self, models: Mapping[str, Model], face_models: str | None) -> None:
        self._models = models
        self._predictor = lru_cache(2)(lambda name: Predictor(models[name].folder, face_models))
        self._tabs: defaultdict[str | None, Tab] = defaultdict(Tab)

    def take_files(self, files: list[str] | None, request: gr.Request) -> tuple[None, str]:
        """Replace the tab's files. Empties the drop area, so that it accepts more, and removes the old results."""
        self.close(request)
        tab = self._tabs[request.session_hash]
        workspaces = {workspace for model in self._models.values() for workspace in model.workspaces()}
        tab.uploads = store([Path(file) for file in files or []], tab.folder, workspaces)
        return None, ""

    def change_model(self, name: str, request: gr.Request) -> tuple[str, str]:
        """Describe the new model, and remove the old one's results."""
        self._tabs[request.session_hash].changes += 1
        return model_html(self._models[name]), ""

    def score(self, name: str, request: gr.Request) -> Iterator[str]:
        """Yield the results so far, after each of the tab's files."""
        tab = self._tabs[request.session_hash]
        uploads, changes = tab.uploads, tab.changes
        results: list[Result] = []
        for upload in uploads:
            yield results_html(name, results, len(uploads), tab.folder)
            try:
                results.append(Result(self._predict(name, upload.path), upload.playback))
            except OSError:
                if tab.changes == changes:  # Otherwise the file was deleted, because others replaced it.
                    raise
            if tab.changes != changes:
                yield ""
                return
        yield results_html(name, results, len(uploads), tab.folder) if uploads else ""

    def close(self, request: gr.Request) -> None:
        """Delete the tab's files."""
        if tab := self._tabs.pop(request.session_hash, None):
            tab.clear()

    def _predict(self, name: str, path: Path) -> Prediction:
        try:
            prediction = self._predictor(name).predict(path, explain=True)
        except InputError as error:
            prediction = Prediction("", error=str(error))
        return replace(prediction, path=path.name, model=name)


def launch(models: Mapping[str, Model], face_models: str | None, host: str, port: int) -> None:
    """Start the server in a background thread."""
    inspector, first = Inspector(models, face_models), next(iter(models))
    with gr.Blocks(title="OperaBench", analytics_enabled=False) as page:
        gr.HTML(
            "<h1>OperaBench</h1><p>A verdict is a reason to look closer, not proof. Files stay on this machine.</p>"
        )
        with gr.Row():
            with gr.Column():
                model = gr.Dropdown(list(models), value=first, label="Model", filterable=False, elem_id="model")
                about = gr.HTML(model_html(models[first]), elem_id="about", apply_default_css=False)
            files = gr.File(label="Videos and images", file_count="multiple", height=200, elem_id="upload")
        results = gr.HTML(elem_id="results", apply_default_css=False)
        shared = {"api_visibility": "private", "show_progress": "hidden", "trigger_mode": "multiple"}
        for changed in (
            files.upload(inspector.take_files, files, [files, results], **shared),
            model.change(inspector.change_model, model, [about, results], **shared),
        ):
            changed.then(inspector.score, model, results, concurrency_id="scoring", **shared)
        page.unload(inspector.close)
    page.launch(
        server_name=host,
        server_port=port,
        prevent_thread_lock=True,
        share=False,
        quiet=True,
        ssr_mode=False,
        mcp_server=False,
        footer_links=[],
        max_file_size=LARGEST_UPLOAD,
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        css_paths=HERE / "page.css",
        head=f"<script>{(HERE / 'page.js').read_text(encoding='utf-8')}</script>",
    )
