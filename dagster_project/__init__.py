"""The study's graph as Dagster definitions."""
