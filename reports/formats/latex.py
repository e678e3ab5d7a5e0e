"""Writes a table as LaTeX floats that fit the page of a standard article.

Each column gets a fixed width, and text wraps within it. A table that is still too wide or too long is continued in
further tabulars and floats. Widths are in ems of `\\footnotesize`, and heights in its lines.
"""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from reports.formats.grid import DESCRIPTIONS, Cell, Column, Grid
from reports.formats.headings import heading
from reports.formats.latex_text import HANZI, HANZI_MACRO, escape, widest_word, width
from reports.tables.base import Table, labels

PAGE_WIDTH, PAGE_LINES = 40.0, 52
"""The `article` class has the narrowest common text block: 345 by 550 pt, which is 40.6 em by 57 lines."""
GAP, MAX_COLUMN_WIDTH, MIN_TABLE_WIDTH = 0.8, 20.0, 30.0
SCRIPTSIZE = 0.94
"""The width of `\\scriptsize` text relative to `\\footnotesize`."""
FLOATS_PER_CLEARPAGE = 12
"""LaTeX can hold only a few dozen floats that are waiting for a page."""
MAX_NOTE_CHARACTERS = 1200


@dataclass(frozen=True)
class _Piece:
    latex: str
    lines: float


def as_latex(name: str, title: str, table: Table, grids: Sequence[Grid]) -> str:
    main = [_main_columns(grid) for grid in grids if not grid.secondary]
    pieces: list[_Piece] = []
    for _, alike in groupby(main, lambda grid: [column.key for column in grid.columns]):
        pieces += _tabulars(list(alike))
    for paragraph in (table.warnings, [*_legend(main), *table.notes, *_descriptions(main)]):
        for text in textwrap.wrap(" ".join(paragraph).replace("`", ""), MAX_NOTE_CHARACTERS):
            lines = _lines(text, PAGE_WIDTH / SCRIPTSIZE) * SCRIPTSIZE
            pieces.append(_Piece(rf"{{\scriptsize\raggedright {escape(text)}\par}}", lines))
    setup, floats = rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2}em}}\smallskip", []
    for number, page in enumerate(_pages(pieces, PAGE_LINES)):
        caption = rf"\caption{{{escape(title)}}}\label{{tab:{name}}}"
        if number:
            caption = rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape(title)}, continued}}"
            floats += [r"\clearpage"] if number % FLOATS_PER_CLEARPAGE == 0 else []
        floats += [r"\begin{table*}[tp]", caption, setup, *(piece.latex for piece in page), r"\end{table*}"]
    chinese = any(HANZI in line for line in floats)
    packages = rf"% Needs \usepackage{{array,booktabs{',CJKutf8' if chinese else ''}}}"
    return "\n".join([packages, *([HANZI_MACRO] if chinese else []), *floats, ""])


def _main_columns(grid: Grid) -> Grid:
    """Drops the secondary columns and the descriptions, which become notes. A wide matrix loses its intervals."""
    kept = [n for n, column in enumerate(grid.columns) if not (column.secondary or column.key in DESCRIPTIONS)]
    rows = [[row[n] for n in kept] for row in grid.rows]
    if sum(bool(column.metric) for column in grid.columns) > 5:
        rows = [[replace(cell, deviation="", interval="") for cell in row] for row in rows]
    return replace(grid, columns=[grid.columns[n] for n in kept], rows=rows)


def _legend(grids: Sequence[Grid]) -> list[str]:
    cells = [cell for grid in grids for row in grid.rows for cell in row]
    parts = {
        "Bold marks the best.": any(cell.best for cell in cells),
        "Brackets hold the 95% interval.": any(cell.interval for cell in cells),
        "± is the standard deviation over seeds.": any(cell.deviation for cell in cells),
    }
    return [text for text, used in parts.items() if used]


def _descriptions(grids: Sequence[Grid]) -> Iterator[str]:
    """Yields a note such as "Supervision: true fakes (a, b); reals only (c)." for each describing column."""
    for key in DESCRIPTIONS:
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for name, described in (item for grid in grids for item in grid.descriptions.items()):
            if described.get(key):
                names[described[key]][name] = None
        if len(names) == 1:
            yield f"{heading(key)}: {next(iter(names))}."
        elif names:
            yield f"{heading(key)}: {'; '.join(f'{text} ({", ".join(rows)})' for text, rows in names.items())}."


def _tabulars(grids: Sequence[Grid]) -> Iterator[_Piece]:
    """Yields the tabulars for grids that have the same columns. Each grid starts with a row that names it."""
    columns = grids[0].columns
    cells = [{row[n] for grid in grids for row in grid.rows} for n in range(len(columns))]
    least = [_least_width(column, own) for column, own in zip(columns, cells, strict=True)]
    for block in _column_blocks(columns, least):
        widths = {n: least[n] for n in block}
        _widen(widths, {n: min(MAX_COLUMN_WIDTH, max(map(_cell_width, cells[n]))) for n in block}, columns)
        widths[0] += max(0, MIN_TABLE_WIDTH - _total(widths))  # Leaves room for the title and the warnings.
        align = {n: r"\raggedleft" if columns[n].numeric else r"\raggedright" for n in block}
        spec = "".join(rf">{{{align[n]}\arraybackslash}}p{{{widths[n]:.2f}em}}" for n in block)
        header = _row([Cell(column.heading) for column in columns], widths)
        rows = [piece for grid in grids for piece in _grid_rows(grid, widths, PAGE_LINES - header.lines - 3)]
        for page in _pages(rows, PAGE_LINES - header.lines - 3):
            lines = [rf"\begin{{tabular}}{{@{{}}{spec}@{{}}}}", r"\toprule", header.latex]
            lines += [*(piece.latex for piece in page), r"\bottomrule", r"\end{tabular}\par\medskip"]
            yield _Piece("\n".join(lines), header.lines + 3 + sum(piece.lines for piece in page))


