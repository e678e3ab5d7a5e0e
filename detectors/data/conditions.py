"""The conditions under which crops are scored."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from detectors.recipe import Recipe
from operadata.settings import Count, Settings

Trained = Literal["jpeg", "blur", "noise", "contrast", "resize"]
HeldOut = Literal["chroma", "blocks", "crf"]
TRAINED: tuple[Trained, ...] = get_args(Trained)
HELD_OUT: tuple[HeldOut, ...] = get_args(HeldOut)
ATTACK = "pgd"
CRF = (30, 32, 35, 38, 40)
Level = Annotated[int, Field(ge=1, le=5)]


@dataclass(frozen=True)
class Condition:
    """A perturbation family at a level from 1 to 5, or an attack whose level is its ε in grey levels."""

    family: str = "clean"
    level: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}-{self.level}" if self.level else self.family

    @property
    def crf(self) -> int | None:
        """The H.264 quality at which the whole clip is encoded again, before its faces are found."""
        return CRF[self.level - 1] if self.family == "crf" else None


CLEAN = Condition()


class ConditionSettings(Settings):
    families: list[Literal[Trained, HeldOut]] = Field(default_factory=lambda: list(get_args(Trained)))
    levels: list[Level] = Field(default_factory=lambda: [1, 2, 3, 4, 5])
    one_class_levels: list[Level] = Field(default_factory=lambda: [3])
    family_levels: dict[Literal[Trained, HeldOut], list[Level]] = Field(default_factory=dict)
    """Levels for one family, which replace `levels` and `one_class_levels`."""
    attacks: list[Annotated[int, Field(ge=1, le=255)]] = Field(default_factory=list)
    attack_crops: Count | None = None
    """How many crops of a clip are attacked. By default, all."""
    clean_only: list[str] = Field(default_factory=list)
    """Recipes that are scored on clean crops only."""
    protocols: list[str] | None = None
    """The protocols whose runs are scored under perturbations. By default, all."""

    def perturbed(self, protocol: str, name: str, recipe: Recipe) -> list[Condition]:
        """Returns the conditions, other than clean, under which the named recipe is scored in this protocol."""
        if name in self.clean_only or (self.protocols is not None and protocol not in self.protocols):
            return []
        levels = self.one_class_levels if recipe.one_class else self.levels
        attacks = sorted(set(self.attacks)) if recipe.differentiable and not recipe.one_class else []
        families = [
            Condition(family, level)
            for family in dict.fromkeys(self.families)
            for level in sorted(set(self.family_levels.get(family, levels)))
        ]
        return families + [Condition(ATTACK, epsilon) for epsilon in attacks]
