"""What is to be extracted from one clip, and the key under which the result is kept."""

from dataclasses import dataclass
from pathlib import Path

from operadata.clips import Clip
from operadata.common.files import digest
from operadata.faces.finders import Finder, load_finder
from operadata.settings import FaceSettings, Sampling


@dataclass(frozen=True)
class Faces:
    """How faces are found: the settings, and the folder of models if they need one."""

    settings: FaceSettings
    models: Path | None

    def finder(self) -> Finder | None:
        detector = self.settings.detector
        return load_finder(detector, self.models, self.settings.min_confidence)


@dataclass(frozen=True)
class Extraction:
    faces: Faces
    samplings: tuple[Sampling, ...]
    version: str
    """Changes with the code, the libraries and the face models."""
    embeddings: bool = True
    crf: int | None = None
    """The H.264 quality at which the pictures are first encoded again, if they are."""
    glimpses: int = 0
    """How many whole frames to keep, and as many again of those without the person, to look for other people in."""

    def key(self, clip: Clip) -> str:
        samplings = [sampling.model_dump() for sampling in self.samplings]
        settings = self.faces.settings.model_dump(exclude={"models"})
        content = [*content_of(clip), clip.face_frame, clip.must_be_unambiguous]
        return digest(content, settings, samplings, self.embeddings, self.crf, self.version)


def content_of(clip: Clip) -> list[object]:
    """All that decides a clip's pixels and face. Its name and labels do not, so changing them decodes nothing."""
    passage = [clip.built_sha256] if clip.built else [clip.sha256, clip.member, clip.start_s, clip.end_s]
    return [*passage, clip.face_x, clip.face_y, clip.face_size, clip.keypoints_sha256, clip.cropped]
