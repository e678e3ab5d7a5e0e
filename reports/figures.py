"""Draws the report's figures. Each function yields a figure's panels, and a figure with none is not drawn."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.metrics.definitions import OUTCOMES
from reports.metrics.measuring import FRAME, ROC_GRID, VIDEO
from reports.scores.results import Results, RunFacts
from reports.tables.base import BY_DATASET, Table, labelled_rows

type Tables = Mapping[str, Table]
CLASSES = (("real", "#2166ac", "o"), ("fake", "#d6604d", "x"))
STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
STYLE |= {"text.parse_math": False}
PANELS_ACROSS, MAX_PANELS, MAX_CURVES = 4, 40, 8
SDDA_FIGURE_ROWS = ("DeepSVDD", "PatchCore", "DiffusionAD", "SDDA")
"""The detectors that the SDDA paper shows in its Figures 3 and 4."""


@dataclass(frozen=True)
class Panel:
    protocol: str
    dataset: str
    draw: Callable[[Axes], None]
    detector: str = ""


def benchmark_roc(results: Results, tables: Tables) -> Iterator[Panel]:
    rows = results.clean.query("in_domain or role == 'test'").sort_values("video_auc", ascending=False, kind="stable")
    return _roc_panels(results, rows.assign(row=rows["recipe"].map(results.display_name)), VIDEO)


def roc_curves(results: Results, tables: Tables) -> Iterator[Panel]:
    han = results.han
    recipes = han.backbones | {f"{name}, tuned": recipe for name, recipe in han.tuned_backbones.items()}
    return _roc_panels(results, labelled_rows(results.clean, recipes), FRAME)


def robustness_bars(results: Results, tables: Tables) -> Iterator[Panel]:
    for protocol, dataset, rows in _by_dataset(tables["han_perturbations"].rows):
        values = rows.set_index("condition")[["plain_f1", "f1"]].set_axis(["plain", "robust"], axis=1)
        yield Panel(protocol, dataset, partial(_bars, values, "F1"))


def fine_tuning(results: Results, tables: Tables) -> Iterator[Panel]:
    for protocol, dataset, rows in _by_dataset(tables["han_fine_tuning"].rows):
        values = rows.set_index("row")[["accuracy", "f1", "frame_auc"]].set_axis(["Accuracy", "F1", "AUC"], axis=1)
        yield Panel(protocol, dataset, partial(_bars, values.T, ""))


def confusion_matrices(results: Results, tables: Tables) -> Iterator[Panel]:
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
        yield Panel(row["protocol"], row["dataset"], partial(draw, counts), results.display_name(row["recipe"]))


def embeddings(results: Results, tables: Tables) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, (len(rows) - 1) / 3), init="random", max_iter=500, random_state=0)
        points = tsne.fit_transform(np.stack(rows["embedding"].tolist()))
        for label, (name, colour, marker) in enumerate(CLASSES):
            x, y = points[rows["label"] == label].T
            axes.scatter(x, y, s=9, c=colour, marker=marker, label=name, linewidths=0.7)
        axes.set(xticks=[], yticks=[])
        axes.legend(fontsize=7)

    for run, dataset, label in _one_class_runs(results):
        if run.embeddings is not None and len(rows := run.embeddings[run.embeddings["dataset"] == dataset]) > 4:
            yield Panel(run.protocol, dataset, partial(draw, rows), label)


def score_histograms(results: Results, tables: Tables) -> Iterator[Panel]:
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

    for run, dataset, label in _one_class_runs(results):
        yield Panel(run.protocol, dataset, partial(draw, run.measured.first_scores[dataset]), label)


def sensitivity(results: Results, tables: Tables) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        for metric, name in (("frame_auc", "AUC"), ("ap", "AP")):
            axes.plot(rows["alpha"], rows[metric], "o-", label=name)
            axes.fill_between(rows["alpha"], rows[f"{metric}_low"], rows[f"{metric}_high"], alpha=0.15)
        axes.set(xlabel="α, the weight of the prediction loss", xlim=(0, 1))
        axes.legend(fontsize=7)

    rows = results.clean.query("seen")
    sweep = {results.sdda.full, *results.sdda.alphas}
    alphas = {run.recipe: getattr(run.settings, "alpha", None) for run in results.runs if run.recipe in sweep}
    rows = rows.assign(alpha=rows["recipe"].map(alphas)).dropna(subset=["alpha", "frame_auc"])
    for protocol, dataset, own in _by_dataset(rows.sort_values("alpha")):
        if len(own) > 1:
            yield Panel(protocol, dataset, partial(draw, own))


@dataclass(frozen=True)
class Plot:
    section: str
    caption: str
    panels: Callable[[Results, Tables], Iterator[Panel]]


PLOTS = {
    "benchmark_roc": Plot("main", "ROC curves of videos for the leading detectors, with AUC", benchmark_roc),
    "roc_curves": Plot("han", "ROC curves of crops, averaged over models, with AUC (Figure 3)", roc_curves),
    "robustness_bars": Plot("han", "F1 under perturbation (Figure 4)", robustness_bars),
    "fine_tuning": Plot("han", "Before and after fine-tuning (Figure 5)", fine_tuning),
    "confusion_matrices": Plot("han", "Verdicts on test crops, each counted once (Figure 6)", confusion_matrices),
    "embeddings": Plot("sdda", "t-SNE of the first model's embeddings of test crops (Figure 3)", embeddings),
    "score_histograms": Plot(
        "sdda", "The first model's test scores, with the top 1% in the last bar (Figure 4)", score_histograms
    ),
    "sensitivity": Plot("sdda", "Sensitivity to the loss weight, with 95% intervals (Figure 5)", sensitivity),
}


def write_figures(results: Results, tables: Tables, folder: Path) -> dict[str, int]:
    """Writes each figure as PNG and PDF. Returns the number of panels across each one that was drawn."""
    drawn = {}
    for name, plot in PLOTS.items():
        if panels := list(plot.panels(results, tables))[:MAX_PANELS]:
            across, down = min(PANELS_ACROSS, len(panels)), math.ceil(len(panels) / PANELS_ACROSS)
            with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
                figure = Figure((3.3 * across, 2.9 * down), layout="constrained")
                for number, panel in enumerate(panels, 1):
                    panel.draw(figure.add_subplot(down, across, number, title=_title(results, panel)))
                figure.savefig(folder / f"{name}.png", dpi=150)
                figure.set_layout_engine("none")
                figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
            drawn[name] = across
    return drawn


def _title(results: Results, panel: Panel) -> str:
    """Returns the panel's title. It names the warnings about the data, since a figure is often shown alone."""
    title = f"{panel.detector} on {panel.dataset}" if panel.detector else panel.dataset
    if sum(panel.dataset in roles for roles in results.roles.values()) > 1:
        title += f", {panel.protocol}"
    runs = [run.run for run in results.runs if run.protocol == panel.protocol]
    kinds = {caveat.kind for run in runs for caveat in results.caveats.get((run, panel.dataset), ())}
    flags = ", ".join(kind for kind in ("rendered", "leak", "shortcut") if kind in kinds)
    return f"{title}\n({flags})" if flags else title


