"""Files of fixed-size records, read by record number."""

import os
import weakref
from bisect import bisect_right
from functools import lru_cache
from pathlib import Path

import numpy as np

from operadata.common.errors import InputError

MAX_OPEN_FILES = 200


class Records:
    """One array of records that is spread over several files. Any number of threads may read it.

    Records are read straight into the caller's buffer. A memory map would share the same page cache, but every page
    that it touched would count as this process's memory, which the cost table reports.
    """

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self._paths: list[Path] = []
        self._starts = [0]
        self._open = lru_cache(MAX_OPEN_FILES)(_OpenFile)

    def __getstate__(self) -> tuple[np.dtype, list[Path], list[int]]:
        """Leaves out the open files, so that it can be sent to another process."""
        return self.dtype, self._paths, self._starts

    def __setstate__(self, state: tuple[np.dtype, list[Path], list[int]]) -> None:
        self.dtype, self._paths, self._starts = state
        self._open = lru_cache(MAX_OPEN_FILES)(_OpenFile)

    def add(self, path: Path, count: int) -> range:
        """Appends a file of `count` records, and returns their numbers."""
        self._paths.append(path)
        self._starts.append(self._starts[-1] + count)
        return range(*self._starts[-2:])

    def read(self, number: int) -> np.ndarray:
        record = np.empty((), self.dtype)
        self.read_into(number, record)
        return record

    def read_into(self, number: int, out: np.ndarray) -> None:
        which = bisect_right(self._starts, number) - 1
        file = self._open(self._paths[which])
        if os.preadv(file.descriptor, [out.data], (number - self._starts[which]) * out.nbytes) != self.dtype.itemsize:
            raise InputError(f"{self._paths[which]} was damaged during the run. Run again to rebuild it.")


class _OpenFile:
    """A descriptor that stays open for as long as any thread refers to it."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)
