"""RepDFD (Lin et al., arXiv:2409.02664): a learned border around the face reprograms a frozen CLIP."""

import logging
from pathlib import Path

import open_clip
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from detectors.base import NotRun
from detectors.models.baselines.base import BlendingClassifier
from detectors.recipes.baselines import RepDfd
from operadata.common.errors import InputError

PROMPTS = ("A real photo of a person", "A fake photo of a person")


class RepDfdDetector(BlendingClassifier[RepDfd]):
    """The prompts are fixed, so it stores their two embeddings and not CLIP's text encoder."""

    texts: Tensor
    frame: Tensor

    def __init__(self, recipe: RepDfd) -> None:
        super().__init__(recipe)
        config = _config(recipe.clip)
        side = config["vision_cfg"]["image_size"]
        if recipe.size >= side:
            raise InputError(f"repdfd: `size` is {recipe.size}, which leaves no border in CLIP's {side} px.")
        self.visual = _clip(recipe.clip, None).visual.requires_grad_(False)
        self.margins = ((side - recipe.size) // 2, (side - recipe.size + 1) // 2) * 2
        self.border = nn.Parameter(torch.zeros(3, side, side))
        self.register_buffer(
            "frame", pad(torch.zeros(recipe.size, recipe.size), self.margins, value=1), persistent=False
        )
        self.register_buffer("texts", torch.zeros(len(PROMPTS), config["embed_dim"]))

    @classmethod
    def require(cls, recipe: RepDfd) -> None:
        _checkpoint(recipe)

    @torch.no_grad()
    def load_pretrained(self) -> None:
        clip = _clip(self.recipe.clip, _checkpoint(self.recipe))
        self.visual.load_state_dict(clip.visual.state_dict())
        tokens = open_clip.get_tokenizer(self.recipe.clip)(PROMPTS)
        self.texts.copy_(clip.encode_text(tokens, normalize=True) * clip.logit_scale.exp())

    def forward(self, images: Tensor) -> Tensor:
        colours = open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD
        mean, deviation = (images.new_tensor(values).view(3, 1, 1) for values in colours)
        framed = pad((images - mean) / deviation, self.margins) + self.border * self.frame
        return normalize(self.visual(framed).float()) @ (self.texts[1] - self.texts[0])

    def shown(self, images: Tensor) -> Tensor:
        return pad(images, self.margins)

    def notes(self) -> list[str]:
        return ["its prompts are fixed, where the original puts a face embedding into one"]


def _config(name: str) -> dict:
    if name not in open_clip.list_models():
        raise InputError(f"repdfd: OpenCLIP has no architecture named {name!r}.")
    return open_clip.get_model_config(name)


def _clip(name: str, checkpoint: str | None) -> open_clip.CLIP:
    logging.getLogger("open_clip").setLevel(logging.ERROR)  # It warns of a model that is built before its weights load.
    return open_clip.create_model(name, checkpoint, pretrained_text=False).eval()


def _checkpoint(recipe: RepDfd) -> str:
    """Returns the file of CLIP weights, which is downloaded if `clip_weights` is a tag."""
    _config(recipe.clip)
    if not recipe.weights_file:
        return str(recipe.download_weights())
    path = Path(recipe.weights_file).expanduser()
    if not path.is_file():
        raise NotRun(f"its CLIP weights, {path.name}, are not on this machine")
    return str(path)