def _by_dataset(rows: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for (protocol, dataset), own in rows.groupby(list(BY_DATASET)):
        yield str(protocol), str(dataset), own


def _roc_panels(results: Results, rows: pd.DataFrame, level: str) -> Iterator[Panel]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        for row in rows[:MAX_CURVES].to_dict("records"):
            curve = results.by_name[row["run"]].measured.curves[row["dataset"], level]
            axes.plot(np.append(0, ROC_GRID), np.append(0, curve), label=f"{row['row']} ({row[f'{level}_auc']:.2f})")
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(xlabel="False-positive rate", ylabel="True-positive rate")
        axes.legend(loc="lower right", fontsize=7)

    for protocol, dataset, own in _by_dataset(rows.dropna(subset=f"{level}_auc")):
        yield Panel(protocol, dataset, partial(draw, own))


def _bars(values: pd.DataFrame, label: str, axes: Axes) -> None:
    width = 0.8 / values.shape[1]
    for number, (name, column) in enumerate(values.items()):
        axes.bar(np.arange(len(values)) + (number + 0.5) * width - 0.4, column, width, label=str(name))
    axes.set(xticks=range(len(values)), ylabel=label, ylim=(0, 1.25), yticks=np.linspace(0, 1, 6))
    axes.set_xticklabels(values.index, fontsize=7)
    axes.legend(ncols=2, fontsize=7, loc="upper center")


def _one_class_runs(results: Results) -> Iterator[tuple[RunFacts, str, str]]:
    """Yields the run, dataset and label of each panel in SDDA's Figures 3 and 4."""
    recipes = {label: recipe for label, recipe in results.sdda.methods.items() if label in SDDA_FIGURE_ROWS}
    rows = labelled_rows(results.clean.query("seen"), recipes).dropna(subset="frame_auc")
    for row in rows.sort_values(list(BY_DATASET), kind="stable").to_dict("records"):
        yield results.by_name[row["run"]], row["dataset"], row["row"]
