"""Patterns over words, as the language files write them.

A pattern is a row of slots, separated by spaces:

    stop|quit   one of these words
    no-longer   these words in a row, for use among others: `not|no-longer`
    <texts>     any pattern of the list with that name; it can stand among words, as in `it|<texts>`
    borr+ar     the stem with each of the endings of that name
    _           any word
    0           any number
    Name Other  a word that is in no pattern, with a capital and without
    !by|at      any word but these
    now?  now*  the slot at most once, or at most five times
    . , ^ $     the end of a sentence, a pause within one, and the two ends of the message

Nothing repeats without bound, so a search takes time in proportion to the text. Regular expressions would spell each
list out wherever it is used, and be slow to compile.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

MARKS = frozenset(".,^$")
MAX_REPEATS = 5


@dataclass(frozen=True, eq=False, slots=True)
class Slot:
    words: frozenset[str]
    phrases: tuple["Pattern", ...] = ()
    inverted: bool = False
    optional: bool = False


Pattern = tuple[Slot, ...]
# What is left of each pattern that fits the words read so far. An empty one has matched.
Progress = frozenset[Pattern]


class Matcher:
    """Finds any of several patterns in a row of words."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.patterns = tuple(patterns)
        starts: dict[str, set[Pattern]] = {}
        for pattern in _unfold(self.patterns):
            if not pattern or pattern[0].inverted:
                raise ValueError("a pattern must start with a definite word")
            for word in pattern[0].words:
                starts.setdefault(word, set()).add(pattern)
        self.starts = {word: frozenset(found) for word, found in starts.items()}

    def matches_at(self, words: Sequence[str], start: int) -> bool:
        return bool(self._spans(words, [start]))

    def spans(self, words: Sequence[str]) -> list[tuple[int, int]]:
        """The start and end of every match, in order."""
        return self._spans(words, [at for at, word in enumerate(words) if word in self.starts])

    def _spans(self, words: Sequence[str], starts: Iterable[int]) -> list[tuple[int, int]]:
        found = []
        for start in starts:
            progress = self.starts.get(words[start])
            for at in range(start, len(words)):
                if not progress or not (progress := advance(progress, words[at])):
                    break
                if () in progress:
                    found.append((start, at + 1))
        return found


class Parser:
    """Reads the patterns of one language, and notes every word in them."""

    def __init__(self, lists: Mapping[str, Sequence[str]], endings: Mapping[str, Sequence[str]]) -> None:
        self.words: set[str] = set()
        self._lists = lists
        self._endings = endings
        self._slots: dict[str, Slot] = {"_": Slot(frozenset(), inverted=True)}

    def matcher(self, patterns: Iterable[str]) -> Matcher:
        return Matcher(map(self._pattern, patterns))

    def _pattern(self, source: str) -> Pattern:
        return tuple(self._slot(part) for part in source.split() for _ in range(MAX_REPEATS if "*" in part else 1))

    def _slot(self, source: str) -> Slot:
        if source not in self._slots:
            self._slots[source] = self._new_slot(source)
        return self._slots[source]

    def _new_slot(self, source: str) -> Slot:
        if source.endswith(("?", "*")):
            return replace(self._slot(source[:-1]), optional=True)
        if source.startswith("!"):
            return Slot(self._slot(source[1:]).words, inverted=True)
        if "|" in source:
            return _either([(self._slot(choice),) for choice in source.split("|")])
        if "-" in source:
            return _either([tuple(map(self._slot, source.split("-")))])
        if source.startswith("<"):
            return _either(map(self._pattern, self._lists[source.strip("<>")]))
        stem, _, name = source.partition("+")
        forms = frozenset(stem + ending for ending in self._endings[name]) if name else frozenset([stem])
        self.words |= forms
        return Slot(forms)


def _either(patterns: Iterable[Pattern]) -> Slot:
    """One slot that any of the patterns satisfies. Those of a single word share one set."""
    words: set[str] = set()
    phrases: list[Pattern] = []
    for pattern in patterns:
        slot = pattern[0]
        if len(pattern) == 1 and not slot.inverted and not slot.optional:
            words |= slot.words
            phrases += slot.phrases
        else:
            phrases.append(pattern)
    return Slot(frozenset(words), tuple(phrases))


def _unfold(patterns: Iterable[Pattern]) -> Progress:
    """The patterns, and each other way to begin them: past an optional slot, or inside a slot's phrase."""
    found: set[Pattern] = set()
    waiting = list(patterns)
    while waiting:
        pattern = waiting.pop()
        if pattern and pattern not in found:
            slot, rest = pattern[0], pattern[1:]
            waiting += [phrase + rest for phrase in slot.phrases]
            if slot.optional:
                waiting.append(rest)
        found.add(pattern)
    return frozenset(found)


@lru_cache(maxsize=8192)
def advance(progress: Progress, word: str) -> Progress:
    return _past(progress, frozenset(slot for slot in _next_slots(progress) if _accepts(slot, word)))


@lru_cache(maxsize=4096)
def _next_slots(progress: Progress) -> frozenset[Slot]:
    return frozenset(pattern[0] for pattern in progress if pattern)


@lru_cache(maxsize=8192)
def _past(progress: Progress, slots: frozenset[Slot]) -> Progress:
    """Many words take the same slots, and so share this work."""
    return _unfold(pattern[1:] for pattern in progress if pattern and pattern[0] in slots) if slots else frozenset()


def _accepts(slot: Slot, word: str) -> bool:
    return word not in slot.words and word not in MARKS if slot.inverted else word in slot.words
