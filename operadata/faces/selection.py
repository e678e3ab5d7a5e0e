"""The rule for which person to follow, shared by extraction, forging and prediction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from operadata.clips import Clip
from operadata.common.errors import ClipError
from operadata.faces.geometry import Face
from operadata.faces.tracking import OTHER_PERSON

SEVERAL_PEOPLE = "several people"
SIMILAR_SIZE = 0.5
"""A face smaller than this share of the followed one is a bystander."""
SHARED_FRAMES = 1 / 3
"""The share of the searched frames in which a second face makes the clip ambiguous."""
SIMILAR_SCREEN_TIME = 2 / 3
"""Two people who appear in turn make the clip ambiguous if one is seen at least this often, relative to the other."""


@dataclass
class Sightings:
    """Records where one person was found in a pass over a clip, and who else was in view."""

    found: set[int] = field(default_factory=set)
    """The frames that show the person."""
    only_others: list[int] = field(default_factory=list)
    """The frames that show only someone else."""
    other_sizes: list[float] = field(default_factory=list)
    """For each frame that was searched whole, the size of the largest other face relative to the person's."""
    recognised: bool = False
    """Whether the detector measured keypoints, without which it cannot reliably tell two people apart."""

    def add(self, index: int, result: Face | str) -> None:
        """Records the person's face in a frame, or the reason why it has none."""
        if isinstance(result, Face):
            self.found.add(index)
            self.recognised |= result.measured
        elif result == OTHER_PERSON and index not in self.only_others[-1:]:
            self.only_others.append(index)

    def add_search(self, face: Face, all_faces: list[Face]) -> None:
        """Records all the faces of a frame in which the person's is `face`."""
        others = [other for other in all_faces if np.linalg.norm(other.centre - face.centre) > face.size / 2]
        self.other_sizes.append(max((other.size / face.size for other in others), default=0.0))

    @property
    def anyone_else(self) -> bool:
        return bool(self.only_others) or any(self.other_sizes)


class Pass(Protocol):
    """The result of following one person through a clip."""

    @property
    def sightings(self) -> Sightings: ...


def follow_main_person[P: Pass](clip: Clip, follow: Callable[[int], P], first_frame: int, position_frame: int) -> P:
    """Returns the pass over the person whom the clip is about.

    `follow(frame)` picks a person in that frame and follows them through the clip. That person is the one at the
    clip's position, which refers to `position_frame`. Without a position it is the largest face from `first_frame`
    on, unless someone else is seen more often. If the choice is close and the clip's labels could belong to either
    person, this raises `ClipError`.
    """
    if clip.face_x is not None:
        return follow(position_frame)
    chosen = follow(first_frame)
    first = chosen.sightings
    check_turns = clip.must_be_unambiguous and first.recognised
    if len(first.only_others) > len(first.found) * (SIMILAR_SCREEN_TIME if check_turns else 1):
        second = follow(first.only_others[len(first.only_others) // 2])
        if check_turns and _appear_in_turn(first.found, second.sightings.found):
            raise _ambiguous("two people are each seen for a similar time")
        if len(first.found) < min(len(first.only_others), len(second.sightings.found)):
            chosen = second
    similar = [size >= SIMILAR_SIZE for size in chosen.sightings.other_sizes]
    if clip.must_be_unambiguous and any(similar) and np.mean(similar) >= SHARED_FRAMES:
        raise _ambiguous("more than one face is in view")
    return chosen


def _appear_in_turn(first: set[int], second: set[int]) -> bool:
    fewer, more = sorted([len(first), len(second)])
    return fewer >= max(2, SIMILAR_SCREEN_TIME * more) and len(first & second) < fewer / 2


def _ambiguous(finding: str) -> ClipError:
    return ClipError(SEVERAL_PEOPLE, f"{finding}; give face_x and face_y in a manifest to say whom to follow")
