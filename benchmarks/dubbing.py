"""Measures `lip-texture` on people who had no part in its design. docs/dubbing.md gives the command and the results.

The backbone is frozen, so each crop's features are computed once, and only the head is fitted again for each row.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.common import HEADS, PACK, SHARED
from benchmarks.intervals import resampled, with_interval
from detectors.classifier import probability
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.data.perturbations import Change, unchanged
from detectors.deploy.conformal import FAKE, UNSURE, clip_verdicts
from detectors.deploy.footage_quality import QUALITY, quality_ranges, unfamiliar_quality
from detectors.engine.thresholds import fit_rules
from detectors.models.talking.lip_texture import CLIP, LipTextureDetector
from detectors.models.talking.redrawing import averaged_warps
from detectors.recipes.lip_texture import LipTexture
from operadata.clips import REAL, Clip
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction
from operadata.faces.config import Faces
from operadata.faces.mouths import mostly_hidden
from operadata.layouts.inventory import CLIP_LIST, read_inventory, with_hashes
from operadata.settings import FaceSettings, Sampling

SAMPLING, FOLDS = Sampling(count=8, windows=False), 5
GENERATORS = ("wav2lip", "diff2lip", "latentsync", "musetalk", "videoretalking")
HELD_OUT = -1
"""The `fold` of the people who were set aside."""


def people() -> pd.DataFrame:
    """Returns each person's collection and fold. A third of each collection is held out."""
    table, rng = pd.read_csv(SHARED / "data/lists/dubbing-sources.csv"), np.random.default_rng(0)
    held_out, design = [], []
    for _, names in table.groupby("collection")["identity"]:
        shuffled, third = rng.permutation(sorted(names)).tolist(), round(len(names) / 3)
        held_out += shuffled[:third]
        design += shuffled[third:]
    folds = dict.fromkeys(held_out, HELD_OUT) | {name: place % FOLDS for place, name in enumerate(design)}
    return table[["identity", "collection"]].assign(fold=table["identity"].map(folds))


def extract_others(data: Path, scratch: Path) -> Iterator[Path]:
    """Extracts the held-out clips at CRF 32 and the real clips from elsewhere, and yields each set's folder."""
    held_out = set(people().query("fold == @HELD_OUT")["identity"])
    built = [clip for clip in read_inventory(data / "videos" / CLIP_LIST) if clip.identity in held_out]
    root = SHARED / "data"
    files = [*root.glob("grid/*/*"), *HEADS.glob("*/real.mp4"), root / "opera/performance.mp4"]
    names = sorted(path.relative_to(root).as_posix() for path in files)
    others = with_hashes([Clip(name, name, REAL) for name in names], root, scratch / "hashes.json")
    job = Extraction(Faces(FaceSettings(), PACK), (SAMPLING,), "", embeddings=False)
    for name, clips, folder, crf in (("crf32", built, data, 32), ("elsewhere", others, root, 23)):
        summary = extract_dataset(clips, folder, scratch / name, scratch / "cache", replace(job, crf=crf))
        print(name, *summary.lines(), flush=True)
        yield scratch / name


@contextmanager
def opened(name: str, folder: Path, scratch: Path) -> Iterator[Crops]:
    """Yields an extracted set's crops, with each person's collection and fold. By default, a folder is a person."""
    clips = pd.read_parquet(folder / "clips.parquet").assign(dataset=name)
    clips["identity"] = clips["identity"].fillna(clips["clip_id"].str.rpartition("/")[0])
    clips = clips[[*CLIP, "label", "method", "identity", "source"]].merge(people(), how="left")
    with open_crops({name: folder}, clips, SAMPLING.name, scratch / "crops") as crops:
        measures = ["clip_id", "frame_index", "mouth_hidden", *QUALITY]
        yield Crops(crops.of_clips(clips).rows.merge(pd.read_parquet(folder / "frames", columns=measures)), crops.store)


