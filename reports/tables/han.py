"""Han's Tables 2 to 10. The `pretrain` datasets stand for FaceForensics++, and the targets for OperaDeepfake."""

import pandas as pd

from detectors.data.conditions import TRAINED
from reports.paper_rows import Rows
from reports.scores.results import Results
from reports.tables.base import BEHIND, STATED, Table, labelled_rows, table, with_spread
from reports.tables.general import TEST, tested
from reports.tables.published import beside

FIGURES = with_spread("accuracy", "f1", "frame_auc")
TRAINING = {
    "neither": "aug=none, adv=none",
    "augmented": "aug=df, adv=none",
    "pgd": "aug=none, adv=pgd",
    "both": "aug=df, adv=pgd",
}
"""The paper's labels for the rows of Table 8."""
ABSENT = "The study lacks the recipes for this table, or a `{}` dataset."


def han_backbones(results: Results) -> Table:
    return _table(results, 2, _rows(results, results.han.backbones, "pretrain"), "pretrain", "precision", "recall")


def han_repeats(results: Results) -> Table:
    han = results.han
    pairs = [
        ("target", {"EfficientNet baseline": han.before_tuning, "EfficientNet+OperaFT": han.tuned}),
        ("pretrain", {"Plain training": han.plain, "Robust training": han.robust}),
        ("target", {"Visual only": han.visual, "Visual+Audio+Motion": han.modalities.get("Visual+Audio+Motion", "")}),
    ]
    parts = [_rows(results, recipes, role).assign(against=next(iter(recipes.values()))) for role, recipes in pairs]
    rows = tested(results, pd.concat(parts), ["protocol"])
    return _table(results, 3, rows, "pretrain", *TEST, note="Each change is in frame AUC, from the row above it.")


def han_cross_dataset(results: Results) -> Table:
    han = results.han
    parts = (
        _rows(results, {"train FF++": han.before_tuning}, "test"),
        _rows(results, {"tuned": han.tuned}, "target"),
    )
    rows = beside(pd.concat(parts, ignore_index=True), results, "han", 4)
    columns = ["protocol", "trained_on", "dataset", "recipe", *FIGURES, *BEHIND, "leak", *STATED]
    return table(results, rows, columns, ABSENT.format("test"))


def han_fine_tuning(results: Results) -> Table:
    han = results.han
    recipes = {"Before": han.before_tuning, "After, visual": han.visual}
    recipes |= {"After, multimodal": han.tuned} if han.tuned != han.visual else {}
    return _table(results, 5, _rows(results, recipes, "target"), "target")


def han_baselines(results: Results) -> Table:
    han = results.han
    recipes = (
        han.baselines
        | han.backbones
        | {"Ours (EfficientNet-based)": han.robust, "Ours (EfficientNet + Opera FT)": han.tuned}
    )
    return _table(results, 6, _rows(results, recipes, "pretrain"), "pretrain", note="The rows keep the paper's names.")


def han_perturbations(results: Results) -> Table:
    han, cells = results.han, results.cells
    cells = cells[cells["condition"].isin([f"{family}-3" for family in TRAINED])]
    keys = ["protocol", "dataset", "condition"]
    plain = cells.loc[cells["recipe"] == han.plain, [*keys, "f1"]].rename(columns={"f1": "plain_f1"})
    rows = cells[cells["recipe"] == han.robust].merge(plain, on=keys).assign(against=han.plain)
    columns = [*keys, "recipe", "against", "plain_f1", *with_spread("f1"), *TEST, *BEHIND, *STATED]
    return table(results, tested(results, rows, keys[:2], "f1"), columns, ABSENT.format("pretrain"))


def han_training(results: Results) -> Table:
    rows = _rows(results, {TRAINING[key]: recipe for key, recipe in results.han.training.items()}, "pretrain")
    return _table(results, 8, rows, "pretrain", note="`df` is training on perturbed crops.")


def han_target_backbones(results: Results) -> Table:
    return _table(results, 9, _rows(results, results.han.tuned_backbones, "target"), "target")


def han_modalities(results: Results) -> Table:
    return _table(results, 10, _rows(results, results.han.modalities, "target"), "target")


def _rows(results: Results, recipes: Rows, role: str) -> pd.DataFrame:
    return labelled_rows(results.clean[results.clean["role"] == role], recipes)


def _table(results: Results, number: int, rows: pd.DataFrame, role: str, *more: str, note: str = "") -> Table:
    columns = ["protocol", "dataset", "row", "recipe", *FIGURES, *more, *BEHIND, "leak", *STATED]
    return table(results, beside(rows, results, "han", number), columns, ABSENT.format(role), *filter(None, [note]))
