"""Renders a dataset's footage from a seed."""

from assets.study import Study
from assets.workspace import Workspace
from operadata.files import replacing, write_text
from operadata.inventory import CLIP_LIST, inventory_text, with_hashes
from operadata.progress import progress
from operadata.rendering import render_performer


def run(workspace: Workspace, study: Study, dataset: str) -> None:
    settings = study.datasets[dataset].render
    assert settings
    with replacing(workspace.rendered(dataset)) as folder:
        folder.mkdir()
        clips = [
            render_performer(
                folder, f"{settings.style}-{number + 1:02}", settings.style, settings.seed, number, settings.seconds
            )
            for number in progress(range(settings.identities), "rendering", "clip")
        ]
        hashed = with_hashes(clips, folder, workspace.cache("hashes") / f"footage-{dataset}.json")
        write_text(folder / CLIP_LIST, inventory_text(hashed))
