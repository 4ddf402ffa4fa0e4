"""Loads each `gates/languages/*/keywords.toml`. The English one explains the keys, and `patterns.py` the patterns."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from gates.inbound.keywords.patterns import Matcher, Parser
from gates.inbound.keywords.spelling import Speller
from gates.text.language import language_files
from schemas.ring import KeywordKind

RULES = ("courtesy", "certain", "likely", "vague", "topics", "hedges", "limits", "doubts")


@dataclass(frozen=True, eq=False)
class Language:
    speller: Speller
    courtesy: Matcher
    certain: Matcher
    likely: Matcher
    vague: Matcher
    topics: Matcher
    hedges: Matcher
    limits: Matcher
    doubts: Matcher

    @classmethod
    def of(cls, data: dict[str, Any]) -> Self:
        parser = Parser(data.get("lists", {}), data.get("endings", {}))
        rules = {name: parser.matcher(data.get("rules", {}).get(name, ())) for name in RULES}
        return cls(Speller(parser.words, **data.get("spelling", {})), **rules)


FILES = language_files("keywords").values()
KEYWORDS: dict[str, KeywordKind] = {
    word: kind for data in FILES for kind, words in data["keywords"].items() for word in words
}


@cache
def languages() -> tuple[Language, ...]:
    return tuple(map(Language.of, FILES))
