"""Explains a score, with a Grad-CAM heat map for classifiers and the score's terms for SDDA."""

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
    """Return the crop in RGB, redder where it raises the score, or None if the detector is not a classifier."""
    if not isinstance(detector, Classifier):
        return None
    from pytorch_grad_cam.utils.image import show_cam_on_image

    images, large = (next(crop.batches(Needs(size), 1)).images for size in (detector.recipe.size, CROP_SIZE))
    picture = _first_as_array(detector.shown(large if detector.shown(images).shape == images.shape else images))
    picture, heat = (cv2.resize(values, (CROP_SIZE, CROP_SIZE)) for values in (picture, grad_cam(detector, images)))
    return show_cam_on_image(picture, heat, use_rgb=True, image_weight=0.6)


def grad_cam(detector: Classifier, image: Tensor) -> np.ndarray:
    """Return the (size, size) Grad-CAM map of a (1, 3, size, size) image.

    The map is ReLU(Σ_c mean(∂logit/∂A_c)·A_c), scaled to [0, 1].
    """
    from pytorch_grad_cam import GradCAM

    # Detaching Han's squeeze-and-excitation gates makes the result equal Grad-CAM of the gated feature maps.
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
    """Return the mean of each of SDDA's terms over the crops, or None for any other detector."""
    if not isinstance(detector, SddaDetector):
        return None
    parts = [detector.terms(batch.images) for batch in detector.read(crops)]
    return {name: torch.cat([part[name] for part in parts]).mean().item() for name in parts[0]}


def _first_as_array(images: Tensor) -> np.ndarray:
    return images[0].permute(1, 2, 0).contiguous().numpy()
