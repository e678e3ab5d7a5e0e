"""Lists what the two papers claim, and tests each claim on this study's scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from detectors.data.conditions import TRAINED
from reports.metrics.measuring import CLEAN
from reports.metrics.statistics import SIGNIFICANCE, holm
from reports.paper_rows import HanRows, SddaRows
from reports.scores.results import Results
from reports.tables.base import BY_DATASET, CAVEATS, SOURCE, Table, distinct, labels, source_of, table
from reports.tables.pairs import TEST, Pair, find_pair

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_TESTED = VERDICTS = (
    "supported",
    "contradicted",
    "inconclusive",
    "not tested",
)
CHANCE = "(chance)"
"""Stands for random guessing in `Claim.pairs`. No recipe can have this name."""
NOTES = [
    "A claim is a set of paired tests, with Holm's correction within the set. It is supported if every test favours "
    "it at p < 0.05, and contradicted if any goes against it at p < 0.05. Both verdicts need two seeds or more, six "
    "test people or more, and data with no known leak or shortcut. Otherwise the claim is inconclusive.",
    "A verdict holds for this study's footage and training budgets, which may differ from the paper's.",
]


@dataclass(frozen=True)
class Claim:
    paper: str
    text: str
    where: str = ""
    """A query on `Results.clean` that picks the datasets, among the rows of the better recipe."""
    pairs: Sequence[tuple[str, str]] = ()
    """Each pair is the recipe that is claimed to be better, then the worse one."""
    metric: str = "auc"
    perturbed: bool = False
    why_untested: str = "the study lacks its recipes or data"


def all_claims(results: Results) -> list[Claim]:
    """Returns the claims of the papers whose rows the study declares."""
    han, sdda = results.papers.han, results.papers.sdda
    return [*(_han_claims(han) if han else ()), *(_sdda_claims(sdda) if sdda else ())]


def _han_claims(han: HanRows) -> list[Claim]:
    claim, target = partial(Claim, "Han"), "role == 'target'"
    backbones = _beats(han.backbones.get("EfficientNet"), han.backbones.values())
    tuned_backbones = _beats(han.tuned_backbones.get("EfficientNet"), han.tuned_backbones.values())
    return [
        claim("EfficientNet is the best backbone", "seen", backbones),
        claim("Robust training helps on clean crops", "seen", _beats(han.robust, [han.plain])),
        claim("Robust training raises F1 under perturbation", "seen", _beats(han.robust, [han.plain]), "f1", True),
        claim("It beats its baselines", "seen", _beats(han.robust, (han.baselines | han.backbones).values())),
        claim("It works on datasets that it never saw", "unseen", _beats(han.before_tuning, [CHANCE])),
        claim("Fine-tuning helps on the target", target, _beats(han.visual or han.tuned, [han.before_tuning])),
        claim("EfficientNet is the best backbone on the target", target, tuned_backbones),
        claim("Audio and motion each add to the visual branch", target, _beats(han.tuned, han.modalities.values())),
        claim("It suits phones", why_untested="no phone was measured; see the costs"),
    ]


def _sdda_claims(sdda: SddaRows) -> list[Claim]:
    claim, baselines = partial(Claim, "SDDA"), _beats(sdda.full, sdda.baselines.values())
    descriptors = [name for row, name in sdda.ablations.items() if row != "wo-F"]
    frequency = [pair for name in (sdda.full, *descriptors) for pair in _beats(name, [sdda.ablations.get("wo-F")])]
    return [
        claim("It beats every baseline in AUC", "seen", baselines),
        claim("It beats every baseline in average precision", "seen", baselines, "ap"),
        claim("The frequency branch is its most important part", "seen", frequency),
        claim("Every descriptor helps", "seen", _beats(sdda.full, descriptors)),
        claim("It leads across datasets", "unseen", baselines),
        claim("A balanced loss weight is best", "seen", _beats(sdda.full, sdda.alphas)),
        claim("Training improves on the untrained encoder (implied)", "seen", _beats(sdda.full, [sdda.untrained])),
        claim("It needs 0.96 MB and 4.12 GFLOPs", why_untested="our layer widths were fitted to those figures"),
    ]


def _beats(best: str | None, others: Iterable[str | None]) -> list[tuple[str, str]]:
    return [(best, other) for other in others if best and other and other != best]


def claims(results: Results) -> Table:
    records = []
    for claim in all_claims(results):
        verdicts = [_verdict(results, claim, tests) for tests in _tests_by_dataset(results, claim)]
        for verdict in verdicts or [{"verdict": NOT_TESTED, "evidence": claim.why_untested, CAVEATS: ()}]:
            records.append({"paper": claim.paper, "claim": claim.text} | verdict)
    columns = ["claim", "paper", "verdict", *BY_DATASET, "evidence", "as_in_paper", SOURCE, CAVEATS]
    rows = pd.DataFrame(records, columns=columns).sort_values(list(BY_DATASET), kind="stable")
    return Table(rows, NOTES if records else ["The study declares no `papers`."])


def comparisons(results: Results) -> Table:
    columns = [*BY_DATASET, "claim", "recipe", "against", "metric", *TEST, "groups"]
    parts = [tests for claim in all_claims(results) for tests in _tests_by_dataset(results, claim)]
    rows = pd.concat(parts) if parts else pd.DataFrame(columns=[*columns, "run", "condition"])
    notes, sections = ["A positive change favours the claim."], [*BY_DATASET, "claim", "metric"]
    return table(results, rows, columns, "No claim could be tested.", notes, sections=sections)


def _tests_by_dataset(results: Results, claim: Claim) -> Iterator[pd.DataFrame]:
    """Yields the claim's tests on each dataset. A test whose worse recipe has no scores is a row with no figures."""
    if not claim.pairs:
        return
    rows = results.clean[results.clean["recipe"] == claim.pairs[0][0]].query(claim.where)
    for protocol, dataset in rows[list(BY_DATASET)].to_numpy():
        records = []
        for better, worse in claim.pairs:
            row: dict[str, Any] = {
                "recipe": better,
                "against": worse,
                "run": f"{protocol}-{better}",
                "condition": CLEAN,
            }
            if pair := _pair(results, claim, protocol, dataset, better, worse):
                row |= pair.test(claim.metric) | {"groups": pair.new.groups, "condition": " ".join(pair.conditions)}
                row["seeds"] = min(pair.new.seeds, pair.old.seeds)
            records.append(row)
        tests = pd.DataFrame(records, columns=[*TEST, "groups", "seeds", "recipe", "against", "run", "condition"])
        if tests["change"].notna().any():
            about = {"protocol": protocol, "dataset": dataset, "claim": claim.text, "metric": claim.metric}
            yield tests.astype({"groups": "Int64"}).assign(**about, p_holm=holm(tests["p"]))


