"""Layouts list a dataset's clips from its names and lists. They never decode, hash or write anything."""

import importlib
import pkgutil

from operadata.layouts.files import dataset_root
from operadata.layouts.loose import loose_clips
from operadata.layouts.reading import detect_layout, read_layout
from operadata.layouts.registry import LAYOUTS, Layout

__all__ = ["LAYOUTS", "Layout", "dataset_root", "detect_layout", "loose_clips", "read_layout"]

# Importing a module registers its layout.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
