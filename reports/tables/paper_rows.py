"""Which of a study's recipes play the parts of the two papers. Their parameters decide, and never their names."""

from collections.abc import Mapping
from typing import Any

BASELINES = {
    "ae-cnn": "AE-CNN",
    "deep-svdd": "DeepSVDD",
    "ganomaly": "GANomaly",
    "anogan": "AnoGAN",
    "draem": "DRAEM",
    "patchcore": "PatchCore",
    "fastflow": "FastFlow",
    "cutpaste": "CutPaste",
    "reverse-distillation": "Reverse Distillation",
    "cflow": "CFlow",
    "fatnet-style": "FATNet-style",
    "diffusion-ad": "DiffusionAD",
    "repdfd": "RepDFD",
}
REMOVED = {"frequency": "wo-F", "lsd": "wo-SD", "gpd": "wo-PD", "lrd": "wo-RD", "tcd": "wo-TD"}
Cast = dict[str, str]
"""A recipe's name by its row's label."""


def family(backbone: str) -> str:
    """Han's name for it, or else timm's."""
    names = {"efficientnet_b0": "EfficientNet", "xception": "Xception", "vit_base": "ViT"}
    return next((name for part, name in names.items() if part in backbone), backbone.partition(".")[0])


class Han:
    def __init__(self, recipes: Mapping[str, Any]) -> None:
        han = {name: recipe for name, recipe in recipes.items() if recipe.detector.startswith("han-")}
        families = {name: family(recipe.backbone) for name, recipe in han.items()}
        self.main = "EfficientNet" if "EfficientNet" in families.values() else next(iter(families.values()), "")
        pretrained = {name: recipe for name, recipe in han.items() if recipe.train_on == "pretrain"}
        tuned = {n: r for n, r in han.items() if n not in pretrained and getattr(r, "fusion", "score") == "score"}
        self.backbones = _first({name: families[name] for name, recipe in pretrained.items() if not recipe.start_from})
        self.training = _first(
            {
                name: f"aug={'df' if recipe.augment else 'none'}, adv={'pgd' if recipe.adversarial_weight else 'none'}"
                for name, recipe in pretrained.items()
                if recipe.start_from and families[name] == self.main
            }
        )
        by_reach = sorted(tuned, key=lambda name: len(tuned[name].reads))
        modalities = {
            name: "+".join(map(str.title, tuned[name].reads)) for name in by_reach if families[name] == self.main
        }
        self.modalities = _first(modalities)
        self.tuned_backbones = {families[name]: name for name in by_reach}
        self.plain = self.training.get("aug=none, adv=none") or self.backbones.get(self.main, "")
        strongest = ("aug=df, adv=pgd", "aug=df, adv=none", "aug=none, adv=pgd")
        self.robust = next((self.training[row] for row in strongest if row in self.training), "")
        self.tuned, self.visual = self.tuned_backbones.get(self.main, ""), self.modalities.get("Visual", "")
        self.baselines = _first({n: "MesoNet" for n, r in recipes.items() if r.detector == "mesonet"}) | self.backbones


class Sdda:
    def __init__(self, recipes: Mapping[str, Any]) -> None:
        sdda = {name: recipe for name, recipe in recipes.items() if recipe.detector == "sdda"}
        whole = [name for name, recipe in sdda.items() if recipe.epochs and not recipe.without]
        self.full = min(
            whole,
            key=lambda n: (sdda[n].targets != "encoder", sdda[n].spectrum != "range", sdda[n].alpha != 0.5),
            default="",
        )

        def differing(key: str) -> dict[str, Any]:
            """The value of each recipe that differs from the full one in that alone."""
            others = {name: recipe.model_dump(exclude={key}) for name, recipe in sdda.items()}
            return {name: getattr(sdda[name], key) for name in sdda if others[name] == others.get(self.full)}

        self.ablations = _first({name: REMOVED[part] for name, part in differing("without").items() if part})
        self.alphas = differing("alpha")
        self.untrained = next((name for name, epochs in differing("epochs").items() if not epochs), "")
        named = {name: BASELINES[recipe.detector] for name, recipe in recipes.items() if recipe.detector in BASELINES}
        self.baselines = _first({name: row for name, row in named.items() if recipes[name].one_class})
        self.supervised = _first({name: row for name, row in named.items() if not recipes[name].one_class})
        self.methods = self.baselines | {"SDDA": self.full}


def _first(labels: Mapping[str, str]) -> Cast:
    """The first recipe that has each label."""
    cast: Cast = {}
    for name, label in labels.items():
        cast.setdefault(label, name)
    return cast
