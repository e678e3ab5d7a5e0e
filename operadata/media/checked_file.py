"""Keeps disk and network errors from being mistaken for damaged content."""

import io
from typing import BinaryIO


class CheckedFile(io.BufferedIOBase):
    """Wraps a binary file, and raises any failed read again when its `with` block ends.

    Decoders treat a failed read as the end of the file or as a damaged frame. That result would be cached, although
    the next attempt might succeed. The wrapper also hides the file's name, so decoders go by the content alone.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._error: OSError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._file.read(-1 if size is None else size)
        except OSError as error:
            if error.errno is not None:  # Errors without a number, such as gzip's, are about the content.
                self._error = error
            raise

    def raise_read_error(self) -> None:
        if self._error:
            raise self._error

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def __exit__(self, *_: object) -> None:
        self.close()
        self.raise_read_error()
