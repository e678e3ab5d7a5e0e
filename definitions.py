"""What `dg dev` loads. It wants a module inside the workspace."""

from dagster_project.definitions import defs

__all__ = ["defs"]
