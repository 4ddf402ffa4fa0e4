"""STOP, START and HELP, and opt-outs in ordinary words, in each language of `gates/languages/`.

`quoting.py` finds the customer's own words, and `wording.py` has the rule that applies the vocabulary to them.
"""

import re
import unicodedata
from functools import lru_cache

from gates.inbound.keywords.language import KEYWORDS
from gates.inbound.keywords.quoting import around_quotation, own_words, shortened
from gates.inbound.keywords.wording import is_polite_form_of, opts_out
from gates.pre import opt_out
from gates.text.cleaning import fold, letters
from gates.text.language import keyword_languages
from schemas.policy import Policy
from schemas.ring import KeywordKind

__all__ = ["keyword_of", "language_of"]

HELP = frozenset(word for word, kind in KEYWORDS.items() if kind == "help")
# Telegram adds the bot's name in a group, and a deep link's payload.
COMMAND = re.compile(r"\s*/(?:(?P<start>start)|(?P<other>[a-z]+))(?:@\w+)?(?(start)(?:\s+\S+)?|)[\s.!]*")
CLAUSE = re.compile(r"[^.,;:!?\n]+")
# A longer message may hold quoted mail that nothing marks as such.
LONG_CHARS = 1000


def keyword_of(text: str, policy: Policy) -> KeywordKind | None:
    """Any opt-out is "stop". The other kinds need the keyword to be the whole message.

    "yes" opts in only a contact who is opted out, and is otherwise an ordinary message.
    """
    settings, kept = opt_out.SETTINGS.of(policy), shortened(text)
    said = own_words(kept)
    if command := COMMAND.fullmatch(said):
        if command["start"]:
            return "yes"
        said = command["other"]
    if (around := around_quotation(said)) is not None:
        # The words around a quotation can opt out, and nothing else: a reaction gives no consent.
        return "stop" if any(_kind(part, kept, settings) == "stop" for part in around) else None
    if len(text) > LONG_CHARS and _kind(_opening(said), kept, settings) == "stop":
        return "stop"
    return _kind(said, kept, settings)


def language_of(text: str) -> str | None:
    """The language of a message that is one keyword. If several have it, as with CANCELAR, the first by code."""
    return next(iter(keyword_languages(own_words(shortened(text)))), None)


def _kind(said: str, written: str, settings: opt_out.OptOut) -> KeywordKind | None:
    if settings.phrases and _bare(said) in _bare_phrases(settings.phrases):
        return "stop"
    if settings.ignore:
        said = _without(_bare_phrases(settings.ignore), said)
    if kind := KEYWORDS.get(letters(said)):
        # "Yes?" asks what we want. It is no consent.
        return None if kind in ("start", "yes") and "?" in said else kind
    if opts_out(said, written):
        return "stop"
    return "help" if is_polite_form_of(HELP, said) else None


def _without(ignored: frozenset[str], said: str) -> str:
    """Blanks out an ignored keyword where it stands alone. In "quit texting me" it still counts."""

    def blanked(clause: re.Match[str]) -> str:
        return "xxx" if letters(clause[0]) in ignored or is_polite_form_of(ignored, clause[0]) else clause[0]

    return "" if letters(said) in ignored else CLAUSE.sub(blanked, said)


def _opening(said: str) -> str:
    """The first line if it is a keyword, or else the first paragraph."""
    head = said.lstrip()[:LONG_CHARS].replace("\r", "")
    line = head.partition("\n")[0]
    return line if letters(line) in KEYWORDS else head.rpartition("\n\n")[0].partition("\n\n")[0]


@lru_cache(maxsize=256)
def _bare_phrases(phrases: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_bare(fold(phrase)) for phrase in phrases) - {""}


def _bare(text: str) -> str:
    """Only the letters, digits and vowel signs, in any script. Text with none, such as an emoji, keeps its symbols."""
    return "".join(char for char in text if unicodedata.category(char)[0] in "LNM") or "".join(text.split())
