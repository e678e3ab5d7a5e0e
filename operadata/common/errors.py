"""The errors that users are meant to read."""

CANNOT_OPEN = "file cannot be opened"
"""The reason of a `ClipError` that stands for an OSError. Forging and extraction retry it."""


class InputError(Exception):
    """Something the user gave cannot be used. The message names it and the cause, and is shown without a traceback."""


class ClipError(Exception):
    """One clip cannot be used. It becomes a row of `rejects.parquet`, and the work goes on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


class TransientError(Exception):
    """A fault that says nothing about a file's content, such as a failed read or a crash. The work is tried again."""
