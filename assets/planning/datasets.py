"""The size of each dataset, from its inventory or its `render` settings. Nothing here opens a clip."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from assets.graph.graph import Graph
from operadata.clips import FAKE, REAL, Clip, is_still
from operadata.layouts.inventory import read_inventory
from operadata.schemas import WINDOW_S
from operadata.settings import Role, Sampling, SplitSettings


@dataclass(frozen=True)
class ClipSize:
    """The size of a dataset's mean clip."""

    frames: float
    seconds: float
    """Zero for stills and folders of frames, which have no windows."""
    megapixels: float

    def crops(self, sampling: Sampling) -> float:
        return min(sampling.count, max(1, self.frames / (sampling.every or 1)))

    def windows(self, sampling: Sampling) -> float:
        return min(self.crops(sampling), math.ceil(self.seconds / WINDOW_S)) if sampling.windows else 0


STILL, VIDEO = ClipSize(1, 0, 0.3), ClipSize(250, 10, 0.3)
"""The sizes that are assumed until a dry run has opened some of the dataset's clips."""


@dataclass(frozen=True)
class DatasetSize:
    reals: float
    fakes: float
    clip: ClipSize
    published: Mapping[str, float] = field(default_factory=dict)
    """The share of the clips in each published split."""

    @property
    def clips(self) -> float:
        return self.reals + self.fakes

    def split(self, name: str, role: Role, settings: SplitSettings) -> DatasetSize:
        """Returns the expected size of one split of one fold."""
        if settings.kind == "official" and self.published:
            share = self.published.get(name, 0)
        elif role == "test":
            share = name == "test"
        else:
            share = {"test": 1, "val": settings.val, "train": settings.folds - 1 - settings.val}[name] / settings.folds
        return replace(self, reals=self.reals * share, fakes=self.fakes * share)


def listed_clips(graph: Graph, dataset: str) -> list[Clip]:
    """Returns the dataset's usable clips before any forging. Those of a rendered dataset need not exist yet."""
    if render := graph.study.datasets[dataset].render:
        return [Clip(str(number), "", REAL, str(number)) for number in range(render.identities)]
    return [clip for clip in read_inventory(graph.workspace.inventory(dataset)) if not clip.problem]


def dataset_size(graph: Graph, dataset: str, clip: ClipSize | None) -> DatasetSize:
    """Returns the dataset's size before any forging. `clip` is the measured size of its mean clip, if there is one."""
    clips, render = listed_clips(graph, dataset), graph.study.datasets[dataset].render
    labels, splits = Counter(clip.label for clip in clips), Counter(clip.split for clip in clips)
    published = {split: count / len(clips) for split, count in splits.items() if split}
    if render:
        clip = ClipSize(25 * render.seconds, render.seconds, 0.1)
    return DatasetSize(labels[REAL], labels[FAKE], clip or _assumed(clips), published)


def _assumed(clips: Sequence[Clip]) -> ClipSize:
    return STILL if 2 * sum(is_still(clip.member or clip.path) for clip in clips) > len(clips) else VIDEO
