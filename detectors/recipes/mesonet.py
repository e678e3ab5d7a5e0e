"""Parameters of MesoNet."""

from detectors.recipe import Rate, Recipe, Weight, register


@register("mesonet")
class MesoNet(Recipe):
    implementation = "detectors.models.mesonet:MesoDetector"
    supervision = "true fakes"
    architecture = ("size",)

    lr: Rate = 1e-3
    weight_decay: Weight = 0.0
