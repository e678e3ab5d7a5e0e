"""The detector that wraps a classifier from elsewhere. It makes no update, and saves a copy of the whole network."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from detectors.base import Detector
from detectors.classifier import probability
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.pretrained import exported_model, onnx_model, timm_model, transformers_model
from detectors.models.pretrained.files import locate
from detectors.models.pretrained.network import Description
from detectors.recipes.pretrained import Pretrained
from operadata.common.errors import InputError

FORMATS = {
    module.__name__.rpartition(".")[2]: module
    for module in (exported_model, onnx_model, timm_model, transformers_model)
}
FAKE_LABEL = re.compile(r"(?!no[nt]?(\b|_|fake|deep)).*fake", re.IGNORECASE)
MAX_LISTED_LABELS = 10


class PretrainedDetector(Detector[Pretrained]):
    """Its network is built in `prepare`, or when saved weights are loaded, because only those say what it is."""

    description: Description
    network: nn.Module
    anchor: Tensor

    def __init__(self, recipe: Pretrained) -> None:
        super().__init__(recipe)
        self.register_buffer("anchor", torch.zeros(1), persistent=False)
        self.in_pytorch = recipe.suffix != ".onnx"
        self.networks = ("",) if self.in_pytorch else ()  # type: ignore[misc]

    @property
    def device(self) -> torch.device:
        return self.anchor.device if self.in_pytorch else torch.device("cpu")

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([self.anchor])

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError("a pretrained model is not trained")

    def prepare(self, train: Crops) -> None:
        self.read_model()

    def read_model(self) -> None:
        """Reads the recipe's model, and scores a blank image to check that the recipe fits it."""
        with self._explaining_errors():
            path, kind = locate(self.recipe)
            description, weights = FORMATS[kind].read(path, self.recipe)
            for key in ("mean", "std"):
                if getattr(self.recipe, key) is not None:
                    setattr(description, key, getattr(self.recipe, key))
            if lacking := [key for key in ("size", "mean", "std") if getattr(description, key) is None]:
                raise ValueError(f"it does not state its `{lacking[0]}`. Give that in the recipe")
            self._build(description)
            self.network.load_state_dict(weights)
            with torch.no_grad():
                self(torch.full((2, 3, description.size, description.size), 0.5, device=self.device))

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(json.dumps(vars(self.description)).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Any) -> None:
        """Builds the network. PyTorch calls this before it loads the weights of submodules."""
        with self._explaining_errors():
            self._build(Description(**json.loads(state.cpu().numpy().tobytes())))

    def forward(self, images: Tensor) -> Tensor:
        """Maps (B, 3, size, size) RGB images in [0, 1] to (B,) logits of being fake."""
        mean, std = (images.new_tensor(v).reshape(-1, 1, 1) for v in (self.description.mean, self.description.std))
        images = images.flip(1) if self.recipe.channels == "bgr" else images
        outputs = self.network((images - mean) / std).float()
        if outputs.ndim > 2 and outputs.shape[2:].numel() > 1:
            raise ValueError(f"it must give one number a class, and it gives the shape {tuple(outputs.shape[1:])}")
        logits = self._class_logits(outputs.flatten(1) if outputs.ndim > 1 else outputs[:, None])
        classes = range(int(logits.shape[1]))
        fake = self._fake_classes(classes, single_output=outputs.shape[1:].numel() == 1)
        return logits[:, fake].logsumexp(1) - logits[:, [n for n in classes if n not in fake]].logsumexp(1)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": probability(self(batch.images))}

    def notes(self) -> list[str]:
        return ["it was trained elsewhere, and may have seen these people; only its threshold was fitted here"]

    def _build(self, description: Description) -> None:
        self.description, self.recipe = description, self.recipe.model_copy(update={"size": description.size})
        network = FORMATS[description.format].build(description.structure)
        self.network = network.to(self.device).eval().requires_grad_(False)

    def _class_logits(self, outputs: Tensor) -> Tensor:
        """Returns (B, classes) logits. A single output becomes class 1 of two."""
        single = outputs.shape[1] == 1
        if self.recipe.output == "logits":
            return torch.cat([torch.zeros_like(outputs), outputs], 1) if single else outputs
        if outputs.min() < 0 or outputs.max() > 1:
            raise InputError(f"The model {self.recipe.model} does not give probabilities. Set `output: logits`.")
        shares = torch.cat([1 - outputs, outputs], 1) if single else outputs
        return shares.clamp_min(torch.finfo(shares.dtype).tiny).log()

    def _fake_classes(self, classes: Sequence[int], single_output: bool) -> list[int]:
        given, labels = self.recipe.fake_class, self.description.labels
        if given is None:
            given = [1] if single_output else [label for label in labels if FAKE_LABEL.match(label)]
        wanted = given if isinstance(given, list) else [given]
        found = {labels.index(each) if each in labels else each for each in wanted}
        if not found or not found < set(classes):
            named = f": {', '.join(labels)}" if 0 < len(labels) <= MAX_LISTED_LABELS else ""
            raise ValueError(f"`fake_class` must say which of its classes, 0 to {classes[-1]}, are fake{named}")
        return sorted(found)  # type: ignore[arg-type]

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # Four libraries read the user's file, and their errors share no narrower base.
            cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {str(error)[:400]}"
            raise InputError(f"The model {self.recipe.model} cannot be used: {cause}.") from error
