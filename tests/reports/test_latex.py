"""Every table compiles with pdfLaTeX, and fits the page."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from assets.study.params_file import check_study
from operabench.commands.init import TEMPLATES
from reports.formats.grid import grids
from reports.formats.latex import as_latex
from reports.names import TITLES
from reports.tables import make_tables
from tests.reports.simulating import SHORTCUT, results_of, simulated
from tests.workspaces import template

pytestmark = pytest.mark.integration
AWKWARD = "≥ 10 000 clips of 梅兰芳 and 梅蘭芳, José's α–β “mix” [50% & $1] #2 ~x^y \\ <Ж> 🎭 a_b"
LONG = "W" * 60


def compile_tables(folder, files):
    """Compiles the files in one article, with the packages that they ask for, and returns LaTeX's complaints."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    packages = {file.read_text().splitlines()[0].removeprefix("% Needs ") for file in files}
    body = [rf"\input{{{file}}}\clearpage" for file in files]
    document = [r"\documentclass{article}", *packages, r"\begin{document}", *body, r"\end{document}"]
    (folder / "paper.tex").write_text("\n".join(document))
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, re.findall(r"^!.*\n.*\n.*", log, re.MULTILINE)[:5]
    return re.findall(r"^(?:Overfull.*\n.*|.*Float too large.*|Missing character.*)", log, re.MULTILINE)


def test_every_table_of_a_large_study_fits_the_page(tmp_path):
    rng, conditions = (
        np.random.default_rng(0),
        ["clean", *(f"{f}-{n}" for f in ("jpeg", "contrast") for n in range(1, 6))],
    )
    recipes = ["han-plain", "han-neither", "han-robust", "han-visual", "han", "sdda", "sdda-wo-f", "ae-cnn"]
    recipes += ["repdfd-supervised", LONG]
    roles = {"faceforensics": "pretrain", "opera": "target", "wilddeepfake": "test"}

    def scores(recipe, dataset):
        perturbed = recipe in ("han-neither", "han-robust", LONG) and roles[dataset] == "pretrain"
        options = {
            "seeds": 2,
            "conditions": conditions if perturbed else ["clean"],
            "methods": ["换脸", "NeuralTextures"],
        }
        return simulated(rng, rng.uniform(0, 2), 6, 1, crops=1, **options).assign(
            dataset=dataset, leaks=recipe == "han"
        )

    costs = dict.fromkeys(
        ["parameters", "size_mb", "gflops", "latency_ms", "training_s", "epochs", "memory_mb"], 12345.6
    )
    about = {name: {"trained_on": "faceforensics", "costs": [costs | {"hardware": "Xeon® 8480+"}]} for name in recipes}
    about["sdda"] |= {"detector": "sdda", "models": [{"val_auc": 0.9, "watched": {"embedding_spread": 0.5}}]}
    about[LONG] |= {"supervision": AWKWARD, "notes": [AWKWARD * 30]}
    about["han-visual"] |= {"shown_as": AWKWARD}
    results = results_of(
        {name: pd.concat([scores(name, dataset) for dataset in roles], ignore_index=True) for name in recipes},
        probes=SHORTCUT,
        about=about,
        ablations={"training": ["han-neither", "han-robust", LONG]},
        as_published={("han", "p", "faceforensics"): "faceforensics", ("sdda", "p", "faceforensics"): "faceforensics"},
        papers=check_study(template("paper"), TEMPLATES).papers,
    )
    results.roles["p"].update(roles)
    tables = make_tables(results)
    assert [name for name, table in tables.items() if table.rows.empty] == []
    for name, table in tables.items():
        (tmp_path / f"{name}.tex").write_text(as_latex(name, TITLES[name], table, grids(table)))
    assert compile_tables(tmp_path, [tmp_path / f"{name}.tex" for name in tables]) == []
    text = (tmp_path / "benchmark.tex").read_text()
    assert all(part in text for part in ("Video balanced accuracy", r"$\geq$", r"\hanzi{bsmi}{蘭}", r"Jos\'{e}"))
