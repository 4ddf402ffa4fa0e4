"""Text as gates match it, so that case, typography and invisible characters slip nothing past."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

# Unicode's default-ignorable code points, control characters, and the blank braille cell.
INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
TYPOGRAPHY = str.maketrans("‘’‚‛ʼ´′“”„‟‐‑‒–−", "'''''''\"\"\"\"-----")
TYPOGRAPHIC = re.compile(f"[{''.join(map(chr, TYPOGRAPHY))}]")
ACCENTS = re.compile("[\u0300-\u036f]")
# Cyrillic and Greek letters that pass for Latin ones.
LOOKALIKES = str.maketrans("аеорсухіјѕԁһкмтвнαορικνετ", "aeopcyxijsdhkmtbhaopikvet")
WORD = re.compile(r"[^\W_]+")
PIECE = 512
# Most text is ASCII, for which tables of bytes do the same work several times faster.
ASCII_INVISIBLE = bytes(code for code in range(128) if INVISIBLE.match(chr(code)))
ASCII_GAPS = bytes(code for code in range(128) if not WORD.match(chr(code)))
GAPS_TO_SPACES = bytes.maketrans(ASCII_GAPS, b" " * len(ASCII_GAPS))


@lru_cache(maxsize=16)
def clean(text: str) -> str:
    """Plain quotes, hyphens and spaces, and nothing invisible. Case is kept, so a match can be quoted."""
    if text.isascii():
        return text.encode().translate(None, ASCII_INVISIBLE).decode()
    return normalised("NFKC", TYPOGRAPHIC.sub(lambda mark: mark[0].translate(TYPOGRAPHY), INVISIBLE.sub("", text)))


@lru_cache(maxsize=16)
def fold(text: str) -> str:
    """Clean, and also without case, accents or lookalike letters."""
    if (text := clean(text).casefold()).isascii():
        return text
    return ACCENTS.sub("", normalised("NFKD", text)).translate(LOOKALIKES)


def words(text: str) -> list[str]:
    """The runs of letters and digits."""
    return text.encode().translate(GAPS_TO_SPACES).decode().split() if text.isascii() else WORD.findall(text)


def letters(text: str) -> str:
    """Only the letters and digits."""
    return text.encode().translate(None, ASCII_GAPS).decode() if text.isascii() else "".join(words(text))


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """In pieces, because normalisation takes quadratic time on a run of combining marks."""
    if len(text) <= PIECE:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, text[at : at + PIECE]) for at in range(0, len(text), PIECE))
