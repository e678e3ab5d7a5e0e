"""The `operabench` command. Each command imports its work when it runs, so that `--help` is instant."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from operadata.common.errors import InputError
from operadata.common.exiting import skip_last_collection

app = typer.Typer(
    help="Build versioned deepfake datasets from face footage, and benchmark detectors on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
FaceModels = Annotated[
    str | None,
    Option(metavar="PACK", help="An insightface pack's name, or a folder of ONNX models. Default: buffalo_l."),
]
TrainedFaceModels = Annotated[
    str | None,
    Option(metavar="PACK", help="A pack's name or a folder. Default: those that the model was trained with."),
]
ModelFolder = Annotated[Path, Argument(help="A run's folder, such as models/main-han, or one model inside it.")]
DatasetName = Annotated[str, Argument(metavar="DATASET")]


def _split_at_commas(values: list[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for value in values for name in value.split(",")))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"operabench {version('operabench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    study: Annotated[
        Literal["sample", "quick", "paper-day", "paper"] | None,
        Option(
            help="sample (the default): rendered footage. quick: your datasets, on a CPU. "
            "paper: the papers' settings, on GPUs. paper-day: the same tables with smaller budgets."
        ),
    ] = None,
    face_models: FaceModels = None,
    detectors: Annotated[
        str | None, Option(metavar="NAME,...", help="Write a short study of these detectors, for your own datasets.")
    ] = None,
) -> None:
    """Make a workspace: a git and DVC repository that holds one study."""
    from operabench.commands.init import init

    if study and detectors is not None:
        raise InputError("Give --study or --detectors, not both.")
    init(folder, study or "sample", face_models, None if detectors is None else _split_at_commas([detectors]))


@app.command()
def people(
    manifest: Annotated[Path, Argument(help="The manifest that `cut` wrote.")],
    port: Annotated[int, Option(min=1, max=65535)] = 7861,
) -> None:
    """Serve a page to name, merge, split or reject the people that `cut` found, on loopback."""
    from operabench.people.server import serve

    serve(manifest, port)


@app.command()
def cut(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Whole recordings, and folders of them.")],
    out: Annotated[Path, Option(metavar="FILE", help="The manifest to write, or to add to.")] = Path("clips.csv"),
    face_models: Annotated[
        str | None, Option(metavar="PACK", help="A pack's name or a folder. Default: the workspace's, or buffalo_l.")
    ] = None,
    ray_address: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Ray cluster to cut on. Default: the workspace's, if any.")
    ] = None,
) -> None:
    """Cut whole recordings into a manifest, with a row for each appearance of a person."""
    from operabench.commands.cut import cut
    from operadata.common.local_pool import fork_workers

    fork_workers()
    cut(paths, out, face_models, ray_address)


@app.command()
def add(
    name: str,
    path: Annotated[Path, Argument(help="A folder of footage, a manifest (CSV or .xlsx), or a public dataset.")],
    more_forgers: Annotated[list[str] | None, Argument(hidden=True)] = None,
    layout: Annotated[str | None, Option(help="How the footage is laid out. By default, it is recognised.")] = None,
    role: Annotated[
        Literal["pretrain", "target", "test"] | None, Option(help="What the protocols do with it. Default: target.")
    ] = None,
    forge: Annotated[
        list[str] | None,
        Option(
            metavar="FORGER...",
            help="mouth-redraw, portrait-puppet, wav2lip, sadtalker, one under `generators`, or none.",
        ),
    ] = None,
    transcode: Annotated[
        bool, Option("--transcode", help="Pass reals and ready-made fakes through one encoder.")
    ] = False,
    option: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A layout's option, as in quality=c40.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Drop those clips of an existing dataset that the new path lacks.")
    ] = False,
    append: Annotated[
        bool, Option("--append", help="Keep them instead. Their footage need not be on this machine.")
    ] = False,
) -> None:
    """Register a dataset, or say where one lives on this machine."""
    from operabench.commands.add import add

    if more_forgers and not forge:
        raise InputError(f"`add` takes one path, and {more_forgers[0]!r} is a second. Quote a path that has spaces.")
    add(name, path, layout, role, forge and forge + (more_forgers or []), transcode, option or [], replace, append)


@app.command()
def run(
    stages: Annotated[list[str] | None, Argument(metavar="[STAGE]...", help="`split` means every `split-…`.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check footage, weights and device, and estimate time and disk space.")
    ] = False,
    only: Annotated[
        list[str] | None, Option(metavar="RECIPE,...", help="Run these recipes, then report whatever is scored.")
    ] = None,
) -> None:
    """Bring the named stages, or all, up to date through Dagster."""
    from operabench.commands.run import run

    if stages and only:
        raise InputError("Name stages or give --only, not both. Separate several recipes with commas.")
    run(stages or [], dry_run, _split_at_commas(only or []))


@app.command()
def status() -> None:
    """Say what is stale, and why."""
    from operabench.commands.status import status

    status()


@app.command()
def sync() -> None:
    """Refresh dvc.yaml, code.yaml and the inventories, before you call dvc yourself."""
    from assets.study.workspace import Workspace
    from assets.versioning.sync import sync, sync_weights
    from operabench.commands.status import missing_detectors

    graph, changed = sync(Workspace.find(), download=True)
    for weights, error in sync_weights(graph, graph.stages).items():
        print(f"Missing: {weights}: {error}")
    for line in missing_detectors(graph, graph.study.recipes):
        print(f"Missing: {line}")
    print(f"Updated {', '.join(changed)}." if changed else "Already in sync.")


@app.command()
def locate(
    name: Annotated[str, Argument(help="face-models, wav2lip, sadtalker or a name under `generators`.")],
    folder: Annotated[Path, Argument(help="The folder of ONNX models, or the generator's checkout.")],
    python: Annotated[
        str | None, Option(metavar="PATH", help="The generator's Python, from FOLDER. Default: .venv/bin/python.")
    ] = None,
    checkpoint: Annotated[str | None, Option(metavar="PATH", help="The generator's weights, from FOLDER.")] = None,
) -> None:
    """Say where the face models or a generator are on this machine."""
    from operabench.commands.locate import locate

    locate(name, folder, python, checkpoint)


@app.command()
def diff(
    old: Annotated[str, Argument(metavar="REV", help="A commit, branch or tag.")],
    new: Annotated[str | None, Argument(metavar="[REV]", help="Default: the workspace, as it was last run.")] = None,
    every_name: Annotated[bool, Option("--all", help="List every clip and person, not only a few.")] = False,
) -> None:
    """Say which clips and people changed, and compare the runs on their common test clips."""
    from operabench.commands.diff import diff

    diff(old, new, every_name)


@app.command()
def freeze(protocol: str) -> None:
    """Record a protocol's test clips, so that adding footage cannot change them."""
    from operabench.commands.freeze import freeze

    freeze(protocol)


