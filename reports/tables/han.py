"""Builds Han's Tables 2 to 10. The `pretrain` datasets stand for FaceForensics++, and the targets for OperaDeepfake."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from detectors.data.conditions import TRAINED
from reports.paper_rows import Rows
from reports.scores.results import Results, with_spread
from reports.tables.base import BY_DATASET, SIZES, SOURCE, TRAINING, Table, labelled_rows, source_of, table
from reports.tables.pairs import TEST, seed_note, with_tests
from reports.tables.published import with_published

FIGURES = [*with_spread("accuracy", "f1"), "always_fake_f1", *with_spread("frame_auc")]
TRAINING_ROWS = {
    "neither": "aug=none, adv=none",
    "augmented": "aug=df, adv=none",
    "pgd": "aug=none, adv=pgd",
    "both": "aug=df, adv=pgd",
}
"""The paper's labels for the rows of Table 8."""
IF_EMPTY = "This table needs its rows under `papers.han`, and a `{}` dataset."
ON_CROPS = "The figures are on crops, as in the paper."


def han_backbones(results: Results) -> Table:
    rows = _rows(results, results.han.backbones, "pretrain")
    return _table(results, 2, rows, "pretrain", ["precision", "recall"])


def han_repeats(results: Results) -> Table:
    han = results.han
    comparisons = [
        ("target", {"EfficientNet baseline": han.before_tuning, "EfficientNet+OperaFT": han.tuned}),
        ("pretrain", {"Plain training": han.plain, "Robust training": han.robust}),
        ("target", {"Visual only": han.visual, "Visual+Audio+Motion": han.modalities.get("Visual+Audio+Motion", "")}),
    ]
    parts = [_rows(results, pair, role).assign(against=next(iter(pair.values()))) for role, pair in comparisons]
    rows = with_tests(results, pd.concat(parts), ["protocol"])
    notes = ["The rows come in pairs. Each change is in frame AUC, from the first of the pair.", *seed_note(rows)]
    return _table(results, 3, rows, "pretrain", TEST, notes, best_within=None)


def han_cross_dataset(results: Results) -> Table:
    han = results.han
    parts = _rows(results, {"train FF++": han.before_tuning}, "test"), _rows(results, {"tuned": han.tuned}, "target")
    rows = with_published(pd.concat(parts, ignore_index=True), results, "han", 4)
    columns = ["protocol", "trained_on", "dataset", "recipe", *FIGURES, *SIZES, "leak", *TRAINING]
    layout: dict[str, Any] = {"sections": ["protocol", "trained_on"], "best_within": None}
    return table(results, rows, columns, IF_EMPTY.format("test"), [ON_CROPS], **layout)


def han_fine_tuning(results: Results) -> Table:
    han = results.han
    recipes = {"Before": han.before_tuning, "After, visual": han.visual}
    if han.tuned != han.visual:
        recipes["After, multimodal"] = han.tuned
    return _table(results, 5, _rows(results, recipes, "target"), "target")


def han_baselines(results: Results) -> Table:
    han = results.han
    ours = {"Ours (EfficientNet-based)": han.robust, "Ours (EfficientNet + Opera FT)": han.tuned}
    rows = _rows(results, han.baselines | han.backbones | ours, "pretrain")
    return _table(results, 6, rows, "pretrain", notes=["The rows keep the paper's names."])


def han_perturbations(results: Results) -> Table:
    han, keys = results.han, [*BY_DATASET, "condition"]
    scored = results.overall[results.overall["condition"].isin([f"{family}-3" for family in TRAINED])]
    plain = scored[scored["recipe"] == han.plain]
    sources = [source_of(results, *key) for key in plain[["run", "dataset", "condition"]].to_numpy()]
    plain = plain[keys].assign(plain_f1=plain["f1"], **{f"{SOURCE}plain_f1": sources})
    rows = scored[scored["recipe"] == han.robust].merge(plain, on=keys).assign(against=han.plain)
    rows = with_tests(results, rows, list(BY_DATASET), "f1")
    columns = [*keys, "recipe", "against", "plain_f1", *with_spread("f1"), "always_fake_f1", *TEST, *SIZES, *TRAINING]
    layout: dict[str, Any] = {"sections": [*BY_DATASET, "recipe", "against"], "best_within": None}
    return table(results, rows, columns, IF_EMPTY.format("pretrain"), [ON_CROPS, *seed_note(rows)], **layout)


def han_training(results: Results) -> Table:
    rows = _rows(results, {TRAINING_ROWS[key]: recipe for key, recipe in results.han.training.items()}, "pretrain")
    return _table(results, 8, rows, "pretrain", notes=["`aug=df` is training on perturbed crops."])


def han_target_backbones(results: Results) -> Table:
    return _table(results, 9, _rows(results, results.han.tuned_backbones, "target"), "target")


def han_modalities(results: Results) -> Table:
    recipes = {str(label): recipe for label, recipe in results.han.modalities.items()}
    return _table(results, 10, _rows(results, recipes, "target"), "target")


def _rows(results: Results, recipes: Rows, role: str) -> pd.DataFrame:
    return labelled_rows(results.clean[results.clean["role"] == role], recipes)


def _table(
    results: Results,
    number: int,
    rows: pd.DataFrame,
    role: str,
    more_columns: Sequence[str] = (),
    notes: Sequence[str] = (),
    **layout: Any,
) -> Table:
    columns = [*BY_DATASET, "row", "recipe", *FIGURES, *more_columns, *SIZES, "leak", *TRAINING]
    rows = with_published(rows, results, "han", number)
    return table(results, rows, columns, IF_EMPTY.format(role), [ON_CROPS, *notes], secondary=["recipe"], **layout)
