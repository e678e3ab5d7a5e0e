"""What the two papers claim, and whether this study's scores bear it out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from detectors.data.conditions import TRAINED
from reports.metrics.measuring import CLEAN
from reports.metrics.statistics import LEVEL, Estimate, compare, holm
from reports.paper_rows import HanRows, SddaRows
from reports.scores.results import Results
from reports.tables.base import LINK, Table, links, table
from reports.tables.general import TEST, under

CHANCE = "chance"
RULE = (
    "A claim is a set of paired tests on crops, with Holm's correction within the set. It is supported if every test "
    "favours it at p < 0.05, contradicted if any goes against it at p < 0.05, and otherwise inconclusive. It is not "
    "tested without its recipes and data, or on rendered footage. With under six people, no test can reach 0.05."
)
SETTING = "A verdict holds for this study's footage and budgets. `as_in_paper` says whether those are the paper's data."


@dataclass(frozen=True)
class Claim:
    paper: str
    text: str
    where: str = ""
    """A query that picks the datasets, from the rows of the recipe that is said to be better."""
    pairs: Sequence[tuple[str, str]] = ()
    """Each is the recipe that is said to be better, and the worse."""
    metric: str = "auc"
    perturbed: bool = False
    untested: str = "the study lacks its recipes or data"


def all_claims(results: Results) -> list[Claim]:
    return [*_of_han(results.han), *_of_sdda(results.sdda)]


def _of_han(han: HanRows) -> list[Claim]:
    claim, base = partial(Claim, "Han"), han.before_tuning
    pretrain, target = "role == 'pretrain'", "role == 'target'"
    backbones = _over(han.backbones.get("EfficientNet"), han.backbones.values())
    tuned_backbones = _over(han.tuned_backbones.get("EfficientNet"), han.tuned_backbones.values())
    return [
        claim("EfficientNet is the best backbone", pretrain, backbones),
        claim("Robust training helps on clean crops", pretrain, _over(han.robust, [han.plain])),
        claim("Robust training raises F1 under perturbation", pretrain, _over(han.robust, [han.plain]), "f1", True),
        claim("It beats its baselines", pretrain, _over(han.robust, (han.baselines | han.backbones).values())),
        claim("It works on datasets that it never saw", "not seen", _over(base, [CHANCE])),
        claim("Fine-tuning helps on the target", target, _over(han.visual or han.tuned, [base])),
        claim("EfficientNet is the best backbone on the target", target, tuned_backbones),
        claim("Audio and motion each add to the visual branch", target, _over(han.tuned, han.modalities.values())),
        claim("It suits phones", untested="no phone was measured; see the costs"),
    ]


def _of_sdda(sdda: SddaRows) -> list[Claim]:
    claim, baselines = partial(Claim, "SDDA"), _over(sdda.full, sdda.baselines.values())
    parts = [name for row, name in sdda.ablations.items() if row != "wo-F"]
    frequency = [pair for name in (sdda.full, *parts) for pair in _over(name, [sdda.ablations.get("wo-F")])]
    return [
        claim("It beats every baseline in AUC", "seen", baselines),
        claim("It beats every baseline in average precision", "seen", baselines, "ap"),
        claim("The frequency branch is its most important part", "seen", frequency),
        claim("Every descriptor helps", "seen", _over(sdda.full, parts)),
        claim("It leads across datasets", "not seen", baselines),
        claim("A balanced loss weight is best", "seen", _over(sdda.full, sdda.alphas)),
        claim("Its training is what detects (implied)", "seen", _over(sdda.full, [sdda.untrained])),
        claim("It needs 0.96 MB and 4.12 GFLOPs", untested="our widths were fitted to those figures"),
    ]


def _over(best: str | None, others: Iterable[str | None]) -> list[tuple[str, str]]:
    return [(best, other) for other in others if best and other and other != best]


def claims(results: Results) -> Table:
    rows = []
    for claim in all_claims(results):
        named = {"paper": claim.paper, "claim": claim.text}
        found = [named | _verdict(results, claim, tests) for tests in _families(results, claim)]
        rows += found or [named | {"verdict": "not tested", "evidence": claim.untested}]
    columns = ["paper", "claim", "verdict", "protocol", "dataset", "evidence", "as_in_paper", LINK]
    return Table(pd.DataFrame(rows, columns=columns), [RULE, SETTING])


def comparisons(results: Results) -> Table:
    columns = ["protocol", "dataset", "claim", "recipe", "against", "metric", *TEST, "groups"]
    parts = [tests for claim in all_claims(results) for tests in _families(results, claim)]
    rows = pd.concat(parts) if parts else pd.DataFrame(columns=[*columns, "run", "condition"])
    return table(results, rows, columns, "No claim could be tested.", "A positive change favours the claim.")


def _families(results: Results, claim: Claim) -> Iterator[pd.DataFrame]:
    """The claim's tests on each dataset. One whose worse recipe has no scores is a row with no figures."""
    if not claim.pairs:
        return
    rows = results.clean[results.clean["recipe"] == claim.pairs[0][0]].query(claim.where)
    for protocol, dataset in zip(rows["protocol"], rows["dataset"], strict=True):
        tests = []
        for better, worse in claim.pairs:
            both = _estimates(results, claim, protocol, dataset, better, worse)
            test = compare(*both, claim.metric) | {"groups": both[0].groups} if both else {}
            tests.append(test | {"recipe": better, "against": worse, "run": f"{protocol}-{better}"})
        family = pd.DataFrame(tests, columns=[*TEST, "groups", "recipe", "against", "run"]).astype({"groups": "Int64"})
        if family["change"].notna().any():
            about = {"protocol": protocol, "dataset": dataset, "claim": claim.text, "metric": claim.metric}
            yield family.assign(**about, condition="" if claim.perturbed else CLEAN, p_holm=holm(family["p"]))


def _estimates(
    results: Results, claim: Claim, protocol: str, dataset: str, better: str, worse: str
) -> tuple[Estimate, Estimate] | None:
    if claim.perturbed:
        return under(results, protocol, dataset, TRAINED, better, worse)
    new = results.estimate(protocol, better, dataset)
    old = new.chance() if new and worse == CHANCE else results.estimate(protocol, worse, dataset)
    return (new, old) if new and old else None


def _verdict(results: Results, claim: Claim, tests: pd.DataFrame) -> dict[str, Any]:
    protocol, dataset = tests.loc[0, ["protocol", "dataset"]]
    sure, ahead, weakest = tests["p_holm"] < LEVEL, tests["change"] > 0, tests.loc[tests["change"].idxmin()]
    verdict = "contradicted" if (sure & ~ahead).any() else "supported" if sure.all() else "inconclusive"
    p = "undefined" if pd.isna(weakest["p_holm"]) else f"{weakest['p_holm']:.3f}"
    evidence = f"{weakest['recipe']} against {weakest['against']}: {weakest['change']:+.3f}, p {p}"
    if len(tests) > 1:
        evidence = f"{ahead.sum()} of {len(tests)} in favour; the least so is {evidence}"
    if results.datasets[dataset].rendered:
        verdict, evidence = "not tested", "the footage is rendered"
    same = (claim.paper.lower(), protocol, dataset) in results.as_published
    placed = {"protocol": protocol, "dataset": dataset, "as_in_paper": "yes" if same else "no"}
    return placed | {"verdict": verdict, "evidence": evidence, LINK: links(tests)[0]}
