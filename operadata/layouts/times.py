"""Reads a manifest's times, and refuses the forms into which spreadsheets turn them.

A spreadsheet takes a typed `24:10` for 24 hours 10 minutes. It saves that as `24:10:00`, or as a fraction of a day.
"""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from operadata.layouts import cells

DAY_S = 86_400
MAX_TYPED_DAYS = 2.5
"""What a spreadsheet stores for `60:00`."""
MAX_PLAUSIBLE_HOURS = 5
MIN_PASSAGE_S = 0.02
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_WHOLE_MINUTES = re.compile(r"0*([1-9]\d*):([0-5]\d):00")


class TimeReader:
    """Converts cells to seconds. It needs all of a file's time cells, since they show which convention it uses."""

    def __init__(self, time_cells: Collection[str], decimal_comma: bool) -> None:
        self.decimal_comma = decimal_comma
        time_cells = {unicodedata.normalize("NFKC", cell) for cell in time_cells}
        self.has_real_hours = any(cell.count(":") == 2 and not _WHOLE_MINUTES.fullmatch(cell) for cell in time_cells)
        numbers = []
        for cell in time_cells:
            with suppress(ValueError):
                numbers.append(cells.non_negative(cell, decimal_comma))
        self.may_be_days = max(numbers, default=0) < MAX_TYPED_DAYS

    def seconds(self, cell: str) -> float:
        """Returns the time in a cell, or raises `ValueError` with the fix."""
        cell = unicodedata.normalize("NFKC", cell)
        if ":" not in cell:
            value = cells.non_negative(cell, self.decimal_comma)
            if self.may_be_days and value != round(value, 3):
                raise ValueError(f"{day_fraction_message(value)}. If it is seconds, round it to three decimals")
            return value
        if not (clock := _CLOCK.fullmatch(cell)):
            raise ValueError("is not a time. Write seconds (90.5), mm:ss (01:30.5) or h:mm:ss (0:01:30.5)")
        if whole := _WHOLE_MINUTES.fullmatch(cell):
            first, second = int(whole[1]), int(whole[2])
            if first > MAX_PLAUSIBLE_HOURS or not self.has_real_hours:
                raise ValueError(
                    f"may be {first}:{second:02} as a spreadsheet saves it. Write it in seconds: {first * 60 + second} "
                    f"for {first} min {second} s, or {first * 3600 + second * 60} for {first} h {second} min"
                )
        return round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), 6)


def day_fraction_message(value: float) -> str:
    minutes, seconds = divmod(round(value * DAY_S), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"looks like {clock} saved by a spreadsheet as a fraction of a day. Write the time in seconds"
