"""Opens the folder that a user names as a model: a run's folder, or one model inside it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from assets.study.params_file import read_params
from assets.study.tools import local_pack
from assets.study.workspace import NOT_RUN, PARAMS, Workspace
from detectors.deploy.cards import CARD, read_card, recipe_of
from detectors.deploy.footage_quality import Ranges
from detectors.deploy.model_card import verdict_limits
from detectors.recipe import Recipe
from operadata.common.errors import InputError
from operadata.common.progress import say
from operadata.faces.packs import fetch_pack, pack_folder, pack_hash
from operadata.settings import Preprocessing


@dataclass(frozen=True)
class Model:
    """The cards and settings of one model, or of all the models of a run, without their weights."""

    folder: Path
    cards: dict[Path, dict[str, Any]]
    recipe: Recipe
    preprocessing: Preprocessing
    verdict_limits: list[str]

    @classmethod
    def open(cls, folder: Path) -> Model:
        """Read and check the cards in the folder."""
        members = [folder] if (folder / CARD).exists() else sorted(p for p in folder.glob("seed-*") if p.is_dir())
        if not members and (folder / NOT_RUN).exists():
            reasons = set(json.loads((folder / NOT_RUN).read_bytes()).values())
            raise InputError(f"{folder} was not trained, because {'; '.join(sorted(reasons))}.")
        if not members:
            raise InputError(
                f"{folder} holds no model. Name a run's folder, such as models/main-han, or one inside it."
            )
        cards = {member: read_card(member) for member in members}
        recipe, *others = (recipe_of(card, member) for member, card in cards.items())
        if any(other != recipe for other in others):
            raise InputError(f"The models in {folder} have different recipes. Name one of them.")
        try:
            for card in cards.values():
                float(card["rules"]["score"]["threshold"] or 0)
            notes = verdict_limits([card["rules"] for card in cards.values()])
            return cls(folder, cards, recipe, Preprocessing.model_validate(cards[members[0]]["preprocessing"]), notes)
        except (AttributeError, KeyError, TypeError, ValueError, ValidationError) as error:
            raise InputError(f"{folder}: a {CARD} is damaged, or from a newer OperaBench: {error!r}") from error

    def usable_rules(self) -> dict[Path, dict[str, Any]]:
        """Return the decision rules by model folder, leaving out the models whose scores are constant."""
        rules = {member: card["rules"] for member, card in self.cards.items() if not _is_constant(card)}
        if not rules:
            raise InputError(
                f"{self.folder} gave every validation crop the same score, so it can give no verdict. Train it again."
            )
        return rules

    def quality(self) -> list[Ranges]:
        """Return each model's ranges of picture quality. A model from version 0.1 has none."""
        return [card["quality"] for card in self.cards.values() if "quality" in card]

    def notes(self) -> list[str]:
        """Return the limits that go with every verdict of this model."""
        notes = []
        if any(card.get("rendered") for card in self.cards.values()):
            notes.append("it was trained on rendered footage, so its verdicts say nothing about real footage")
        if any(card["rules"]["score"].get("basis") == "best validation F1" for card in self.cards.values()):
            notes.append(
                "its threshold maximises F1, which can flag most real clips; training it again sets a fairer one"
            )
        if constant := [member.name for member, card in self.cards.items() if _is_constant(card)]:
            notes.append(f"it leaves out {', '.join(constant)}, whose scores are constant")
        return (
            notes
            + self.verdict_limits
            + sorted({note for card in self.cards.values() for note in card.get("notes", [])})
        )

    def workspaces(self) -> list[Workspace]:
        """Return the workspaces that contain the model or the current directory."""
        return [*Workspace.around(self.folder.resolve()), *Workspace.around(Path.cwd())]

    def face_models(self, given: str | None) -> Path:
        """Return the folder of the `given` face models, or else of the ones that the model was trained with."""
        name, wanted = self.preprocessing.faces.models, self.preprocessing.face_models_hash
        if given:
            folder = fetch_pack(given, Path.cwd())
            if wanted and pack_hash(folder) != wanted:
                say(f"{folder} is not {name}, the face models that this was trained with. Scores may shift.")
            return folder
        for workspace in self.workspaces():
            models = read_params(workspace.root / PARAMS).get("faces", {}).get("models", name)
            folder = pack_folder(local_pack(workspace, models), workspace.root)
            if pack_hash(folder) == wanted:
                return folder
        advice = f"{self.folder} was trained with the face models {name!r}. Say where they are with --face-models."
        try:
            folder = fetch_pack(name, Path.cwd())
        except InputError as error:
            raise InputError(advice) from error
        if wanted and pack_hash(folder) != wanted:
            raise InputError(f"{folder} holds other face models. {advice}")
        return folder


def _is_constant(card: dict[str, Any]) -> bool:
    return any(rule["threshold"] is None for rule in card["rules"].values())
