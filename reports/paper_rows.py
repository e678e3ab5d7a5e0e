"""The `papers` section of a study, which says which recipe fills each row of the two papers' tables."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from operadata.settings import Settings

type Rows = dict[str, str]
"""Maps a row's label to the name of its recipe."""


class HanRows(Settings):
    """The rows of Han 2026. A table leaves out the rows that are not given."""

    plain: str = ""
    """Trained on the `pretrain` datasets, without robust training."""
    robust: str = ""
    """The same, with robust training."""
    tuned: str = ""
    """The full model, fine-tuned on the target."""
    backbones: Rows = Field(default_factory=dict)
    """Table 2. The claims look for the label `EfficientNet`, here and in `tuned_backbones`."""
    baselines: Rows = Field(default_factory=dict)
    """The rows of Table 6 that are not in `backbones`."""
    training: dict[Literal["neither", "augmented", "pgd", "both"], str] = Field(default_factory=dict)
    """Table 8: robust training with and without each of its two parts."""
    tuned_backbones: Rows = Field(default_factory=dict)
    """Table 9."""
    modalities: dict[Literal["Visual", "Visual+Audio", "Visual+Motion", "Visual+Audio+Motion"], str] = Field(
        default_factory=dict
    )
    """Table 10."""

    @property
    def visual(self) -> str:
        """The fine-tuned model that reads neither audio nor motion."""
        return self.modalities.get("Visual", "")

    @property
    def before_tuning(self) -> str:
        return self.robust or self.plain


class SddaRows(Settings):
    """The rows of the SDDA paper. A table leaves out the rows that are not given."""

    full: str = ""
    untrained: str = ""
    """SDDA with `epochs: 0`, as a control."""
    baselines: Rows = Field(default_factory=dict)
    """The one-class baselines of Tables 5, 6 and 9."""
    supervised: Rows = Field(default_factory=dict)
    """The baselines that are also trained with true fakes."""
    ablations: dict[Literal["wo-F", "wo-SD", "wo-PD", "wo-RD", "wo-TD"], str] = Field(default_factory=dict)
    """Tables 7 and 8: SDDA without one of its parts."""
    alphas: list[str] = Field(default_factory=list)
    """Figure 5: the recipes that differ from `full` in `alpha`."""

    @property
    def methods(self) -> Rows:
        return self.baselines | {"SDDA": self.full}

    @property
    def variants(self) -> Rows:
        return {str(label): recipe for label, recipe in self.ablations.items()} | {"SDDA": self.full}


class Papers(Settings):
    """The report has a paper's tables, figures and claims only if the study gives its rows."""

    han: HanRows | None = None
    sdda: SddaRows | None = None

    def recipes(self) -> Iterator[tuple[str, str]]:
        """Yields each key, such as `han.plain`, with every recipe that it names."""
        for paper, keys in self.model_dump(exclude_none=True, exclude_defaults=True).items():
            for key, value in keys.items():
                names = [value] if isinstance(value, str) else value.values() if isinstance(value, dict) else value
                yield from ((f"{paper}.{key}", name) for name in names)
