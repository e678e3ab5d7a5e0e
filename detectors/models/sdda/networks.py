"""The networks that SDDA's descriptors can come from. Each maps images in [0, 1] to its layers 2, 3 and 4."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from detectors.downloads import fan_weights
from detectors.models.backbones import create_backbone
from operadata.common.errors import InputError

WIDTHS = (3, 56, 64, 112, 136)


class Encoder(nn.ModuleList):
    """SDDA's own. It has no biases and no affine normalisation: either would let it map every crop to the centre."""

    def __init__(self) -> None:
        super().__init__(
            nn.Sequential(
                nn.Conv2d(before, after, 3, stride=2 if number else 1, padding=1, bias=False),
                nn.BatchNorm2d(after, affine=False),
                nn.LeakyReLU(0.2, inplace=True),
            )
            for number, (before, after) in enumerate(pairwise(WIDTHS))
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = []
        for layer in self:
            maps.append(x := layer(x))
        return maps[1:]


class FanLayers(nn.Module):
    """The four layers before the hourglasses of the face alignment network (Bulat and Tzimiropoulos 2017).

    The attributes have the names that its published weights use.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3), nn.BatchNorm2d(64)
        self.conv2, self.conv3, self.conv4 = (_FanBlock(*widths) for widths in pairwise((64, 128, 128, 256)))

    def forward(self, x: Tensor) -> list[Tensor]:
        second = self.conv2(self.bn1(self.conv1(x)).relu())
        third = self.conv3(avg_pool2d(second, 2))
        return [second, third, self.conv4(third)]

    def load_pretrained(self) -> None:
        path = fan_weights()
        try:
            weights = torch.load(path, "cpu", weights_only=True)
            self.load_state_dict({name: values for name, values in weights.items() if name in self.state_dict()})
        except Exception as error:  # Unpickling, unzipping and loading have no narrower common base class.
            raise InputError(f"{path} does not hold FAN's weights. Delete it to download them again.") from error


class _FanBlock(nn.Module):
    """A residual block that concatenates three successive convolutions, of a half and two quarters of its width."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        for number, (before, after) in enumerate(pairwise((inputs, width // 2, width // 4, width // 4)), 1):
            self.add_module(f"bn{number}", nn.BatchNorm2d(before))
            self.add_module(f"conv{number}", nn.Conv2d(before, after, 3, padding=1, bias=False))
        projection = nn.BatchNorm2d(inputs), nn.ReLU(), nn.Conv2d(inputs, width, 1, bias=False)
        self.downsample = nn.Sequential(*projection if inputs != width else ())

    def forward(self, x: Tensor) -> Tensor:
        parts = [x]
        for number in (1, 2, 3):
            parts.append(getattr(self, f"conv{number}")(getattr(self, f"bn{number}")(parts[-1]).relu()))
        return torch.cat(parts[1:], 1) + self.downsample(x)


class TimmLayers(nn.Module):
    """The second to fourth feature levels of a timm model. In a vision transformer, each block is a level."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        self.name, self.size = name, size
        self.net = self._create(pretrained=False)
        self.register_buffer("mean", torch.tensor(self.net.pretrained_cfg["mean"]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(self.net.pretrained_cfg["std"]).view(3, 1, 1))

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = self.net((x - self.mean) / self.deviation)
        return [each.movedim(-1, 1) if getattr(self.net, "output_fmt", "NCHW") == "NHWC" else each for each in maps]

    def load_pretrained(self) -> None:
        self.net.load_state_dict(self._create(pretrained=True).state_dict())

    def _create(self, pretrained: bool) -> Any:
        return create_backbone(self.name, self.size, pretrained, features_only=True, out_indices=(1, 2, 3))
