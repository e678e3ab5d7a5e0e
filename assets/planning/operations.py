"""The operations and size of each built-in detector. `make bench JOBS=operations` counts them again."""

from typing import NamedTuple

from detectors.recipe import Recipe


class Operations(NamedTuple):
    """GFLOPs are per crop, with two for each multiply-add."""

    train_gflops: float
    score_gflops: float
    megabytes: float


DETECTORS = {
    "ae-cnn": Operations(5.91, 1.99, 30.8),
    "anogan": Operations(2.27, 84, 25.4),
    "av-sync": Operations(3.84, 1.31, 6.79),
    "cflow": Operations(137, 70.2, 947),
    "cutpaste": Operations(13.9, 4.74, 46.9),
    "deep-svdd": Operations(10.7, 3.67, 2.08),
    "diffusion-ad": Operations(95.2, 31.8, 18.4),
    "draem": Operations(1190, 396, 390),
    "dynamics": Operations(0.0508, 0.0254, 0.0495),
    "fastflow": Operations(14.3, 7.49, 30.7),
    "fatnet-style": Operations(12.1, 4.09, 12.1),
    "ganomaly": Operations(93.3, 16.5, 755),
    "han-multimodal": Operations(2.6, 0.882, 34.9),
    "han-visual": Operations(2.3, 0.773, 23.4),
    "layernorm-tuned": Operations(25.6, 12.2, 86.5),
    "lip-texture": Operations(0, 4.4, 43.6),
    "mesonet": Operations(0.332, 0.12, 0.112),
    "mouth": Operations(0.749, 0.252, 16.2),
    "mouth-dynamics": Operations(0, 0.252, 16.3),
    "patchcore": Operations(0, 24.1, 99.9),
    "repdfd": Operations(330, 162, 1220),
    "reverse-distillation": Operations(117, 56.9, 356),
    "sbi": Operations(52.5, 8.78, 70.7),
    "sdda": Operations(12, 4.13, 0.962),
}
"""With each recipe's default parameters."""
BACKBONES = {
    "efficientnet_b0": (0.769, 16),
    "tf_efficientnet_b4": (3, 70),
    "legacy_xception": (9.1, 83),
    "resnet18": (3.63, 45),
    "resnet50": (8.17, 94),
    "wide_resnet50_2": (22.8, 267),
    "vit_tiny_patch16_224": (2.51, 22),
    "vit_small_patch14_dinov2": (12.2, 87),
    "vit_base_patch16_224": (35.1, 343),
    "vit_large_patch14_clip_quickgelu_224": (162, 1213),
    "ViT-L-14-quickgelu": (162, 1213),
    "ViT-B-16-quickgelu": (35.1, 343),
    "ViT-B-32-quickgelu": (8.82, 350),
}
"""The GFLOPs of a forward pass at 224 px, and the megabytes of weights."""
UNKNOWN = Operations(12, 4, 50)
FIXED_INPUT = ("av-sync", "dynamics", "repdfd")
"""The detectors whose cost does not depend on `size`."""
ADVERSARIAL = 4
"""Adversarial training adds a second update and three attack steps, each of which is two thirds of an update."""


def operations(recipe: Recipe) -> Operations:
    """Returns the default recipe's figures, scaled to this recipe's size, width, backbone and attacks."""
    if recipe.detector not in DETECTORS:
        return UNKNOWN

    def ratio(key: str) -> float:
        field = type(recipe).model_fields.get(key)
        return getattr(recipe, key) / field.default if field else 1

    work, weights = (ratio("width") ** 2,) * 2
    if recipe.detector not in FIXED_INPUT:
        work *= ratio("size") ** 2
    for key in {"backbone", "clip"} & type(recipe).model_fields.keys():
        default = BACKBONES[type(recipe).model_fields[key].default.partition(".")[0]]
        chosen = BACKBONES.get(getattr(recipe, key).partition(".")[0], default)
        work, weights = work * chosen[0] / default[0], weights * chosen[1] / default[1]
    train, score, megabytes = DETECTORS[recipe.detector]
    attacks = ADVERSARIAL if getattr(recipe, "adversarial_weight", 0) else 1
    return Operations(train * work * attacks, score * work * ratio("search_steps"), megabytes * weights)
