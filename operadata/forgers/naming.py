"""Names for built files."""

import re
import unicodedata
from pathlib import PurePosixPath

from operadata.clips import FAKE, Clip, is_footage
from operadata.common.files import digest

READABLE = 48
"""Characters kept from the end of a `clip_id`, which is where clips differ. At 4 bytes each, a name still fits."""


def built_stem(clip: Clip, forger: str = "") -> str:
    """Where the transcode of `clip`, or its fake, goes in `videos/`, less the suffix. The hash keeps names apart."""
    name = clip.clip_id.removesuffix(PurePosixPath(clip.clip_id).suffix) if is_footage(clip.clip_id) else clip.clip_id
    # Some disks respell accented letters, so the accents go.
    plain = "".join(c for c in unicodedata.normalize("NFKD", name).lower() if not unicodedata.combining(c))
    words = re.sub(r"\W+", "-", plain)[-READABLE:].strip("-") or "clip"
    folder = forger or ("fake" if clip.label == FAKE else "real")
    return f"{folder}/{words}-{digest(clip.clip_id)[:12]}"
