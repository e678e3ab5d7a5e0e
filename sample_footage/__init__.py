"""The sample study's footage: singers rendered from a seed, with no assets."""

from sample_footage.clip import render_performer
from sample_footage.filming import Performance, performance

__all__ = ["Performance", "performance", "render_performer"]
