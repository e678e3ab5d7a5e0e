"""Groups the clips of the whole study by identity, and assigns the groups to blocks."""

from collections.abc import Sequence

from assets.study.parameters import Study
from assets.study.workspace import BLOCKS, CORRECTIONS, Workspace
from operadata import schemas
from operadata.common.files import write_json, write_text
from operadata.common.progress import say
from operadata.common.tables import write_table
from operadata.identities.study import group_study
from operadata.identities.tracked import blocks_text, read_blocks, read_corrections


def run(workspace: Workspace, study: Study, datasets: Sequence[str], pack: str, whole: Sequence[str] = ()) -> None:
    folders = {name: workspace.data(name) for name in datasets}
    grouping = group_study(
        folders,
        read_blocks(workspace.root / BLOCKS),
        read_corrections(workspace.root / CORRECTIONS),
        pack,
        whole,
    )
    for name, folder in folders.items():
        write_table(folder / "groups.parquet", grouping.groups[name], schemas.GROUPS)
        write_table(folder / "matches.parquet", grouping.matches[name], schemas.MATCHES)
        write_json(folder / "identities.json", grouping.audits[name])
    write_text(workspace.root / BLOCKS, blocks_text(grouping.blocks))
    say(*grouping.notes)
