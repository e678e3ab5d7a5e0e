"""Why a crop got its score: a Grad-CAM overlay from a classifier, and the score's terms from SDDA."""

import cv2
import numpy as np
import torch
from torch import Tensor

from detectors.base import Detector
from detectors.classifier import Classifier
from detectors.data.crops import Crops
from detectors.data.loading import Needs
from detectors.models.han.visual import VisualDetector
from detectors.models.sdda.model import SddaDetector
from operadata.faces.geometry import CROP_SIZE


def heat_map(detector: Detector, crop: Crops) -> np.ndarray | None:
    """The crop as RGB, redder where it speaks for a fake. Only a classifier has one."""
    if not isinstance(detector, Classifier):
        return None
    from pytorch_grad_cam.utils.image import show_cam_on_image

    images, large = (next(crop.batches(Needs(size), 1)).images for size in (detector.recipe.size, CROP_SIZE))
    picture = _pixels(detector.shown(large if detector.shown(images).shape == images.shape else images))
    picture, heat = (cv2.resize(values, (CROP_SIZE, CROP_SIZE)) for values in (picture, grad_cam(detector, images)))
    return show_cam_on_image(picture, heat, use_rgb=True, image_weight=0.6)


def grad_cam(detector: Classifier, image: Tensor) -> np.ndarray:
    """From (1, 3, size, size) to (size, size) in [0, 1]: ReLU(Σ_c mean(∂logit/∂A_c)·A_c), scaled to its maximum."""
    from pytorch_grad_cam import GradCAM

    # With its gates held, the gradient at Han's trunk weighs the map after squeeze-and-excitation.
    gates = [detector.excite] if isinstance(detector, VisualDetector) else []
    hooks = [gate.register_forward_hook(lambda *call: call[-1].detach()) for gate in gates]
    try:
        with torch.enable_grad(), GradCAM(detector, [detector.heat_layer()], detector.as_maps) as cam:
            return cam(image.clone().requires_grad_(), [lambda logit: logit])[0]
    finally:
        for hook in hooks:
            hook.remove()


@torch.no_grad()
def score_terms(detector: Detector, crops: Crops) -> dict[str, float] | None:
    """Their means over the crops, which add up to the mean score."""
    if not isinstance(detector, SddaDetector):
        return None
    parts = [detector.terms(batch.images) for batch in detector.read(crops)]
    return {name: torch.cat([part[name] for part in parts]).mean().item() for name in parts[0]}


def _pixels(images: Tensor) -> np.ndarray:
    return images[0].permute(1, 2, 0).contiguous().numpy()
