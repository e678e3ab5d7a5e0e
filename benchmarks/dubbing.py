"""Measures `lip-texture` on people who had no part in its design. docs/dubbing.md gives the command and the results.

The backbone is frozen, so each crop's features are computed once, and only the head is fitted again for each row.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.common import HEADS, PACK, SHARED
from detectors.classifier import probability
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.engine.devices import training_precision
from detectors.engine.thresholds import fit_threshold
from detectors.models.talking.lip_texture import CLIP, LipTextureDetector
from detectors.models.talking.redrawing import averaged_warps
from detectors.recipes.lip_texture import LipTexture
from operadata.clips import REAL, Clip
from operadata.common.progress import progress
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction
from operadata.faces.config import Faces
from operadata.layouts.inventory import CLIP_LIST, read_inventory, with_hashes
from operadata.settings import FaceSettings, Sampling

SAMPLING, FOLDS, RESAMPLES = Sampling(count=8, windows=False), 5, 1000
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
        yield crops.of_clips(clips)


@dataclass
class Experiment:
    """A detector with the features of every crop, from which any subset of the design people can be trained on."""

    detector: LipTextureDetector
    rows: pd.DataFrame
    features: torch.Tensor
    imitations: pd.DataFrame

    @classmethod
    def of(cls, data: Path, scratch: Path) -> Experiment:
        """Computes the features of the extracted dubbing set in `data`, and of its design reals' imitations."""
        detector = LipTextureDetector(LipTexture(detector="lip-texture")).eval()
        detector.load_pretrained()
        with opened("dubbing", data, scratch) as crops:
            design = crops.where(crops.rows["fold"] != HELD_OUT)
            with training_precision(detector.device, allowed=True):
                imitations = detector.clip_features(design.reals(), lambda rng: [averaged_warps], seed=0)
            experiment = cls(detector, crops.rows[:0], torch.empty(0), imitations)
            experiment.add(crops)
        return experiment

    def add(self, crops: Crops) -> None:
        """Adds the features of more crops. They are computed in bfloat16 where the CPU has it."""
        detector = self.detector
        batches = progress(detector.read(crops), "features", "batch", len(detector.reading_groups(crops)))
        with training_precision(detector.device, allowed=True):
            self.features = torch.cat([self.features, *(detector.features(batch.images).float() for batch in batches)])
        self.rows = pd.concat([self.rows, crops.rows], ignore_index=True)

    def scores(self, allowed: pd.Series | bool = True) -> pd.DataFrame:
        """Trains one model a fold on the allowed design clips, and returns a row for every clip.

        A design clip is scored by the model that left its fold out. Other clips get the mean of the models, as in
        `predict`. `threshold` is the default one, and `strict` the one for 5% false positives.
        """
        rows = self.rows
        design = (rows["dataset"] == "dubbing") & (rows["fold"] != HELD_OUT)
        means = pd.DataFrame(self.features.numpy(), pd.MultiIndex.from_frame(rows[CLIP])).groupby(CLIP).mean()
        scored = []
        for fold in range(FOLDS):
            own = design & (rows["fold"] == fold)
            self.detector.fit_head(means, self.imitations, rows[design & allowed & ~own])
            crops = rows.assign(score=probability(self.detector.head(self.features).flatten()).numpy())
            val = crops[own & allowed]
            for name, one_class in (("threshold", False), ("strict", True)):
                columns = (val[column].to_numpy() for column in ("score", "label"))
                crops[name] = fit_threshold(*columns, one_class, val["clip_id"].to_numpy())[0]
            scored.append(crops[own | ~design])
        averaged = pd.concat(scored).groupby(CLIP)[["score", "threshold", "strict"]].mean()
        return rows.drop_duplicates(CLIP).join(averaged, on=CLIP)


def with_interval(tables: Sequence[pd.DataFrame], flagged_at: str | None = None) -> str:
    """Formats the tables' mean video AUC, or share of flagged clips, with a 95% bootstrap interval over people."""
    names = sorted({name for table in tables for name in table["identity"]})
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    counts, figures = np.vstack([np.ones(len(names)), draws]), []
    for table in tables:
        weights, scores = counts[:, np.searchsorted(names, table["identity"])], table["score"].to_numpy()
        if flagged_at:
            figures.append(weights @ (scores >= table[flagged_at].to_numpy()) / weights.sum(1))
        else:
            fake = table["label"].to_numpy(bool)
            wins = (np.sign(scores[fake, None] - scores[~fake]) + 1) / 2
            pairs = weights[:, fake].sum(1) * weights[:, ~fake].sum(1)
            figures.append((weights[:, fake] @ wins * weights[:, ~fake]).sum(1) / pairs)
    value, *resampled = np.mean(figures, axis=0)
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return f"{value:.3f} ({low:.3f} to {high:.3f}), {len(names)} people, {sum(map(len, tables))} clips"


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
        clips = full.query(chosen)
        yield f"{side}, all generators: {with_interval([clips])}"
        left_out = {name: with_sources(table.query(chosen), name) for name, table in generators.items()}
        yield f"{side}, a generator left out: {with_interval(list(left_out.values()))}"
        yield from (f"  {name}: {with_interval([table])}" for name, table in left_out.items())
        yield f"{side}, a collection left out: {with_interval([collections.query(chosen)])}"
        yield f"{side}, reals only: {with_interval([reals_only.query(chosen)])}"
        for threshold in ("threshold", "strict"):
            for label, table in clips.groupby("label"):
                yield f"{side}, label {label} flagged at {threshold}: {with_interval([table], threshold)}"
    compressed, others = (full[full["dataset"] == name] for name in ("crf32", "elsewhere"))
    yield f"held out, CRF 32: {with_interval([compressed])}"
    for threshold in ("threshold", "strict"):
        reals = compressed[compressed["label"] == REAL]
        yield f"held out, CRF 32, label 0 flagged at {threshold}: {with_interval([reals], threshold)}"
        yield f"elsewhere, flagged at {threshold}: {with_interval([others], threshold)}"
        for name, table in others.groupby(others["clip_id"].str.partition("/")[0]):
            yield f"  {name}: {(table['score'] >= table[threshold]).sum()} of {len(table)}"


@torch.no_grad()
def main(workspace: Path, scratch: Path) -> None:
    data = workspace / "data/dubbing"
    experiment = Experiment.of(data, scratch)
    for folder in extract_others(data, scratch):
        with opened(folder.name, folder, scratch) as crops:
            experiment.add(crops)
    print(*report(experiment), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Usage: python -m benchmarks.dubbing WORKSPACE SCRATCH_FOLDER")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
