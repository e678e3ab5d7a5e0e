"""Renders a dataset's footage from a seed."""

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.common.files import atomic_write, write_text
from operadata.common.progress import progress
from operadata.layouts.inventory import CLIP_LIST, inventory_text, with_hashes
from sample_footage import render_performer


def run(workspace: Workspace, study: Study, dataset: str) -> None:
    settings = study.datasets[dataset].render
    assert settings
    with atomic_write(workspace.rendered(dataset)) as folder:
        folder.mkdir()
        clips = [
            render_performer(
                folder, f"{settings.style}-{number + 1:02}", settings.style, settings.seed, number, settings.seconds
            )
            for number in progress(range(settings.identities), "rendering", "clip")
        ]
        hashed = with_hashes(clips, folder, workspace.cache("hashes") / f"footage-{dataset}.json")
        write_text(folder / CLIP_LIST, inventory_text(hashed))
