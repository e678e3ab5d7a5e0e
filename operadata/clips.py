"""The clip: one passage of footage or one still, as a dataset lists it."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePath

REAL, FAKE = 0, 1
SPLITS = ("train", "val", "test")
STILL_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".vob", ".mxf"}
    | {".flv", ".wmv", ".ogv", ".3gp", ".rm", ".rmvb", ".gif"}
)


@dataclass(frozen=True, slots=True)
class Clip:
    """Text that is unknown is empty. Paths use `/` and are relative to the dataset's folder."""

    clip_id: str
    """Unique within the dataset, and stable when other clips come and go. Usually the path."""
    path: str
    """A video, a still, a folder of numbered frames, or a tar archive."""
    label: int
    identity: str = ""
    """The person whose footage this is."""
    method: str = ""
    donor: str = ""
    """The identity that gave a fake its face or its motion, if another person did."""
    source: str = ""
    """The `clip_id` of the real clip behind a fake. That clip may be absent."""
    origin: str = ""
    """The recording that the clip was cut from, such as a YouTube id. Clips that share one stay together."""
    split: str = ""
    """The published split."""
    member: str = ""
    """Where `path` is an archive: the video, still or folder of numbered frames inside it."""
    start_s: float | None = None
    end_s: float | None = None
    face_x: float | None = None
    """With `face_y`: the centre of the face to follow, in pixels of the upright picture at the passage's start."""
    face_y: float | None = None
    face_size: float | None = None
    """That face's width in pixels. With it, a face that the detector misses is followed by its appearance."""
    face_frame: int | None = None
    """The frame of `built` that the position refers to. Forging sets it when it has chosen among several people."""
    keypoints: str = ""
    """A CSV that gives the five keypoints of each frame, which makes detection needless."""
    cropped: bool = False
    """The frames are face crops already."""
    sha256: str = ""
    """Filled by the inventory."""
    keypoints_sha256: str = ""
    built: str = ""
    """The file that OperaBench wrote for this clip and extracts from: a transcode or a forgery."""
    built_sha256: str = ""
    driver: str = ""
    """The `clip_id` whose sound drove a forgery."""
    problem: str = ""
    """Why the clip is listed but cannot be used, such as `file missing`. It becomes a reject."""

    @property
    def must_be_unambiguous(self) -> bool:
        """Whether the labels describe one particular face, and no position says which."""
        return self.face_x is None and (bool(self.identity) or self.label == FAKE)


@dataclass(slots=True)
class Listing:
    """What a layout found: its clips, and sentences for the user on what is absent or was passed over."""

    clips: list[Clip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def normalised_path(name: str) -> str:
    """A clip's name or path, alike however a system or a person wrote its accents and slashes."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").strip().removeprefix("./")


def is_system_file(name: str) -> bool:
    """Whether a file or folder name is an operating system's by-product, such as `.DS_Store` or `._clip.mp4`."""
    return name.startswith(".") or name.lower() in {
        "__macosx",
        "thumbs.db",
        "desktop.ini",
        "@eadir",
        "$recycle.bin",
        "system volume information",
        "lost+found",
    }


def is_still(path: str | PurePath) -> bool:
    return PurePath(path).suffix.lower() in STILL_SUFFIXES


def is_footage(path: str | PurePath) -> bool:
    return is_still(path) or PurePath(path).suffix.lower() in VIDEO_SUFFIXES
