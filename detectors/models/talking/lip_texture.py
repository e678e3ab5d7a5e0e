"""A lip-sync detector: ridge regression on a frozen vision transformer's middle-layer features of the mouth."""

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.nn.functional import interpolate

from detectors.data.crops import Crops
from detectors.data.perturbations import Change, augment, unchanged
from detectors.models.backbones import Trunk, TrunkClassifier
from detectors.models.talking.redrawing import averaged_warps
from detectors.recipes.lip_texture import LipTexture
from operadata.clips import FAKE, REAL
from operadata.common.errors import InputError
from operadata.common.progress import progress
from operadata.faces.geometry import CROP_SIZE

LOWER_FACE, LIPS = (136, 72, 112), (152, 86, 84)
"""The top, left and side of each view in a 256 px crop. The lips are enlarged to the lower face's size."""
CLIP = ["dataset", "clip_id"]


class LipTextureDetector(TrunkClassifier[LipTexture]):
    def __init__(self, recipe: LipTexture) -> None:
        super().__init__(recipe, size=round(recipe.size * LOWER_FACE[2] / CROP_SIZE))
        net, depth = self.trunk.net, max(recipe.blocks)
        if not hasattr(net, "num_prefix_tokens") or len(net.blocks) < depth:
            raise InputError(f"lip-texture needs a ViT of at least {depth} blocks, not {recipe.backbone}.")
        if self.trunk.size % (patch := net.patch_embed.patch_size[0]):
            raise InputError(f"lip-texture: 7/16 of `size` must be a multiple of the backbone's {patch} px patches.")
        net.blocks = net.blocks[:depth]
        self.indices = sorted({block - 1 for block in recipe.blocks})
        self.head = nn.Linear(2 * len(self.indices) * net.num_features, 1)

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            whole = Trunk(self.trunk.name, self.trunk.size)
            whole.load_pretrained()
            weights = whole.state_dict()
            self.trunk.load_state_dict({name: weights[name] for name in self.trunk.state_dict()})

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images)).flatten()

    def features(self, images: Tensor) -> Tensor:
        """Returns the (B, width) mean patch tokens of the lower face, and of the lips averaged with their mirror."""
        lips = interpolate(self._view(images, LIPS), self.trunk.size, mode="bicubic").clamp(0, 1)
        lip_maps = (self._maps(lips) + self._maps(lips.flip(-1))) / 2
        return torch.cat([self.trunk.tap(self._maps(self.shown(images))), lip_maps], 1).mean((2, 3))

    def shown(self, images: Tensor) -> Tensor:
        return self._view(images, LOWER_FACE)

    def heat_layer(self) -> nn.Module:
        return self.trunk.tap

    def prepare(self, train: Crops) -> None:
        crops, seed = self.sample(train.thinned(self.recipe.crops_per_clip)), int(torch.randint(2**31, ()))
        perturb = augment if self.recipe.augment else unchanged
        imitations = self.crop_features(crops.reals(), lambda rng: [averaged_warps, *perturb(rng)], seed)
        self.fit_head(self.crop_features(crops, perturb, seed), imitations, crops.rows)

    @torch.no_grad()
    def crop_features(self, crops: Crops, change: Change, seed: int) -> pd.DataFrame:
        """Returns the features of each crop, indexed by dataset and clip."""
        self.eval()
        size = self.recipe.batch
        batches = crops.batches(self.needs, size, change=change, seed=seed)
        features = [
            self.features(batch.images).float().cpu()
            for batch in progress(batches, "features", "batch", len(range(0, len(crops), size)))
        ]
        index = pd.MultiIndex.from_frame(crops.rows[CLIP])
        return pd.DataFrame(torch.cat(features).numpy(), index)

    def fit_head(self, features: pd.DataFrame, imitations: pd.DataFrame, rows: pd.DataFrame) -> None:
        """Solves the head for the clips in `rows`, given `crop_features` of the clips and of the reals' imitations.

        The two classes weigh the same. So do the imitations and the true fakes, and the fakes of each source clip.
        """
        features, imitations = (crops.groupby(CLIP).mean() for crops in (features, imitations))
        clips = rows.drop_duplicates(CLIP).set_index(CLIP)
        reals, fakes = (clips[clips["label"] == label] for label in (REAL, FAKE))
        siblings = fakes.groupby(["dataset", "source"])["label"].transform("size")
        shares = 1 / siblings.where(fakes["source"] != "").fillna(1).to_numpy(float)
        weights = [np.ones(len(reals)), np.full(len(reals), 0.5 if len(fakes) else 1)]
        weights.append(shares * len(reals) / 2 / shares.sum() if len(fakes) else shares)
        parts = features.loc[reals.index], imitations.loc[reals.index], features.loc[fakes.index]
        values = np.concatenate(parts, dtype=float)
        targets = np.where(np.arange(len(values)) < len(reals), -1, 1)
        scaler = StandardScaler().fit(values)
        ridge = Ridge(self.recipe.penalty * values.shape[1])
        ridge.fit(scaler.transform(values), targets, np.concatenate(weights))
        slopes = ridge.coef_ / scaler.scale_
        bias = ridge.intercept_ - slopes @ scaler.mean_
        self.head.load_state_dict({"weight": torch.tensor(slopes[None]), "bias": torch.tensor([bias])})

    def _view(self, images: Tensor, square: tuple[int, int, int]) -> Tensor:
        top, left, side = (round(self.recipe.size * pixels / CROP_SIZE) for pixels in square)
        return images[..., top : top + side, left : left + side]

    def _maps(self, view: Tensor) -> Tensor:
        """Returns the chosen blocks' patch tokens as (B, blocks × width, H, W)."""
        pixels = (view - self.trunk.mean) / self.trunk.deviation
        return torch.cat(self.trunk.net.forward_intermediates(pixels, self.indices, intermediates_only=True), 1)
