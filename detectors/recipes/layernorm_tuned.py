"""Parameters of the LayerNorm-tuned encoder."""

from detectors.recipe import BatchSize, Epochs, Rate, TimmRecipe, Weight, register


@register("layernorm-tuned")
class LayerNormTuned(TimmRecipe):
    implementation = "detectors.models.layernorm_tuned:LayerNormDetector"
    supervision = "true fakes"
    version = 2

    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    epochs: Epochs = 30
    batch: BatchSize = 128
    lr: Rate = 3e-4
    weight_decay: Weight = 0.0
    alignment: Weight = 0.1
    uniformity: Weight = 0.5
