"""The study's tables. Each is one function, named as in `reports.names`."""

from reports.names import TITLES
from reports.scores.results import Results
from reports.tables import claims, general, han, sdda
from reports.tables.base import Table


def make_tables(results: Results) -> dict[str, Table]:
    makers = vars(general) | vars(han) | vars(sdda) | vars(claims)
    return {name: makers[name](results) for name in TITLES}
