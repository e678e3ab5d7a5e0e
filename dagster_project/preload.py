"""Imported once by the process from which Dagster forks every step, so that each step starts with these loaded."""

import atexit
import gc
import importlib
import os
from contextlib import suppress

from dagster_project.scheduling import PRELOAD
from detectors.recipe import recipe_types

for module in ("dagster_project.build", "dvc.cli.parser", "dvc.repo.reproduce", "scmrepo.git.backend.dulwich"):
    importlib.import_module(module)
for module in os.environ.get(PRELOAD, "").split():
    with suppress(Exception):  # The stage that needs the module will import it again, and report the error.
        importlib.import_module(module)
recipe_types()  # Dagster hides the first entry of sys.path while it loads the definitions, and a plug-in may be there.
gc.freeze()  # Otherwise each step's garbage collector would copy every page that it inherited.
atexit.register(gc.unfreeze)  # Otherwise Triton reports its objects as leaks.
