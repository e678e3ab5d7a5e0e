"""Works out which parts of a file were not examined, and what that means for its verdict."""

from collections import Counter
from dataclasses import dataclass

from operadata.extraction.people import FilePeople, Person
from operadata.faces.mouths import mostly_hidden
from operadata.faces.tracking import NO_FACE, OTHER_PERSON

MIN_CROP_SHARE = 0.25
"""With a smaller share of the crops that the model asks for, a person gets neither `real` nor `fake`."""
MIN_FRAME_SHARE = 0.5
"""With a face examined in a smaller share of the sampled frames, a file is not called `real`."""


@dataclass(frozen=True)
class Gap:
    """Something that was not examined, in words."""

    note: str
    rules_out_real: bool = True
    """Whether a fake could hide in it. Finding a fake elsewhere still counts."""


def too_few_crops(person: Person, scored_crops: int) -> str | None:
    """Return why the person's crops are too few for any verdict, or None if there are enough."""
    if scored_crops >= MIN_CROP_SHARE * person.wanted_crops:
        return None
    return f"only {scored_crops} of the {person.wanted_crops} crops that the model asks for could be scored"


def hidden_mouth(person: Person) -> str | None:
    """Return why the person's mouth cannot be judged, or None if most of the crops show it."""
    hidden = [row["mouth_hidden"] for row in person.rows["frames"]]
    return "the mouth is hidden, as by a beard, a mask or a hand" if mostly_hidden(hidden) else None


def person_gaps(person: Person, scored_crops: int) -> list[Gap]:
    """Return the frames that were rejected for this person, and the crops that the detector could not read."""
    gaps = []
    if unusable := {reason: n for reason, n in person.rejected.items() if reason not in (NO_FACE, OTHER_PERSON)}:
        count, reasons = sum(unusable.values()), ", ".join(sorted(unusable))
        note = f"{count} of {person.wanted_crops} sampled frames could not be used ({reasons})"
        gaps.append(Gap(note, count > _examined_frames(person)))
    if unread := person.usable_crops - scored_crops:
        note = f"{unread} of {person.usable_crops} crops lack the sound or motion that this detector reads"
        gaps.append(Gap(note, unread > scored_crops))
    return gaps


def truncation(extracted: FilePeople) -> list[Gap]:
    """Return the missing end of a truncated file, which is a gap for every person in it."""
    if not extracted.truncated:
        return []
    return [
        Gap(f"the file is cut short: only {extracted.decoded_s:.1f} of its {extracted.declared_s:.1f} s can be decoded")
    ]


def face_gaps(extracted: FilePeople) -> list[Gap]:
    """Return the faces that were found but not scored, and the sampled frames in which nobody was examined."""
    gaps = []
    for reason, count in Counter(face.reason for face in extracted.unchecked).items():
        first_s = min(face.time_s for face in extracted.unchecked if face.reason == reason)
        when = "" if extracted.decoded_s is None else f", first at {first_s:.1f} s"
        gaps.append(Gap(f"{'1 face was' if count == 1 else f'{count} faces were'} not checked ({reason}{when})"))
    if extracted.people:
        examined, sampled = sum(map(_examined_frames, extracted.people)), extracted.people[0].wanted_crops
        if examined < sampled:
            note = f"a face was examined in only {examined} of {sampled} sampled frames"
            gaps.append(Gap(note, examined < MIN_FRAME_SHARE * sampled))
    return gaps


def _examined_frames(person: Person) -> int:
    return person.wanted_crops - sum(person.rejected.values())
