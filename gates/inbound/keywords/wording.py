"""Decides whether ordinary wording asks for the messages to end."""

import math
from collections.abc import Set
from functools import cache

from gates.inbound.keywords.language import Language, languages
from gates.inbound.keywords.patterns import MARKS
from gates.inbound.keywords.screen import Screen
from gates.inbound.keywords.spelling import NAME, UNKNOWN, names_in, tokens_of

# Courtesy around a keyword is never longer.
POLITE_CHARS = 120
# A likely wording counts only in a language that knows nearly as many of the words as any. To another, "stop my plan by
# SMS" is "stop … SMS".
MORE_UNKNOWN = 1


class Reading:
    """A message as one language reads it."""

    def __init__(self, language: Language, tokens: list[str]) -> None:
        self.language = language
        self.words = language.speller.words(tokens)
        self.unknown = self.words.count(UNKNOWN) + self.words.count(NAME)
        self.certain = language.certain.spans(self.words)
        self.likely = language.likely.spans(self.words)

    def is_certain(self) -> bool:
        return self._stands(self.certain)

    def is_likely(self) -> bool:
        """A vague wording ("turn them off") is as good as a likely one where the topic is our messages."""
        if self._stands(self.likely):
            return True
        return bool(self.language.topics.spans(self.words)) and self._stands(self.language.vague.spans(self.words))

    def has_doubts(self) -> bool:
        return bool(self.language.doubts.spans(self.words))

    def _stands(self, spans: list[tuple[int, int]]) -> bool:
        """Whether a wording has no hedge just before it ("don't ...") and no limit just after ("... until 9")."""
        if not spans:
            return False
        hedged = {end for _, end in self.language.hedges.spans(self.words)}
        return any(
            start not in hedged
            and (self.words[end - 1] in MARKS or not self.language.limits.matches_at(self.words, end))
            for start, end in dict(spans).items()
        )


@cache
def screen() -> Screen:
    return Screen(languages())


def opts_out(said: str, written: str) -> bool:
    """A certain wording is enough. A likely one counts unless the rest of the message casts doubt on it.

    Every language reads the message, since customers mix them. But Spanish would find "parar de mandar SMS" in
    Portuguese and miss the "não" before it, so a language yields to one that knows more words and finds a wording too.
    `written` is the message before it was folded, whose capitals tell the names.
    """
    if not (suspects := screen().suspects(said)):
        return False
    tokens = tokens_of(said, names_in(written))
    readings = [Reading(language, tokens) for language in suspects]
    fewest = min((each.unknown for each in readings if each.certain or each.likely), default=math.inf)
    heard = [each for each in readings if each.unknown <= fewest]
    if any(each.is_certain() for each in heard):
        return True
    if not (likely := [each for each in heard if each.is_likely() and not each.has_doubts()]):
        return False
    readings += [Reading(language, tokens) for language in languages() if language not in suspects]
    best = min(each.unknown for each in readings)
    is_understood = any(each.unknown <= best + MORE_UNKNOWN for each in likely)
    return is_understood and not any(each.has_doubts() for each in readings if each.unknown == best)


def is_polite_form_of(keywords: Set[str], said: str) -> bool:
    """Whether the text is one of the keywords with nothing but courtesy around it."""
    if len(said) > POLITE_CHARS or not any(map(said.__contains__, keywords)):
        return False
    if keywords.isdisjoint(tokens := tokens_of(said)):
        return False
    rest = [token for token in tokens if token not in keywords]
    return any(language.courtesy.matches_at(language.speller.words(rest), 0) for language in languages())
