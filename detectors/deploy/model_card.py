"""Writes the README in a model's folder, which gives its training data, validation results and limits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Template

from detectors.deploy.conformal import FAKE, REAL, UNSURE, Counts, Rules, calibration_people, validation_verdicts
from detectors.engine.thresholds import FALSE_POSITIVE_RATE, MIN_RANKED

README = "README.md"
MANY_MISSED = 0.2
"""A model that calls more of its validation fakes `real` says so with every verdict."""


def model_card(cards: Mapping[str, Mapping[str, Any]]) -> str:
    """Return the README's Markdown for one or more models of a run, given their cards by name."""
    template = Template(Path(__file__).with_suffix(".md.j2").read_text(encoding="utf-8"), trim_blocks=True)
    rules = [card["rules"] for card in cards.values()]
    return template.render(
        cards=cards,
        first=next(iter(cards.values())),
        rates=error_rates(validation_verdicts(rules)),
        people=calibration_people(rules),
        notes=verdict_limits(rules) + sorted({note for card in cards.values() for note in card["notes"]}),
    )


def error_rates(counts: Counts) -> dict[str, str]:
    """Return the share of each class that got each verdict, in words. A class with no clips is left out."""
    names = {
        (REAL, FAKE): "Real clips called fake",
        (REAL, UNSURE): "Real clips left unsure",
        (FAKE, FAKE): "Fakes caught",
        (FAKE, UNSURE): "Fakes left unsure",
        (FAKE, REAL): "Fakes called real",
    }
    return {
        name: f"{counts[label, verdict]} of {total} ({counts[label, verdict] / total:.0%})"
        for (label, verdict), name in names.items()
        if (total := _total(counts, label))
    }


def verdict_limits(rules: Sequence[Rules]) -> list[str]:
    """Return what validation showed to be weak about the verdicts of these models together."""
    limits, counts = [], validation_verdicts(rules)
    if 0 < (people := calibration_people(rules)) < MIN_RANKED:
        limits.append(
            f"it was validated on {people} {'person' if people == 1 else 'people'}, and it takes {MIN_RANKED} "
            f"to keep the share of real clips called fake to {FALSE_POSITIVE_RATE:.0%}"
        )
    if counts[FAKE, REAL] > MANY_MISSED * (fakes := _total(counts, FAKE)):
        missed = counts[FAKE, REAL] / fakes
        limits.append(f"it called {missed:.0%} of its validation fakes real, so that verdict is weak evidence")
    return limits


def _total(counts: Counts, label: str) -> int:
    return sum(counts[label, verdict] for verdict in (REAL, UNSURE, FAKE))