def _grid_rows(grid: Grid, widths: dict[int, float], max_lines: float) -> Iterator[_Piece]:
    """Yields a grid's rows in pieces that fit a page. Each piece repeats the grid's title and warnings."""
    sizes = ", ".join(
        f"{grid.context[key]} {heading(key).lower()}" for key in ("groups", "clips") if key in grid.context
    )
    title = f"{grid.title} ({sizes})" if grid.title and sizes else grid.title or sizes
    warnings = f"Warning: {labels(grid.caveats)}." if grid.caveats else ""
    total, top = _total(widths), _Piece(r"\midrule", 1)
    spanning = rf"\multicolumn{{{len(widths)}}}{{@{{}}p{{{total:.2f}em}}@{{}}}}"
    for text, style in ((title, r"\itshape"), (warnings, "")):
        if text:
            cell = rf"{spanning}{{\raggedright{style} {escape(text)}}} \\"
            top = _Piece(f"{top.latex}\n{cell}", top.lines + _lines(text, total))
    for page in _pages([_row(row, widths) for row in grid.rows], max_lines - top.lines):
        yield _Piece("\n".join(piece.latex for piece in (top, *page)), sum(piece.lines for piece in (top, *page)))


def _column_blocks(columns: Sequence[Column], widths: Sequence[float]) -> list[list[int]]:
    """Splits the columns into blocks that fit the page. Each block repeats the columns that name the rows."""
    names = len(list(takewhile(lambda column: not column.numeric, columns)))
    repeated = list(range(names if 0 < names < len(columns) else 1))
    blocks = [list(repeated)]
    for n in range(len(repeated), len(columns)):
        if blocks[-1] != repeated and _total({k: widths[k] for k in [*blocks[-1], n]}) > PAGE_WIDTH:
            blocks.append(list(repeated))
        blocks[-1].append(n)
    return blocks


def _widen(widths: dict[int, float], wanted: dict[int, float], columns: Sequence[Column]) -> None:
    """Shares the spare width among the text columns. Then intervals move beside their values, if all of them fit."""
    for numeric in (False, True):
        needs = {n: max(0, wanted[n] - widths[n]) for n in widths if columns[n].numeric == numeric}
        spare, needed = max(0, PAGE_WIDTH - _total(widths)), sum(needs.values())
        if needed and (needed <= spare or not numeric):
            for n, need in needs.items():
                widths[n] += need * min(1, spare / needed)


def _row(cells: Sequence[Cell], widths: dict[int, float]) -> _Piece:
    lines = max(
        math.ceil(_cell_width(cells[n]) / w - 0.01) if cells[n].spread else _lines(cells[n].text, w)
        for n, w in widths.items()
    )
    return _Piece(" & ".join(_cell(cells[n]) for n in widths) + r" \\", lines + any(cells[n].deviation for n in widths))


def _cell(cell: Cell) -> str:
    if cell.value is None:
        return escape(cell.text)
    text = rf"\textbf{{{cell.text}}}" if cell.best else cell.text
    spread = [rf"{{\scriptsize {part.replace(' ', '~')}}}" for part in (cell.deviation, cell.interval) if part]
    return " ".join([text, *spread]).replace("±", r"$\pm$").replace("-", "$-$")


def _cell_width(cell: Cell) -> float:
    return width(cell.text) * (1.1 if cell.best else 1) + (SCRIPTSIZE * width(f" {cell.spread}") if cell.spread else 0)


def _least_width(column: Column, cells: set[Cell]) -> float:
    """Returns the width of the column's widest part that cannot be broken across lines."""
    parts = [widest_word(column.heading)]
    for cell in cells:
        if cell.value is None:
            parts.append(widest_word(cell.text))
        else:
            numbers = (cell.text.replace("-", "+"), cell.deviation, cell.interval.replace("-", "+"))
            parts += [scale * width(text) for scale, text in zip((1.1, SCRIPTSIZE, SCRIPTSIZE), numbers, strict=True)]
    return max(parts)


def _total(widths: dict[int, float]) -> float:
    return sum(widths.values()) + GAP * (len(widths) - 1)


def _lines(text: str, column_width: float) -> int:
    """Returns an upper estimate of the lines that wrapped text takes."""
    if width(text) <= column_width + 0.01:
        return 1
    return math.ceil(width(text) / max(column_width - widest_word(text) / 2, column_width / 2))


def _pages(pieces: Sequence[_Piece], max_lines: float) -> list[list[_Piece]]:
    pages: list[list[_Piece]] = []
    used = math.inf
    for piece in pieces:
        if used + piece.lines > max_lines:
            pages.append([])
            used = 0
        pages[-1].append(piece)
        used += piece.lines
    return pages
