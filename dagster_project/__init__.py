"""The study's graph as Dagster definitions."""

import operadata  # noqa: F401  It switches telemetry off, which must happen before Dagster is imported.
