"""Builds the study's tables. Each is made by the function that has its name in `reports.names`."""

from reports.names import TITLES
from reports.scores.results import Results
from reports.tables import claims, details, general, han, ranking, sdda
from reports.tables.base import Table


def make_tables(results: Results) -> dict[str, Table]:
    functions = vars(general) | vars(details) | vars(han) | vars(sdda) | vars(claims) | vars(ranking)
    return {name: functions[name](results) for name in TITLES}
