"""Probes a dataset for shortcuts, and writes its card."""

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata import schemas
from operadata.common.files import write_text
from operadata.common.progress import say
from operadata.common.tables import write_table
from operadata.layouts import LAYOUTS
from operadata.publishing.card import About, dataset_card
from operadata.validation.shortcuts import probe_shortcuts, shortcut_lines


def run(workspace: Workspace, study: Study, dataset: str) -> None:
    folder, settings = workspace.data(dataset), study.datasets[dataset]
    shortcuts = probe_shortcuts(folder)
    write_table(folder / "shortcuts.parquet", shortcuts, schemas.SHORTCUTS)
    say(*shortcut_lines(shortcuts, settings.built))
    if settings.render:
        provenance = {"Rendered from": str(settings.render), "Faces": "the renderer's own keypoints"}
    else:
        provenance = {"Inventory": workspace.relative(workspace.inventory(dataset)), "Faces": study.faces.detector}
    if settings.built:
        provenance["Transcode"] = f"H.264 at CRF {study.forging.crf}, 25 fps, 16 kHz mono AAC"
    if settings.forge:
        provenance["Forgers"] = f"{', '.join(settings.forge)}; voice {study.forging.voice}, seed {study.forging.seed}"
    licence = settings.licence or (LAYOUTS[settings.layout].terms if settings.layout else "")
    about = About(
        settings.layout or "rendered", licence, settings.consent, settings.credit, bool(settings.render), provenance
    )
    write_text(folder / "README.md", dataset_card(dataset, folder, about))
