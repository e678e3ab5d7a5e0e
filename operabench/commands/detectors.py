"""`operabench detectors`."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from detectors.recipe import recipe_types


def list_detectors() -> None:
    table = Table(
        *(Column(name, overflow="fold") for name in ("detector", "trains on", "reads", "weights")), box=box.SIMPLE
    )
    for name, kind in sorted(recipe_types().items()):
        recipe = kind.model_construct(detector=name)
        table.add_row(name, recipe.supervision, ", ".join(recipe.reads), recipe.weights or "none")
    Console(markup=False).print(table)