@app.command()
def merge() -> None:
    """Settle a git merge's conflicts in dvc.lock and the other generated files."""
    from operabench.commands.merge import merge

    merge()


@app.command()
def cache(
    prune: Annotated[bool, Option("--prune", help="Remove decoded crops, and entries unused for 30 days.")] = False,
    older_than: Annotated[float | None, Option(metavar="DAYS", min=0, help="Prune by this age instead.")] = None,
) -> None:
    """Show the size of each cache, or prune them."""
    from operabench.commands.cache import cache

    cache(prune, older_than)


@app.command()
def ui(port: Annotated[int, Option(min=1, max=65535)] = 3000) -> None:
    """Serve Dagster's web interface for this workspace, on loopback."""
    from operabench.commands.ui import ui

    ui(port)


@app.command()
def extract(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Videos, stills and folders, or one manifest.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the tables go.")],
    face_models: FaceModels = None,
    frames: Annotated[int, Option(metavar="N", min=1, max=2000, help="Crops per clip.")] = 32,
    only: Annotated[Literal["frames"] | None, Option(help="Leave out sound and motion.")] = None,
    detector: Annotated[
        Literal["insightface", "cascade", "given"], Option(help="How faces are found.")
    ] = "insightface",
) -> None:
    """Extract crops, sound and motion to Parquet, with no workspace."""
    from operabench.commands.extract import extract
    from operadata.common.local_pool import fork_workers

    fork_workers()
    extract(paths, out, detector, face_models, frames, windows=only is None)


@app.command()
def sheets(dataset: DatasetName) -> None:
    """Write a contact sheet per clip, for checking a dataset by eye."""
    from operabench.commands.publish import sheets

    sheets(dataset)


@app.command()
def release(dataset: DatasetName, folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write a dataset as image folders, with metadata, split files and its card."""
    from operabench.commands.publish import release

    release(dataset, folder)


@app.command()
def import_scores(
    name: str,
    file: Annotated[Path, Argument(help="A CSV with `clip_id` or `path`, and `score`, which is higher for fakes.")],
    protocol: Annotated[str | None, Option(help="Whose splits to use. By default, the first with the dataset.")] = None,
    dataset: Annotated[str | None, Option(help="Whose clips they are, if the names do not tell.")] = None,
    supervision: Annotated[str | None, Option(help="For the tables, as are the next two.")] = None,
    pretraining: str | None = None,
    trained_on: str | None = None,
) -> None:
    """Add scores made elsewhere to the tables."""
    from operabench.commands.import_scores import import_scores

    stated = {"supervision": supervision, "pretraining": pretraining, "trained_on": trained_on}
    import_scores(name, file, protocol, dataset, stated)


@app.command()
def detectors(name: Annotated[str | None, Argument(help="List this detector's parameters instead.")] = None) -> None:
    """List the detectors, with what they train on, what they read and the weights they need."""
    from operabench.commands.detectors import list_detectors, list_parameters

    if name:
        list_parameters(name)
    else:
        list_detectors()


@app.command()
def predict(
    model: ModelFolder,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, videos and folders.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object per file.")] = False,
    face_models: TrainedFaceModels = None,
    explain: Annotated[bool, Option("--explain", help="Write heat maps, or give the score's terms.")] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where heat maps go.")] = Path("explanations"),
    as_is: Annotated[bool, Option("--as-is", help="Skip the transcode that the model's footage went through.")] = False,
) -> None:
    """Say of each image or video whether it is real or fake."""
    from operabench.commands.predict import predict

    predict(model, paths, as_json, face_models, out if explain else None, as_is)


@app.command()
def export(
    model: ModelFolder,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: exports/<the model's name>.")] = None,
    int8: Annotated[bool, Option("--int8", help="Also quantise it, and measure the change in AUC.")] = False,
) -> None:
    """Copy a model with its ONNX form, which is checked against PyTorch."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # The exporter warns of shapes that it cannot infer.
    from operabench.commands.export import export

    export(model, out, int8)


@app.command("app")
def inspect(
    models: Annotated[list[Path] | None, Argument(metavar="[MODEL]...", help="Default: this workspace's.")] = None,
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    face_models: TrainedFaceModels = None,
) -> None:
    """Serve a page for inspecting files, on loopback."""
    from operabench.app import serve

    serve(models or [], port, face_models)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        skip_last_collection()
