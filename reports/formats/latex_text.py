"""Escapes any text for pdfLaTeX, and estimates how wide it will be."""

import re
import unicodedata
from functools import lru_cache

SYMBOLS = {char: f"\\{char}" for char in "&%#_{}$"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': "''",
    "`": "{}`",
    "–": "--",
    "—": "---",
    "‘": "{}`",
    "’": "'",
    "“": "{}``",
    "”": "''",
    "…": r"\ldots{}",
}
SYMBOLS |= {
    char: f"\\{name}{{}}"
    for char, name in zip("ßæÆœŒøØłŁ", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True)
}
MATHS = {"<": "<", ">": ">", "|": "|", "−": "-", "±": r"\pm", "≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "×": r"\times"}
MATHS |= {"≈": r"\approx", "→": r"\rightarrow", "←": r"\leftarrow", "°": r"^\circ", "·": r"\cdot", "∞": r"\infty"}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
GREEK += " pi rho sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
MATHS |= {char: f"\\{name}" for char, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", GREEK.split(), strict=True)}
COMBINING_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
ACCENTS = dict(zip(COMBINING_MARKS, "`'^~=u.\"rHvc", strict=True))
CHINESE_FONTS = {"gb2312": "gbsn", "big5": "bsmi"}
"""The CJK package's fonts for simplified and traditional characters, by the character set that each covers."""
HANZI = r"\hanzi"
HANZI_MACRO = r"\providecommand{\hanzi}[2]{\ifdefined\Umathchar#2\else\begin{CJK}{UTF8}{#1}#2\end{CJK}\fi}"
"""XeLaTeX and LuaLaTeX, which define `\\Umathchar`, use the document's own Chinese font."""
MAX_WORD_EM = 7.0
"""A longer word may be hyphenated anywhere."""
_WORDS = re.compile(r"[^ _/+\-\u2e80-\uffff]*[_/+\-]+|[^ _/+\-\u2e80-\uffff]+|.")


def escape(text: str) -> str:
    """Returns LaTeX for the text, which can break across lines. A character with no glyph becomes its code point."""
    latex = ""
    for word in _WORDS.findall(" ".join(unicodedata.normalize("NFC", text).split())):
        latex += (r"\-" if width(word) > MAX_WORD_EM else "").join(map(_character, word))
        if (word[-1] in "_/+" and len(word) > 1) or word[-1] >= "\u2e80" or width(word) > MAX_WORD_EM:
            latex += r"\allowbreak{}"
    return latex


def width(text: str) -> float:
    """Returns an upper estimate of the text's width in Computer Modern, in ems."""
    return sum(map(_character_width, text))


def widest_word(text: str) -> float:
    """Returns the width of the narrowest column in which the escaped text fits."""
    return min(MAX_WORD_EM, max(map(width, _WORDS.findall(text)), default=0))


@lru_cache(maxsize=4096)
def _character(char: str) -> str:
    if char in SYMBOLS:
        return SYMBOLS[char]
    if char in MATHS:
        return f"${MATHS[char]}$"
    if " " <= char <= "~":
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and all(mark in ACCENTS for mark in marks):
        for mark in marks:
            letter = f"\\{ACCENTS[mark]}{{{letter}}}"
        return letter
    for encoding, font in CHINESE_FONTS.items():
        if char >= "\u2e80" and char.encode(encoding, "ignore"):
            return f"{HANZI}{{{font}}}{{{char}}}"
    return r"\allowbreak{}" + f"(U+{ord(char):04X})" + r"\allowbreak{}"


@lru_cache(maxsize=4096)
def _character_width(char: str) -> float:
    if "(U+" in _character(char):
        return MAX_WORD_EM
    if char in " .,:;'!()[]fijlrst-":
        return 0.4
    if char in "mMW%" or not char.isascii():
        return 1.05
    return 0.56 if char.isdigit() or (char.islower() and char != "w") else 0.8
