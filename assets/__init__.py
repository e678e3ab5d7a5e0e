"""The study's graph, and the stages that read and write the workspace."""

HANDOFF = "OPERABENCH_HANDOFF"
"""The environment variable that tells a stage's command to hand its work to a waiting process."""
