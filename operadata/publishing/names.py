"""Turns any text into a file name that is safe on every system."""

import re
import unicodedata

from operadata.common.files import digest

_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")


def safe_name(text: str, *taken: str) -> str:
    """Return plain lower-case text unchanged, unless it is `taken`. Simplify other text and add `~` and its hash."""
    if _PLAIN.fullmatch(text) and text not in taken:
        return text
    # 40 characters of up to four bytes stay inside the 255 bytes that a name may have.
    readable = re.sub(r"\W+", "-", unicodedata.normalize("NFC", text))[-40:].strip("-") or "x"
    return f"{readable}~{digest(text)[:12]}"
