"""Names for built files."""

import re
import unicodedata
from pathlib import PurePosixPath

from operadata.clips import FAKE, Clip, is_footage
from operadata.common.files import digest

VIDEOS = "videos"
NAME_LENGTH = 48
"""Characters kept from the end of a `clip_id`, which is where clips differ. At 4 bytes each, a name still fits."""


def built_stem(clip: Clip, forger: str = "") -> str:
    """Returns the path in `videos/` of the clip's transcode or fake, without a suffix. A hash makes it unique."""
    name = clip.clip_id.removesuffix(PurePosixPath(clip.clip_id).suffix) if is_footage(clip.clip_id) else clip.clip_id
    # Accents are removed, because file systems differ in how they store them.
    plain = "".join(c for c in unicodedata.normalize("NFKD", name).lower() if not unicodedata.combining(c))
    words = re.sub(r"\W+", "-", plain)[-NAME_LENGTH:].strip("-") or "clip"
    folder = forger or ("fake" if clip.label == FAKE else "real")
    return f"{folder}/{words}-{digest(clip.clip_id)[:12]}"
