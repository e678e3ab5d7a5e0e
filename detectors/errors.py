"""The error that lets a study go on without one of its detectors."""

from operadata.common.errors import InputError


class NotRun(InputError):
    """A detector cannot be trained because a modality or its weights are missing. Other runs can go on."""
