"""The sample study's footage: singers drawn from a random seed, without any image or sound files."""

from sample_footage.clip import render_performer
from sample_footage.filming import Performance, performance

__all__ = ["Performance", "performance", "render_performer"]
