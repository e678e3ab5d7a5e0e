"""The `Clip` record: one passage of video or one still, as a dataset lists it."""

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
    """One clip of a dataset. Unknown text fields are empty. Paths use `/` and are relative to the dataset's folder."""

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
    """The recording that the clip was cut from, such as a YouTube id. Clips that share one stay in one split."""
    split: str = ""
    """The published split."""
    member: str = ""
    """If `path` is an archive, the video, still or folder of numbered frames inside it."""
    start_s: float | None = None
    end_s: float | None = None
    face_x: float | None = None
    """`face_x` and `face_y` are the centre of the face to follow, in pixels of the passage's first upright frame."""
    face_y: float | None = None
    face_size: float | None = None
    """That face's width in pixels. With it, a face that the detector misses is followed by its appearance."""
    face_frame: int | None = None
    """The frame of `built` that the position refers to. Forging sets it when it has chosen among several people."""
    keypoints: str = ""
    """A CSV that gives the five keypoints of each frame, so that no face detection is needed."""
    cropped: bool = False
    """Whether the frames are already face crops."""
    sha256: str = ""
    """The hash of `path`, filled in when the inventory is written."""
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
    """The clips that a layout found, and notes for the user about missing or skipped files."""

    clips: list[Clip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def normalised_path(name: str) -> str:
    """Returns a clip's name or path in Unicode NFC, with forward slashes and no leading `./`."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").strip().removeprefix("./")


def is_system_file(name: str) -> bool:
    """Returns whether the operating system made this file or folder, such as `.DS_Store` or `._clip.mp4`."""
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
    """Returns whether the name has an image suffix. To judge a file by its content, use `media.formats.kind_of`."""
    return PurePath(path).suffix.lower() in STILL_SUFFIXES


def is_footage(path: str | PurePath) -> bool:
    """Returns whether the name has an image or video suffix."""
    return is_still(path) or PurePath(path).suffix.lower() in VIDEO_SUFFIXES
