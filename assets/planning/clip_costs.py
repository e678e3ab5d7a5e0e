"""The seconds that one core takes for one clip, as fitted on an AMD EPYC. A dry run corrects them by a factor."""

import math
from collections.abc import Sequence

from assets.planning.datasets import ClipSize
from assets.study.parameters import Dataset, Study
from operadata.forgers.registry import is_external
from operadata.schemas import MOTION_FRAMES
from operadata.settings import Sampling

DECODE_S, ENCODE_S, PAINT_S = 0.003, 0.03, 0.02
"""For one megapixel of one frame."""
DRAW_S, FLOW_S, FOLLOW_S = 0.008, 0.003, 0.005
"""For one frame: to render it, to measure its motion, and to follow a face into it."""
CROP_S, FIND_S = 0.008, 0.015
"""For one crop: to cut and store it, and to detect its face."""
CLIP_S = 0.03
GENERATOR_S = 0.2
"""For one frame of an external generator, such as Wav2Lip, on a GPU. This is a guess, and it is never measured."""


def render_seconds(clip: ClipSize) -> float:
    return 0.2 + clip.frames * DRAW_S


def transcode_seconds(clip: ClipSize) -> float:
    return CLIP_S + clip.frames * clip.megapixels * (DECODE_S + ENCODE_S)


def forge_seconds(clip: ClipSize, dataset: Dataset, finds_faces: bool) -> float:
    """Returns the time to transcode one real clip, and to make its built-in fakes, which are encoded about twice."""
    forgers = sum(not is_external(name) for name in dataset.forge)
    following = clip.frames * FOLLOW_S * (finds_faces and bool(dataset.forge))
    return (1 + 2 * forgers) * transcode_seconds(clip) + forgers * clip.frames * clip.megapixels * PAINT_S + following


def generator_seconds(clip: ClipSize, dataset: Dataset) -> float:
    """Returns the time to make one real clip's fakes with external generators."""
    return sum(map(is_external, dataset.forge)) * clip.frames * GENERATOR_S


def extract_seconds(clip: ClipSize, samplings: Sequence[Sampling], finds_faces: bool) -> float:
    crops, windows = extracted(clip, samplings)
    moving = min(clip.frames, windows * MOTION_FRAMES) * (FLOW_S + FOLLOW_S * finds_faces)
    return CLIP_S + clip.frames * clip.megapixels * DECODE_S + crops * (CROP_S + FIND_S * finds_faces) + moving


def extracted(clip: ClipSize, samplings: Sequence[Sampling]) -> tuple[float, float]:
    """Returns how many crops and windows these samplings take from the clip. A shared frame counts once."""
    missed = math.prod(1 - clip.crops(sampling) / clip.frames for sampling in samplings)
    return clip.frames * (1 - missed), max(clip.windows(sampling) for sampling in samplings)


def finds_faces(study: Study, dataset: str) -> bool:
    return study.faces.detector != "given" and not study.datasets[dataset].render
