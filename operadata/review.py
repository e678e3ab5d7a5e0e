"""A person's decisions about a dataset: clips and frames to leave out."""

from dataclasses import dataclass, field

from operadata.clips import Clip
from operadata.errors import ClipError


@dataclass
class Exclusions:
    """The reasons, by `clip_id` and, for frames, by `frame_index`."""

    clips: dict[str, str] = field(default_factory=dict)
    frames: dict[str, dict[int, str]] = field(default_factory=dict)

    def problem_of(self, clip: Clip) -> ClipError | None:
        """Why the clip cannot be used at all, if so."""
        if clip.clip_id in self.clips:
            return ClipError("excluded", self.clips[clip.clip_id])
        return ClipError(*clip.problem.split(": ", 1)) if clip.problem else None
