"""Finding, following and aligning one person's face."""
