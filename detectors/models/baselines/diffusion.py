"""DiffusionAD (Zhang et al., arXiv:2303.08730): one-step denoising restores a crop, and a segmenter compares them."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, smooth_l1_loss
from torchvision.ops import sigmoid_focal_loss

from detectors.classifier import probability
from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline
from detectors.models.baselines.defects import with_defects
from detectors.models.baselines.unet import UNet
from detectors.recipes.baselines import DiffusionAd

STEPS, MILD, SEVERE = 1000, 200, 400
SPLIT_STEP = 300
"""In training, the mild noise step is drawn from below this step and the severe one from above it."""
GUIDANCE, FOCAL_WEIGHT, TOP_PIXELS = 1.0, 5.0, 50


class DiffusionDetector(Baseline[DiffusionAd]):
    networks = ("",)
    kept: Tensor
    noise: Tensor

    def __init__(self, recipe: DiffusionAd) -> None:
        super().__init__(recipe)
        self.denoiser = UNet(3, 3, recipe.width, timed=True)
        self.segmenter = UNet(6, 1, recipe.width, timed=False)
        self.register_buffer("kept", (1 - torch.linspace(1e-4, 0.02, STEPS)).cumprod(0))  # ᾱ
        # Every crop is scored with the same noise, so that a score does not depend on its batch.
        self.register_buffer("noise", torch.randn(2, 3, recipe.size, recipe.size))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each pixel's defect logit, (B, 1, S, S), and the segmenter's deepest features, (B, width)."""
        x, ones = 2 * images - 1, torch.ones_like(images[:, 0, 0, 0], dtype=torch.long)
        restored, _ = self._restore(x, MILD * ones, SEVERE * ones, self.noise[0], self.noise[1])
        logits, deepest = self.segmenter(torch.cat([x, restored], 1))
        return logits, deepest.mean((2, 3))

    def embed(self, images: Tensor) -> Tensor:
        return self(images)[1]

    def loss(self, batch: Batch) -> Tensor:
        defective, masks = with_defects(batch.images)
        x, count = 2 * defective - 1, len(defective)
        mild, severe = (
            torch.randint(*span, (count,), device=self.device) for span in ((0, SPLIT_STEP), (SPLIT_STEP, STEPS))
        )
        noise = torch.randn(2, *x.shape, device=self.device)
        restored, estimated = self._restore(x, mild, severe, noise[0], noise[1])
        logits = self.segmenter(torch.cat([x, restored], 1))[0]
        focal = sigmoid_focal_loss(logits, masks, alpha=-1, reduction="mean")
        denoising = 2 * mse_loss(estimated[:, ::2], noise[:, ::2])  # Only on the images without defects.
        return denoising + FOCAL_WEIGHT * focal + smooth_l1_loss(logits.sigmoid(), masks)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": probability(self(batch.images)[0].flatten(1).topk(TOP_PIXELS).values).mean(1)}

    def optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        segmenter = {"params": self.segmenter.parameters(), "lr": recipe.segmenter_lr}
        groups = [{"params": self.denoiser.parameters()}, segmenter]
        return torch.optim.Adam(groups, recipe.lr, weight_decay=recipe.weight_decay, fused=True)  # type: ignore[arg-type]

    def _restore(self, x: Tensor, mild: Tensor, severe: Tensor, slight: Tensor, heavy: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the restoration from the mild step, guided by that from the severe one, and both noise estimates."""
        signal, sigma = self._scales(severe)
        very_noisy = signal * x + sigma * heavy
        heavy_estimate = self.denoiser(very_noisy, severe)[0]
        guide = ((very_noisy - sigma * heavy_estimate) / signal).clamp(-1, 1)
        signal, sigma = self._scales(mild)
        noisy = signal * x + sigma * slight
        estimate = self.denoiser(noisy, mild)[0]
        guided = estimate - GUIDANCE * sigma * (signal * guide + sigma * estimate - noisy)
        return ((noisy - sigma * guided) / signal).clamp(-1, 1), torch.stack([estimate, heavy_estimate])

    def _scales(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        kept = self.kept[steps][:, None, None, None]
        return kept.sqrt(), (1 - kept).sqrt()