@dataclass
class Experiment:
    """A detector with the features of every crop, from which any subset of the design people can be trained on."""

    detector: LipTextureDetector
    rows: pd.DataFrame
    features: pd.DataFrame
    imitations: pd.DataFrame

    @classmethod
    def of(cls, folders: Mapping[str, Path], scratch: Path) -> Experiment:
        """Computes the features of the extracted sets and the design reals' imitations, unless `scratch` has them."""
        detector = LipTextureDetector(LipTexture(detector="lip-texture")).eval()
        detector.load_pretrained()

        def features(name: str, crops: Crops, change: Change = unchanged) -> pd.DataFrame:
            if not (file := scratch / f"{name}.pkl").exists():
                detector.crop_features(crops, change, seed=0).to_pickle(file)
            return pd.read_pickle(file)

        rows, each = [], []
        for name, folder in folders.items():
            with opened(name, folder, scratch) as crops:
                rows.append(crops.rows)
                each.append(features(name, crops))
                if name == "dubbing":
                    design = crops.where(crops.rows["fold"] != HELD_OUT).reals()
                    imitations = features("imitations", design, lambda rng: [averaged_warps])
        return cls(detector, pd.concat(rows, ignore_index=True), pd.concat(each), imitations)

    def scores(self, allowed: pd.Series | bool = True) -> pd.DataFrame:
        """Trains one model a fold on the allowed design clips, and returns every clip's `score` and `verdict`.

        A design clip is scored by the model that left its fold out, and has no verdict, since it set the thresholds.
        Other clips get the mean of the models and its verdict, as in `predict`.
        """
        rows, detector = self.rows, self.detector
        design = (rows["dataset"] == "dubbing") & (rows["fold"] != HELD_OUT)
        clips, each, rules = rows.drop_duplicates(CLIP).set_index(CLIP), [], []
        for fold in range(FOLDS):
            val = design & allowed & (rows["fold"] == fold)
            detector.fit_head(self.features, self.imitations, rows[design & allowed & ~val])
            crops = rows.assign(score=probability(detector.head(torch.tensor(self.features.to_numpy())).flatten()))
            rules.append(fit_rules(crops[val][["score"]], rows[val].assign(group=rows["identity"]), detector.recipe))
            each.append(crops.groupby(CLIP)["score"].mean()[clips.index])
        scores, own = np.column_stack(each), clips.index.isin(pd.MultiIndex.from_frame(rows[design][CLIP]))
        found = clip_verdicts(scores, rules).set_index(clips.index)
        found.loc[own, "score"] = scores[own, clips["fold"][own].astype(int)]
        return clips.assign(score=found["score"], verdict=found["verdict"].mask(own)).reset_index()

    def unjudged(self) -> pd.DataFrame:
        """Returns whether `predict` would withhold each clip's verdict, for its `quality` or its hidden `mouth`."""
        ranges = [quality_ranges(self.rows.query(f"dataset == 'dubbing' and fold != {HELD_OUT}"))]
        clips = self.rows.groupby(CLIP)
        quality = clips[QUALITY].apply(lambda crops: any(unfamiliar_quality(crops, ranges)))
        return pd.DataFrame({"quality": quality, "mouth": clips["mouth_hidden"].apply(mostly_hidden)})


def auc(*tables: pd.DataFrame) -> str:
    people = pd.concat(tables)["identity"].nunique()
    return f"{with_interval(resampled(tables))}, {people} people, {sum(map(len, tables))} clips"


def verdicts(clips: pd.DataFrame) -> str:
    """Formats the shares of the clips that are called fake and unsure, and how many could not be judged."""
    given = clips["verdict"].mask(clips["quality"] | clips["mouth"], UNSURE)
    table = clips.assign(**{name: given == name for name in (FAKE, UNSURE)})
    figures = (f"{name} {table[name].sum()}, {with_interval(resampled([table], name))}" for name in (FAKE, UNSURE))
    return f"of {len(clips)}, {'; '.join(figures)}; quality {clips['quality'].sum()}, mouth {clips['mouth'].sum()}"


def with_sources(clips: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns one generator's fakes with the same people's real clips, so that the collection is no cue."""
    fakes = clips["method"] == method
    return clips[fakes | ((clips["label"] == REAL) & clips["identity"].isin(clips["identity"][fakes]))]


def report(experiment: Experiment) -> Iterator[str]:
    """Yields one line for each figure."""
    rows = experiment.rows
    full, reals_only = experiment.scores(), experiment.scores(rows["label"] == REAL)
    generators = {name: experiment.scores(rows["method"] != name) for name in GENERATORS}
    collections = pd.concat(
        experiment.scores(rows["collection"] != name).query("collection == @name")
        for name in rows["collection"].dropna().unique()
    )
    for side, relation in (("design", "!="), ("held out", "==")):
        chosen = f"dataset == 'dubbing' and fold {relation} {HELD_OUT}"
        yield f"{side}, all generators: {auc(full.query(chosen))}"
        left_out = {name: with_sources(table.query(chosen), name) for name, table in generators.items()}
        yield f"{side}, a generator left out: {auc(*left_out.values())}"
        yield from (f"  {name}: {auc(table)}" for name, table in left_out.items())
        yield f"{side}, a collection left out: {auc(collections.query(chosen))}"
        yield f"{side}, reals only: {auc(reals_only.query(chosen))}"
    yield f"held out, CRF 32: {auc(full[full['dataset'] == 'crf32'])}"
    judged = full.dropna(subset="verdict").join(experiment.unjudged(), on=CLIP)
    for (name, label), clips in judged.groupby(["dataset", "label"]):
        yield f"{name}, label {label}: {verdicts(clips)}"
    others = judged[judged["dataset"] == "elsewhere"]
    for name, clips in others.groupby(others["clip_id"].str.partition("/")[0]):
        yield f"  {name}: {verdicts(clips)}"


@torch.no_grad()
def main(workspace: Path, scratch: Path) -> None:
    data = workspace / "data/dubbing"
    folders = {"dubbing": data} | {folder.name: folder for folder in extract_others(data, scratch)}
    print(*report(Experiment.of(folders, scratch)), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Usage: python -m benchmarks.dubbing WORKSPACE SCRATCH_FOLDER")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
