"""The settings of a forging run, and the cache keys of each file that it builds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from operadata.clips import REAL, Clip
from operadata.common.cache import Cache
from operadata.common.files import digest
from operadata.common.sources import SourceFile, content_of, source_files
from operadata.faces.config import Faces
from operadata.forgers.registry import is_external
from operadata.forgers.source import MAX_MINUTES
from operadata.settings import ForgeSettings, Generator


@dataclass(frozen=True)
class Forging:
    faces: Faces
    settings: ForgeSettings
    forgers: tuple[str, ...]
    generators: Mapping[str, Generator]
    base: Path
    """The folder that a generator's `checkout` is relative to."""
    version: str
    """Changes with the code, the libraries and the face models."""
    generator_versions: Mapping[str, str]


@dataclass(frozen=True)
class ForgeTask:
    """One file to build: the transcode of `clip` or, with a `forger`, its fake."""

    clip: Clip
    root: Path
    cache: Cache
    job: Forging
    forger: str = ""
    driver: Clip | None = None
    """The clip whose sound drives the fake. If None, the clip's own sound does."""

    @property
    def external(self) -> bool:
        return bool(self.forger) and is_external(self.forger)

    @property
    def has_fakes(self) -> bool:
        return bool(self.job.forgers) and self.clip.label == REAL

    @property
    def seed(self) -> int:
        """The random seed. It depends on the content, so renaming a clip or adding others changes no fake."""
        return int(digest(content_of(self.clip), self.forger, self.job.settings.seed), 16)

    @property
    def sources(self) -> list[SourceFile]:
        return [file for clip in (self.clip, self.driver) if clip for file in source_files(clip, self.root)]

    def timeout_s(self) -> float | None:
        """Returns a generous limit, about 20 s per second of footage, which is only meant to end a hung decoder."""
        if self.external:  # It may wait long for a GPU, and the generator has its own limit.
            return None
        path, megabytes = self.root / self.clip.path, 1000.0
        with suppress(OSError):
            megabytes = path.stat().st_size / 1e6 if path.is_file() else megabytes
        return 900 + min(200 * megabytes, 20 * 60 * MAX_MINUTES)

    @cached_property
    def key(self) -> str:
        """The key of the cache entry that holds the finished files."""
        job = self.job
        frames = [self._face_settings(), job.faces.settings.min_kept] if self.has_fakes else None
        if not self.forger:
            return self._key("transcode", job.settings.crf, frames)
        how = (
            [job.generator_versions[self.forger], job.generators[self.forger].behaviour] if self.external else self.seed
        )
        driver = content_of(self.driver) if self.driver else None
        return self._key(self.forger, job.settings.crf, frames, driver, how)

    @property
    def track_key(self) -> str:
        """The cache key of the face track. The clip's files share it, since finding faces is much of their cost."""
        return self._key("track", self._face_settings())

    def _face_settings(self) -> dict[str, object]:
        settings = self.job.faces.settings.model_dump(include={"detector", "min_confidence"})
        return settings | {"must_be_unambiguous": self.clip.must_be_unambiguous}

    def _key(self, *values: object) -> str:
        return digest(content_of(self.clip), self.job.version, *values)
