"""The study's graph, and the stages that read and write the workspace."""
