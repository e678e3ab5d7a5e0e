"""The layout of DeepfakeBench's preprocessed datasets, in which each video becomes frames/<video>/<n>.png."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from operadata.clips import Listing
from operadata.common.errors import InputError
from operadata.layouts import celeb_df, deeperforensics, dfdc, dfdc_preview, faceforensics
from operadata.layouts.files import join, subfolders
from operadata.layouts.published import Videos, choose
from operadata.layouts.registry import LAYOUTS, Options, register


class Crops(Videos):
    """Finds clips stored as folders of face crops."""

    def find(self, root: Path, folder: str, deep: bool = False) -> list[str]:
        return [self.path(folder, name) for name in subfolders(root / self.path(folder, ""))]

    def path(self, folder: str, name: str) -> str:
        return join(folder.removesuffix("/videos"), "frames", name)


CROPS = Crops()
# If a folder matches several datasets, the first is the default.
DATASETS: dict[str, tuple[Callable[[Path, Videos], object], Callable[[Path, Options, Videos], Listing]]] = {
    "deeperforensics": (deeperforensics.variants_in, deeperforensics.read_deeperforensics),
    "faceforensics": (faceforensics.has_faceforensics, faceforensics.read_faceforensics),
    "dfd": (faceforensics.has_dfd, faceforensics.read_dfd),
    "celeb-df": (celeb_df.has_celeb_df, celeb_df.read_celeb_df),
    "dfdc": (dfdc.has_dfdc, dfdc.read_dfdc),
    "dfdc-preview": (dfdc_preview.has_dfdc_preview, dfdc_preview.read_dfdc_preview),
}


def _datasets(root: Path) -> list[str]:
    return [name for name, (present, _) in DATASETS.items() if present(root, CROPS)]


@register(
    "deepfakebench",
    "DeepfakeBench's face crops",
    expects="one dataset's folder, such as rgb/FaceForensics++ or rgb/Celeb-DF-v2, with frames/<video>/<n>.png in it",
    recognise=lambda root: bool(_datasets(root)),
    terms="The crops are under the terms of the dataset that they were cut from.",
    options={"dataset": tuple(DATASETS), **faceforensics.QUALITY, "variant": deeperforensics.VARIANTS},
    rank=3,
)
def read_deepfakebench(root: Path, options: Options) -> Listing:
    if not (present := _datasets(root)):
        return Listing()
    name = choose(root, "dataset", options.get("dataset"), present, present[0])
    if unknown := options.keys() - {"dataset", *LAYOUTS[name].options}:
        raise InputError(f"{root} holds {LAYOUTS[name].title}, which has no option {min(unknown)!r}.")
    listing = DATASETS[name][1](root, options, CROPS)
    listing.clips = [replace(clip, cropped=True) for clip in listing.clips]
    return listing
