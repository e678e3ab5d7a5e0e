"""The papers' figures. Each function lists its panels, and a figure with none is not drawn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.metrics.definitions import OUTCOMES
from reports.metrics.measuring import ROC_GRID
from reports.scores.results import Results, RunFacts
from reports.tables.base import labelled_rows
from reports.tables.han import han_fine_tuning, han_perturbations

Panel = tuple[str, str, Callable[[Axes], None]]
"""Its dataset, its title, and what draws it."""
CLASSES = (("real", "#1a9850", "o"), ("fake", "#d73027", "x"))
STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
ACROSS, MOST_PANELS = 4, 40
SHOWN = ("DeepSVDD", "PatchCore", "DiffusionAD", "SDDA")


def roc_curves(results: Results) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        for row in rows.itertuples():
            curve = results.by_name[row.run].measured.curves[row.dataset]
            axes.plot(np.append(0, ROC_GRID), np.append(0, curve), label=f"{row.row} ({row.frame_auc:.2f})")
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(xlabel="False positive rate", ylabel="True positive rate")
        axes.legend(loc="lower right", fontsize=7)

    han = results.han
    recipes = han.backbones | {f"{name}, tuned": recipe for name, recipe in han.tuned_backbones.items()}
    for (_, dataset), rows in (
        labelled_rows(results.clean, recipes).dropna(subset="frame_auc").groupby(["protocol", "dataset"])
    ):
        yield dataset, dataset, partial(draw, rows)


def robustness_bars(results: Results) -> Iterator[Panel]:
    for (_, dataset), rows in han_perturbations(results).rows.groupby(["protocol", "dataset"]):
        values = rows.set_index("condition")[["plain_f1", "f1"]].set_axis(["plain", "robust"], axis=1)
        yield dataset, dataset, partial(_bars, values, "F1")


def fine_tuning(results: Results) -> Iterator[Panel]:
    for (_, dataset), rows in han_fine_tuning(results).rows.groupby(["protocol", "dataset"]):
        values = rows.set_index("row")[["accuracy", "f1", "frame_auc"]].set_axis(["Accuracy", "F1", "AUC"], axis=1)
        yield dataset, dataset, partial(_bars, values.T, "")


def confusion_matrices(results: Results) -> Iterator[Panel]:
    def draw(counts: np.ndarray, axes: Axes) -> None:
        shares = counts / counts.sum(1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (y, x), count in np.ndenumerate(counts):
            colour = "white" if shares[y, x] > 0.6 else "black"
            axes.text(x, y, f"{count:.0f}\n{shares[y, x]:.0%}", ha="center", va="center", color=colour)
        names = [name for name, _, _ in CLASSES]
        axes.set(xticks=[0, 1], yticks=[0, 1], xticklabels=names, yticklabels=names, xlabel="Verdict", ylabel="Truth")

    han = results.han
    rows = labelled_rows(results.clean.query("in_domain"), {"before": han.before_tuning, "after": han.tuned})
    for _, row in rows.dropna(subset=list(OUTCOMES)).sort_values("dataset", kind="stable").iterrows():
        counts = row[list(OUTCOMES)].to_numpy(float).reshape(2, 2)
        yield row["dataset"], f"{row['recipe']} on {row['dataset']}", partial(draw, counts)


def embeddings(results: Results) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        from sklearn.manifold import TSNE

        mapper = TSNE(perplexity=min(30, (len(rows) - 1) / 3), init="random", max_iter=500, random_state=0)
        points = mapper.fit_transform(np.stack(rows["embedding"].tolist()))
        for label, (name, colour, marker) in enumerate(CLASSES):
            x, y = points[rows["label"] == label].T
            axes.scatter(x, y, s=9, c=colour, marker=marker, label=name, linewidths=0.7)
        axes.set(xticks=[], yticks=[])
        axes.legend(fontsize=7)

    for dataset, title, run in _one_class(results):
        if run.embeddings is not None and len(rows := run.embeddings[run.embeddings["dataset"] == dataset]) > 4:
            yield dataset, title, partial(draw, rows)


def score_histograms(results: Results) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        scores = rows["score"].clip(*rows["score"].quantile([0, 0.99]))
        for label, (name, colour, _) in enumerate(CLASSES):
            axes.hist(
                scores[rows["label"] == label],
                30,
                range=(scores.min(), scores.max()),
                color=colour,
                alpha=0.55,
                label=name,
            )
        axes.set(xlabel="Score", ylabel="Crops")
        axes.locator_params(axis="x", nbins=4)
        axes.legend(fontsize=7)

    for dataset, title, run in _one_class(results):
        yield dataset, title, partial(draw, run.measured.first_scores[dataset])


def sensitivity(results: Results) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        for metric, name in (("frame_auc", "AUC"), ("ap", "AP")):
            axes.plot(rows["alpha"], rows[metric], "o-", label=name)
            axes.fill_between(rows["alpha"], rows[f"{metric}_low"], rows[f"{metric}_high"], alpha=0.15)
        axes.set(xlabel="α, the weight of the prediction loss", xlim=(0, 1))
        axes.legend(fontsize=7)

    rows = results.clean.query("seen")
    sweep = {results.sdda.full, *results.sdda.alphas}
    alphas = {name: getattr(recipe, "alpha", None) for name, recipe in results.recipes.items() if name in sweep}
    rows = rows.assign(alpha=rows["recipe"].map(alphas)).dropna(subset=["alpha", "frame_auc"])
    for (_, dataset), own in rows.sort_values("alpha").groupby(["protocol", "dataset"]):
        if len(own) > 1:
            yield dataset, dataset, partial(draw, own)


@dataclass(frozen=True)
class Plot:
    section: str
    caption: str
    panels: Callable[[Results], Iterator[Panel]]


PLOTS = {
    "roc_curves": Plot("han", "ROC curves of crops, averaged over models, with AUC (Figure 3)", roc_curves),
    "robustness_bars": Plot("han", "F1 under perturbation (Figure 4)", robustness_bars),
    "fine_tuning": Plot("han", "Before and after fine-tuning (Figure 5)", fine_tuning),
    "confusion_matrices": Plot("han", "Verdicts on crops, summed over folds (Figure 6)", confusion_matrices),
    "embeddings": Plot("sdda", "t-SNE of the first model's embeddings of test crops (Figure 3)", embeddings),
    "score_histograms": Plot(
        "sdda", "The first model's test scores, the top 1% in the last bar (Figure 4)", score_histograms
    ),
    "sensitivity": Plot("sdda", "Sensitivity to the loss weight, with 95% intervals (Figure 5)", sensitivity),
}


def write_figures(results: Results, folder: Path) -> dict[str, int]:
    """Writes each as PNG and PDF, and returns how many panels wide those are that could be drawn."""
    drawn = {}
    for name, plot in PLOTS.items():
        if panels := list(plot.panels(results))[:MOST_PANELS]:
            across, down = min(ACROSS, len(panels)), -(-len(panels) // ACROSS)
            with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
                figure = Figure((3.3 * across, 2.9 * down), layout="constrained")
                for number, (dataset, title, draw) in enumerate(panels, 1):
                    rendered = " (rendered)" if results.datasets[dataset].rendered else ""
                    draw(figure.add_subplot(down, across, number, title=title + rendered))
                figure.savefig(folder / f"{name}.png", dpi=150)
                figure.set_layout_engine("none")
                figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
            drawn[name] = across
    return drawn


def _bars(values: pd.DataFrame, label: str, axes: Axes) -> None:
    width = 0.8 / values.shape[1]
    for number, (name, column) in enumerate(values.items()):
        axes.bar(np.arange(len(values)) + (number + 0.5) * width - 0.4, column, width, label=str(name))
    axes.set(xticks=range(len(values)), ylabel=label, ylim=(0, 1.25), yticks=np.linspace(0, 1, 6))
    axes.set_xticklabels(values.index, fontsize=7)
    axes.legend(ncols=2, fontsize=7, loc="upper center")


def _one_class(results: Results) -> Iterator[tuple[str, str, RunFacts]]:
    recipes = {label: recipe for label, recipe in results.sdda.methods.items() if label in SHOWN}
    rows = labelled_rows(results.clean.query("seen"), recipes).dropna(subset="frame_auc")
    for row in rows.sort_values(["protocol", "dataset"], kind="stable").itertuples():
        yield row.dataset, f"{row.row} on {row.dataset}", results.by_name[row.run]
