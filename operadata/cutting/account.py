"""Says how much footage was kept, and why the rest was not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from operadata.cutting.appearances import LIPS, LISTENING, REJECTED, Appearance
from operadata.cutting.pieces import Span
from operadata.layouts.listing import name_key

KEPT, NO_FACE, TOO_SMALL, TRANSITION = "kept", "no face", "face too small", "transition"
DAMAGED, PHOTOGRAPH, TOO_SHORT = "damaged", "photograph", "too short"
MIN_PASSAGE_S = 1.0
REASONS = {
    NO_FACE: "no face, as in titles, scenery and very wide views",
    TOO_SMALL: "faces too small, as in wide views",
    "face cut off": "faces cut off by the frame",
    "too dark or flat": "faces too dark or flat",
    "too blurred": "faces too blurred",
    PHOTOGRAPH: "photographs and frozen frames",
    TOO_SHORT: f"faces seen for under {MIN_PASSAGE_S:g} s",
    TRANSITION: "dissolves, fades and the frames beside a cut",
    DAMAGED: "frames that are missing or cannot be decoded",
    LISTENING: "lips still, where the person has passages in sync",
    REJECTED: "rejected by you",
    KEPT: KEPT,
}
"""Where several apply to one moment, the later one counts."""
TICK_S = 0.01


def seconds_by_reason(duration_s: float, spans: Iterable[Span], appearances: Iterable[Appearance]) -> dict[str, float]:
    """Gives each moment of a recording to one of the `REASONS`."""
    ranks = {reason: rank for rank, reason in enumerate(REASONS)}
    moments = np.zeros(round(duration_s / TICK_S), np.uint8)
    for reason, start_s, end_s in [*spans, *((one.left_out or KEPT, one.start_s, one.end_s) for one in appearances)]:
        covered = moments[round(start_s / TICK_S) : round(end_s / TICK_S)]
        np.maximum(covered, ranks.get(reason, ranks[REJECTED]), out=covered)
    return {
        reason: seconds for reason, rank in ranks.items() if (seconds := np.count_nonzero(moments == rank) * TICK_S)
    }


@dataclass
class Account:
    recordings: int = 0
    newly_cut: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    appearances: Sequence[Appearance] = ()
    notes: list[str] = field(default_factory=list)

    def add(self, seconds: dict[str, float]) -> None:
        self.recordings += 1
        self.seconds |= {reason: self.seconds.get(reason, 0) + more for reason, more in seconds.items()}

    def lines(self) -> list[str]:
        total, kept = sum(self.seconds.values()) or 1, [one for one in self.appearances if not one.left_out]
        people, lips = len({name_key(one.identity) for one in kept}), Counter(one.lips for one in kept)
        earlier = self.recordings - self.newly_cut
        lines = [
            f"{_count(self.recordings, 'recording')}, {_clock(sum(self.seconds.values()))} in all"
            + (f"; {earlier:,} cut earlier." if earlier else "."),
            f"Kept {_clock(self.seconds.get(KEPT, 0))} ({self.seconds.get(KEPT, 0) / total:.0%}): "
            f"{_count(len(kept), 'passage')} of {people:,} {'person' if people == 1 else 'people'}.",
        ]
        lines += [f"  Lips: {', '.join(f'{lips[kind]:,} {kind}' for kind in LIPS if lips[kind])}."] if kept else []
        lost = [reason for reason, seconds in self.seconds.items() if reason != KEPT and seconds >= 0.05]
        lost.sort(key=lambda reason: -self.seconds[reason])
        lines += ["Left out:"] if lost else []
        lines += [f"  {_clock(self.seconds[why]):>9} {self.seconds[why] / total:4.0%}  {REASONS[why]}" for why in lost]
        return [*lines, *self.notes]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.1f} s" if seconds < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
