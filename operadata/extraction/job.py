"""The settings of an extraction, and the cache key of each clip's result."""

from dataclasses import dataclass

from operadata.clips import Clip
from operadata.common.files import digest
from operadata.common.sources import content_of
from operadata.faces.config import Faces
from operadata.settings import Sampling


@dataclass(frozen=True)
class Extraction:
    faces: Faces
    samplings: tuple[Sampling, ...]
    version: str
    """Changes with the code, the libraries and the face models."""
    embeddings: bool = True
    crf: int | None = None
    """If set, the clip is first re-encoded with H.264 at this quality."""
    search_frames: int = 0
    """How many whole frames to keep for finding other people. As many again are kept that lack the main person."""

    def key(self, clip: Clip) -> str:
        samplings = [sampling.model_dump() for sampling in self.samplings]
        settings = self.faces.settings.model_dump(exclude={"models"})
        content = [*content_of(clip), clip.face_frame, clip.must_be_unambiguous]
        return digest(content, settings, samplings, self.embeddings, self.crf, self.version)
