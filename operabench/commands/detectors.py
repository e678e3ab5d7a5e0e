"""`operabench detectors`."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.console import Console
from rich.table import Table

from detectors.recipe import Recipe, load_plugins
from detectors.recipes.parsing import NotInstalled, named_types, recipe_type
from detectors.recipes.pretrained import TRAINING
from operadata.common.errors import InputError


def list_detectors() -> None:
    rows: list[Sequence[str]] = [("detector", "trains on", "reads", "weights")]
    for name, kind in sorted(named_types().items()):
        recipe = kind.model_construct(detector=name)
        weights = "the model that you name" if kind.trained_elsewhere else recipe.weights or "none"
        rows.append((name, recipe.supervision, ", ".join(recipe.reads), weights))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    for name, loaded in load_plugins().items():
        if isinstance(loaded, Exception):
            print(f"\nMissing: {NotInstalled(detector=name).missing}.")
    print("\n`FILE.py:CLASS` names a detector of your own. `operabench detectors NAME` lists one's parameters.")


def list_parameters(detector: str) -> None:
    kind = recipe_type(detector)
    if kind is NotInstalled:
        raise InputError(f"{NotInstalled(detector=detector).missing}.")
    hidden = {"detector", *(TRAINING if kind.trained_elsewhere else ())}
    meanings, table = dict(_field_docstrings(kind)), Table(box=None, pad_edge=False)
    for heading in ("parameter", "default", "meaning"):
        table.add_column(heading, no_wrap=heading != "meaning")
    for name, field in kind.model_fields.items():
        if name not in hidden:
            default = field.get_default(call_default_factory=True)
            shown = (
                "(required)" if field.is_required() else default if isinstance(default, str) else json.dumps(default)
            )
            table.add_row(name, shown, field.description or meanings.get(name, ""))
    Console(markup=False, highlight=False).print(table)


def _field_docstrings(kind: type[Recipe]) -> Iterator[tuple[str, str]]:
    """Yields each parameter's name and the string below it in the source, starting with the base classes."""
    for base in (base for base in reversed(kind.__mro__) if issubclass(base, Recipe)):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    yield name, " ".join(text.split())
