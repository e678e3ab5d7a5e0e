"""The sample study's footage: singers rendered from a seed, with no assets."""

from operadata.rendering.clip import render_performer
from operadata.rendering.filming import Performance, performance

__all__ = ["Performance", "performance", "render_performer"]
