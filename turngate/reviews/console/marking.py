"""Text in pieces, each of them marked or not: what tripped a gate, and what changed."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby

from gates.text.cleaning import clean

Pieces = list[tuple[str, bool]]
LONGEST_COMPARED = 1000
"""Comparing takes quadratic time, so a longer change is marked from where it starts to the end."""


def spans(text: str, wanted: Iterable[str]) -> Pieces:
    """Gates quote from cleaned text, so each character is traced back."""
    cleaned = [clean(character) for character in text]
    origins = [index for index, piece in enumerate(cleaned) for _ in piece]
    whole, marked = "".join(cleaned), set[int]()
    for span in wanted:
        for found in _places(whole, span):
            marked.update(range(origins[found.start()], origins[found.end() - 1] + 1))
    return _pieces(text, marked)


def missing(text: str, wanted: Iterable[str]) -> list[str]:
    return [span for span in wanted if not _places(clean(text), span)]


def _places(text: str, span: str) -> list[re.Match[str]]:
    """Where it stands by itself, if it does anywhere, so that $19 marks no part of $190."""
    if not (pattern := r"\s+".join(map(re.escape, clean(span).split()))):
        return []
    alone = re.finditer(rf"(?<!\w)(?<!\d[.,]){pattern}(?!\w|[.,]\d)", text, re.IGNORECASE)
    return list(alone) or list(re.finditer(pattern, text, re.IGNORECASE))


def changes(text: str, other: str) -> Pieces:
    """`text`, marked where it differs from `other`."""
    differing = {at for at, (ours, theirs) in enumerate(zip(text, other, strict=False)) if ours != theirs}
    if len(text) == len(other) and " " not in (text[at] for at in differing):  # As when a digit was replaced.
        return _pieces(text, differing)
    start = min(differing, default=min(len(text), len(other)))
    if max(len(text), len(other)) - start > LONGEST_COMPARED:
        return _pieces(text, set(range(start, len(text))))
    same = SequenceMatcher(None, text[start:], other[start:], autojunk=False).get_matching_blocks()
    kept = {start + block.a + step for block in same if block.size > 2 for step in range(block.size)}
    return _pieces(text, set(range(start, len(text))) - kept)


def _pieces(text: str, marked: set[int]) -> Pieces:
    runs = groupby(range(len(text)), marked.__contains__)
    return [("".join(text[at] for at in run), is_marked) for is_marked, run in runs]
