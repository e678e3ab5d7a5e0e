"""Han's Tables 2 to 10. The `pretrain` datasets stand for FaceForensics++, and the targets for OperaDeepfake."""

import pandas as pd

from detectors.data.conditions import TRAINED
from reports.scores.results import Results
from reports.tables.base import BEHIND, STATED, Table, cast_rows, table, with_spread
from reports.tables.general import TEST, tested
from reports.tables.paper_rows import Cast, Han
from reports.tables.published import beside

FIGURES = with_spread("accuracy", "f1", "frame_auc")
ABSENT = "The study lacks the recipes for this table, or a `{}` dataset."


def han_backbones(results: Results) -> Table:
    return _table(
        results, 2, _rows(results, Han(results.recipes).backbones, "pretrain"), "pretrain", "precision", "recall"
    )


def han_repeats(results: Results) -> Table:
    han = Han(results.recipes)
    pairs = [
        ("target", {"EfficientNet baseline": han.robust or han.plain, "EfficientNet+OperaFT": han.tuned}),
        ("pretrain", {"Plain training": han.plain, "Robust training": han.robust}),
        ("target", {"Visual only": han.visual, "Visual+Audio+Motion": han.modalities.get("Visual+Audio+Motion", "")}),
    ]
    parts = [_rows(results, cast, role).assign(against=next(iter(cast.values()))) for role, cast in pairs]
    rows = tested(results, pd.concat(parts), ["protocol"])
    return _table(results, 3, rows, "pretrain", *TEST, note="Each change is in frame AUC, from the row above it.")


def han_cross_dataset(results: Results) -> Table:
    han = Han(results.recipes)
    parts = (
        _rows(results, {"train FF++": han.robust or han.plain}, "test"),
        _rows(results, {"tuned": han.tuned}, "target"),
    )
    rows = beside(pd.concat(parts, ignore_index=True), results, "han", 4)
    columns = ["protocol", "trained_on", "dataset", "recipe", *FIGURES, *BEHIND, "leak", *STATED]
    return table(results, rows, columns, ABSENT.format("test"))


def han_fine_tuning(results: Results) -> Table:
    han = Han(results.recipes)
    cast = {"Before": han.robust or han.plain, "After, visual": han.visual}
    cast |= {"After, multimodal": han.tuned} if han.tuned != han.visual else {}
    return _table(results, 5, _rows(results, cast, "target"), "target")


def han_baselines(results: Results) -> Table:
    han = Han(results.recipes)
    cast = han.baselines | {"Ours (EfficientNet-based)": han.robust, "Ours (EfficientNet + Opera FT)": han.tuned}
    return _table(results, 6, _rows(results, cast, "pretrain"), "pretrain", note="The rows keep the paper's names.")


def han_perturbations(results: Results) -> Table:
    han, cells = Han(results.recipes), results.cells
    cells = cells[cells["condition"].isin([f"{family}-3" for family in TRAINED])]
    keys = ["protocol", "dataset", "condition"]
    plain = cells.loc[cells["recipe"] == han.plain, [*keys, "f1"]].rename(columns={"f1": "plain_f1"})
    rows = cells[cells["recipe"] == han.robust].merge(plain, on=keys).assign(against=han.plain)
    columns = [*keys, "recipe", "against", "plain_f1", *with_spread("f1"), *TEST, *BEHIND, *STATED]
    return table(results, tested(results, rows, keys[:2], "f1"), columns, ABSENT.format("pretrain"))


def han_training(results: Results) -> Table:
    rows = _rows(results, Han(results.recipes).training, "pretrain")
    return _table(results, 8, rows, "pretrain", note="`df` is training on perturbed crops.")


def han_target_backbones(results: Results) -> Table:
    return _table(results, 9, _rows(results, Han(results.recipes).tuned_backbones, "target"), "target")


def han_modalities(results: Results) -> Table:
    return _table(results, 10, _rows(results, Han(results.recipes).modalities, "target"), "target")


def _rows(results: Results, cast: Cast, role: str) -> pd.DataFrame:
    return cast_rows(results.clean[results.clean["role"] == role], cast)


def _table(results: Results, number: int, rows: pd.DataFrame, role: str, *more: str, note: str = "") -> Table:
    columns = ["protocol", "dataset", "row", "recipe", *FIGURES, *more, *BEHIND, "leak", *STATED]
    return table(results, beside(rows, results, "han", number), columns, ABSENT.format(role), *filter(None, [note]))
