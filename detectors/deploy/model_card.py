"""The page that travels with a model: its data, what was measured, and its limits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Template

README = "README.md"


def model_card(cards: Mapping[str, Mapping[str, Any]]) -> str:
    """Of one or more models of a run, by name."""
    template = Template(Path(__file__).with_suffix(".md.j2").read_text(encoding="utf-8"), trim_blocks=True)
    notes = sorted({note for card in cards.values() for note in card["notes"]})
    return template.render(cards=cards, first=next(iter(cards.values())), notes=notes)
