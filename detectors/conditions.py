"""The conditions under which crops are scored."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from operadata.settings import Settings

Trained = Literal["jpeg", "blur", "noise", "contrast", "resize"]
HeldOut = Literal["chroma", "blocks"]
TRAINED: tuple[Trained, ...] = get_args(Trained)
Level = Annotated[int, Field(ge=1, le=5)]


@dataclass(frozen=True)
class Condition:
    family: str = "clean"
    level: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}-{self.level}" if self.level else self.family


CLEAN = Condition()


class ConditionSettings(Settings):
    families: list[Literal[Trained, HeldOut]] = Field(default_factory=lambda: list(get_args(Trained)))
    levels: list[Level] = Field(default_factory=lambda: [1, 2, 3, 4, 5])
    one_class_levels: list[Level] = Field(default_factory=lambda: [3])

    def perturbed(self, one_class: bool) -> list[Condition]:
        levels = sorted(set(self.one_class_levels if one_class else self.levels))
        return [Condition(family, level) for family in dict.fromkeys(self.families) for level in levels]
