"""Writes the README in a model's folder, which gives its training data, validation results and limits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Template

README = "README.md"


def model_card(cards: Mapping[str, Mapping[str, Any]]) -> str:
    """Return the README's Markdown for one or more models of a run, given their cards by name."""
    template = Template(Path(__file__).with_suffix(".md.j2").read_text(encoding="utf-8"), trim_blocks=True)
    notes = sorted({note for card in cards.values() for note in card["notes"]})
    return template.render(cards=cards, first=next(iter(cards.values())), notes=notes)
