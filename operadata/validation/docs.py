"""Writes Data Docs that open offline: an index of every check, and Great Expectations' page for each suite."""

import re
from collections.abc import Mapping
from pathlib import Path

from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from operadata.common.files import atomic_write
from operadata.validation.checks import EXPECTATIONS, Check
from operadata.validation.suite import Result

# The stock pages fetch scripts, styles and a logo from several hosts, and their index is drawn by those scripts.
_REMOTE = re.compile(r"<(script|nav|footer)\b.*?</\1>|</?(?:link|img|a)\b[^>]*>", re.DOTALL)
_BODY = re.compile(r"<body>(.*)</body>", re.DOTALL)


def write_docs(docs: Path, checks: Mapping[str, list[Check]], results: Mapping[tuple[str, str], Result]) -> None:
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    template = pages.get_template("docs.html.j2")
    view, renderer = DefaultJinjaPageView(), ValidationResultsPageRenderer()
    links = {}
    with atomic_write(docs) as partial:
        partial.mkdir()
        for number, ((dataset, table), result) in enumerate(results.items()):
            links[dataset, table, EXPECTATIONS] = link = f"{number:03}-{table}.html"
            stock = view.render(renderer.render(result), show_how_to_buttons=False)
            body = _REMOTE.sub("", _BODY.findall(stock)[0]).replace("Show more info...", "")
            (partial / link).write_text(template.render(title=f"{dataset}: {table}", body=body), "utf-8")
        (partial / "index.html").write_text(template.render(title="Validation", checks=checks, links=links), "utf-8")
