"""What is to be built from one clip, and the keys under which the results are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from operadata.clips import Clip
from operadata.common.files import digest
from operadata.extraction.job import Faces, content_of
from operadata.forgers.registry import FORGERS
from operadata.settings import ForgeSettings, Generator


@dataclass(frozen=True)
class Forging:
    faces: Faces
    settings: ForgeSettings
    forgers: tuple[str, ...]
    generators: Mapping[str, Generator]
    base: Path
    """Where a generator's `checkout` starts."""
    version: str
    """Changes with the code, the libraries and the face models."""
    generator_versions: Mapping[str, str]


@dataclass(frozen=True)
class Order:
    """One file to build: the transcode of `clip` or, with a `forger`, its fake."""

    clip: Clip
    root: Path
    cache: Path
    job: Forging
    forger: str = ""
    driver: Clip | None = None
    """Whose sound drives the fake, unless the clip's own does."""

    @property
    def external(self) -> bool:
        return bool(self.forger) and FORGERS[self.forger].external

    @property
    def seed(self) -> int:
        """Follows the content, so renaming a clip or adding others changes no fake."""
        return int(digest(content_of(self.clip), self.forger, self.job.settings.seed), 16)

    @property
    def entry(self) -> Path:
        """The folder that holds the finished files."""
        job = self.job
        if not self.forger:
            return self._kept("transcode", job.settings.crf)
        how = [job.generator_versions[self.forger], job.generators[self.forger].flags] if self.external else self.seed
        driver = content_of(self.driver) if self.driver else None
        return self._kept(
            self.forger, job.settings.crf, self._face_settings(), job.faces.settings.min_kept, driver, how
        )

    @property
    def track_file(self) -> Path:
        """Shared by the clip's fakes, since finding faces is much of their cost."""
        return self._kept("track", self._face_settings()).with_suffix(".npy")

    def _face_settings(self) -> dict[str, object]:
        return self.job.faces.settings.model_dump(include={"detector", "min_confidence"})

    def _kept(self, *values: object) -> Path:
        key = digest(content_of(self.clip), self.job.version, *values)
        return self.cache / key[:2] / key