def _pair(results: Results, claim: Claim, protocol: str, dataset: str, better: str, worse: str) -> Pair | None:
    conditions = TRAINED if claim.perturbed else [CLEAN]
    pair = find_pair(results, protocol, dataset, [better, better if worse == CHANCE else worse], conditions)
    return replace(pair, old=pair.new.chance()) if pair and worse == CHANCE else pair


def _verdict(results: Results, claim: Claim, tests: pd.DataFrame) -> dict[str, Any]:
    protocol, dataset = tests["protocol"].iloc[0], tests["dataset"].iloc[0]
    significant, favours = tests["p_holm"] < SIGNIFICANCE, tests["change"] > 0
    weakest = tests.sort_values("change").iloc[0]
    p = "undefined" if pd.isna(weakest["p_holm"]) else f"{weakest['p_holm']:.3f}"
    better, worse = (results.display_name(weakest[key]) for key in ("recipe", "against"))
    evidence = f"{better} against {worse}: {weakest['change']:+.3f}, p {p}"
    if len(tests) > 1:
        evidence = f"{favours.sum()} of {len(tests)} in favour; the weakest is {evidence}"
    recipes = [*tests["recipe"], *tests["against"]]
    caveats = distinct(results.caveats.get((f"{protocol}-{recipe}", dataset), ()) for recipe in recipes)
    if results.datasets[dataset].rendered:
        verdict, evidence = NOT_TESTED, "the footage is rendered"
    elif flaws := labels(caveat for caveat in caveats if caveat.spoils_comparison):
        verdict, evidence = INCONCLUSIVE, f"the data is flawed ({flaws}); {evidence}"
    elif tests["seeds"].min() < 2:
        verdict, evidence = INCONCLUSIVE, f"only one seed; {evidence}"
    elif (significant & ~favours).any():
        verdict = CONTRADICTED
    else:
        verdict = SUPPORTED if significant.all() else INCONCLUSIVE
    as_in_paper = (claim.paper.lower(), protocol, dataset) in results.as_published
    row = {"protocol": protocol, "dataset": dataset, "as_in_paper": "yes" if as_in_paper else "no"}
    source = source_of(results, weakest["run"], dataset, weakest["condition"])
    return row | {"verdict": verdict, "evidence": evidence, SOURCE: source, CAVEATS: caveats}
