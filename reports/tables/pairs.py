"""Finds two recipes' estimates on the same test set, and adds paired tests to a table's rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from reports.metrics.measuring import FRAME, VIDEO
from reports.metrics.statistics import Estimate, compare, holm
from reports.scores.results import Results

TEST = ["change", "change_low", "change_high", "p", "p_holm"]
ONE_SEED = "With one seed, intervals and tests cover the choice of test people, but not the randomness of training."


@dataclass(frozen=True)
class Pair:
    new: Estimate
    old: Estimate
    level: str
    conditions: Sequence[str]
    """The estimates are the means over these conditions."""

    def test(self, metric: str) -> dict[str, float]:
        return compare(self.new, self.old, metric)


def find_pair(
    results: Results,
    protocol: str,
    dataset: str,
    recipes: Sequence[str],
    conditions: Collection[str],
    levels: Sequence[str] = (FRAME, VIDEO),
) -> Pair | None:
    """Returns two recipes' estimates at the first level that both have, or None if they share no condition.

    Each of `conditions` is a condition, such as `jpeg-3`, or a family, such as `jpeg`.
    """
    runs = [results.by_name.get(f"{protocol}-{recipe}") for recipe in recipes]
    new, old = (run.measured.estimates if run else {} for run in runs)
    wanted = [key for key in new if key in old and key[0] == dataset]
    wanted = [key for key in wanted if key[1] in conditions or key[1].partition("-")[0] in conditions]
    for level in levels:
        if keys := [key for key in wanted if key[2] == level]:
            means = Estimate.mean([new[key] for key in keys]), Estimate.mean([old[key] for key in keys])
            return Pair(*means, level, [condition for _, condition, _ in keys])
    return None


def with_tests(
    results: Results, rows: pd.DataFrame, family: list[str], metric: str = "auc", levels: Sequence[str] = (FRAME, VIDEO)
) -> pd.DataFrame:
    """Adds `TEST` and `tested_on`, comparing each row's `recipe` with its `against`.

    Holm's correction is applied among the rows that agree in the `family` columns.
    """
    tests: list[dict[str, float | str]] = []
    keys = rows[["protocol", "dataset", "condition", "recipe", "against"]].to_numpy()
    for protocol, dataset, condition, recipe, against in keys:
        if pair := find_pair(results, protocol, dataset, [recipe, against], [condition], levels):
            test = {"change": 0.0} if recipe == against else pair.test(metric)
            tests.append({**test, "tested_on": "crops" if pair.level == FRAME else "videos"})
        else:
            tests.append({})
    added = pd.DataFrame(tests, columns=[*TEST[:-1], "tested_on"]).astype(dict.fromkeys(TEST[:-1], float))
    rows = rows.reset_index(drop=True).join(added)
    return rows.assign(p_holm=rows.groupby(family)["p"].transform(holm))


def seed_note(rows: pd.DataFrame) -> list[str]:
    return [ONE_SEED] if (rows["seeds"] == 1).any() else []
