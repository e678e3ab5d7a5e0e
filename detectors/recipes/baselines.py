"""Parameters of the baselines that SDDA is compared with."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from detectors.recipe import BlendingRecipe, Epochs, Rate, Recipe, Size, Supervision, TimmRecipe, Weight, register
from operadata.settings import Count

Width = Annotated[int, Field(ge=1, le=512)]
Depth = Annotated[int, Field(ge=1, le=48)]
MultipleOf32 = Annotated[int, Field(ge=32, le=1024, multiple_of=32)]
PowerOfTwo = Literal[32, 64, 128, 256, 512]
TAGS = {"resnet18": "a1_in1k", "wide_resnet50_2": "racm_in1k"}


class Baseline(Recipe):
    supervision: ClassVar[Supervision] = "reals only"
    differentiable = False

    epochs: Epochs = 100
    patience: Count | None = 20
    weight_decay: Weight = 0.0


class EmbeddingBaseline(Baseline):
    """A baseline whose embeddings SDDA's paper plots."""

    @property
    def embeds(self) -> bool:
        return True


class ResNetBaseline(Baseline):
    """A baseline that uses the feature maps of a frozen ImageNet ResNet."""

    size: MultipleOf32 = 256
    backbone: Literal["resnet18", "wide_resnet50_2"] = "wide_resnet50_2"
    pretrained: bool = True

    @property
    def weights(self) -> str | None:
        return f"timm/{self.backbone}.{TAGS[self.backbone]}" if self.pretrained else None


@register("ae-cnn")
class AeCnn(Baseline):
    implementation = "detectors.models.baselines.autoencoder:AutoencoderDetector"

    size: MultipleOf32 = 256
    lr: Rate = 1e-3
    width: Width = 32
    latent: Width = 128


@register("deep-svdd")
class DeepSvdd(EmbeddingBaseline):
    implementation = "detectors.models.baselines.deep_svdd:DeepSvddDetector"

    size: MultipleOf32 = 256
    lr: Rate = 1e-4
    weight_decay: Weight = 5e-7
    width: Width = 32
    latent: Width = 128
    warm_up_steps: Annotated[int, Field(ge=0)] = 2000
    """Updates of pretraining as an autoencoder, before the centre is fixed."""


@register("ganomaly")
class Ganomaly(Baseline):
    implementation = "detectors.models.baselines.ganomaly:GanomalyDetector"

    size: PowerOfTwo = 256
    width: Width = 64
    latent: Width = 100


@register("anogan")
class AnoGan(Baseline):
    implementation = "detectors.models.baselines.anogan:AnoGanDetector"

    size: PowerOfTwo = 64
    width: Width = 64
    latent: Width = 100
    search_steps: Count = 100


@register("draem")
class Draem(Baseline):
    implementation = "detectors.models.baselines.draem:DraemDetector"
    supervision = "reals with synthetic defects"

    size: MultipleOf32 = 256
    batch: Annotated[int, Field(ge=2)] = 8
    lr: Rate = 1e-4
    width: Annotated[int, Field(ge=2, le=512, multiple_of=2)] = 128
    """The base width of the reconstructive network. The discriminative network has half of it."""


@register("patchcore")
class PatchCore(ResNetBaseline, EmbeddingBaseline):
    implementation = "detectors.models.baselines.patchcore:PatchCoreDetector"

    epochs: Literal[0] = 0
    updates: Literal[0] | None = None
    statistics_crops: Count = 1000
    coreset: Annotated[float, Field(gt=0, le=1)] = 0.01
    """The fraction of the training patches that the memory bank keeps."""


@register("fastflow")
class FastFlow(ResNetBaseline):
    implementation = "detectors.models.baselines.flows:FastFlowDetector"

    backbone: Literal["resnet18", "wide_resnet50_2"] = "resnet18"
    lr: Rate = 1e-3
    weight_decay: Weight = 1e-5
    depth: Depth = 8


@register("cflow")
class CFlow(ResNetBaseline):
    implementation = "detectors.models.baselines.flows:CFlowDetector"

    lr: Rate = 1e-4
    depth: Depth = 8


@register("reverse-distillation")
class ReverseDistillation(ResNetBaseline):
    implementation = "detectors.models.baselines.reverse_distillation:DistillationDetector"

    lr: Rate = 5e-3


@register("cutpaste")
class CutPaste(Baseline, TimmRecipe):
    implementation = "detectors.models.baselines.cutpaste:CutPasteDetector"
    supervision = "reals with synthetic defects"

    backbone: str = "resnet18.a1_in1k"
    size: Size = 256
    lr: Rate = 0.03
    weight_decay: Weight = 3e-5


@register("diffusion-ad")
class DiffusionAd(EmbeddingBaseline):
    implementation = "detectors.models.baselines.diffusion:DiffusionDetector"
    supervision = "reals with synthetic defects"

    size: MultipleOf32 = 128
    batch: Annotated[int, Field(ge=2)] = 16
    lr: Rate = 1e-4
    segmenter_lr: Rate = 1e-5
    width: Annotated[int, Field(ge=4, le=512, multiple_of=4)] = 64


class ClassifierBaseline(BlendingRecipe, Baseline):  # type: ignore[override]
    batch: Annotated[int, Field(ge=2, multiple_of=2)] = 32


@register("fatnet-style")
class FatnetStyle(ClassifierBaseline):
    implementation = "detectors.models.baselines.fatnet_style:FatnetStyleDetector"

    size: MultipleOf32 = 256
    lr: Rate = 1e-4
    weight_decay: Weight = 1e-2
    width: Annotated[int, Field(ge=3, le=1536, multiple_of=3)] = 192
    depth: Depth = 6


@register("repdfd")
class RepDfd(ClassifierBaseline):
    implementation = "detectors.models.baselines.repdfd:RepDfdDetector"

    size: Size = 156
    """The side of the face inside CLIP's input. The rest of the input is the learned border."""
    lr: Rate = 1.0
    clip: Annotated[str, Field(pattern=r"^[\w.-]+$")] = "ViT-L-14-quickgelu"
    """One of OpenCLIP's architectures."""
    clip_weights: str = "openai"
    """One of its tags for that architecture, or a safetensors file."""

    @property
    def weights(self) -> str | None:
        return f"CLIP {self.clip} ({self.clip_weights.rpartition('/')[2]})"

    @property
    def weights_file(self) -> str | None:
        return self.clip_weights if self.clip_weights.endswith(".safetensors") else None

    def download_weights(self) -> Path:
        from detectors.downloads import clip_weights

        return clip_weights(self.clip, self.clip_weights)
