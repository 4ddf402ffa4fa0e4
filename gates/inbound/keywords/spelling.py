"""Turns a message into the words that patterns are written in, whatever its shorthand and slips."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain

from gates.text.cleaning import WORD, fold

UNKNOWN = "Other"
NUMBER = "0"
NAME = "Name"
PAUSES = (".", ",")
MIN_STEM = 4
MAX_TOKEN = 64

TOKEN = re.compile(
    r"""
    [ ]? (
        [a-z]++ (?=[ ])                      # the common case first
      | (?:https?://|www\.) \S+              # a link
      | \(? \d [\d().:/-]{0,20} \d\b \)?      # a phone number, time or date
      | [^\W_]+ (?: (?:'|\*+|@) [^\W_]+ )*   # a word, perhaps with an apostrophe, or starred out
      | (?<=[ ]) - | --                      # a dash
      | [^\w\s'"*/&+-] | \n                  # any other punctuation, or an emoji
    )
    """,
    re.VERBOSE,
)
SENTENCE_ENDS = frozenset(".!?\n")
CAPITALISED = re.compile(r"(?<=[a-zß-ÿ]) ([A-ZÀ-Þ][a-zß-ÿ]+)")
REPEATED_LETTER = re.compile(r"(.)(?=\1)")


class Speller:
    """Knows the words of one language. Any other word is UNKNOWN. The English file explains the arguments."""

    def __init__(
        self,
        known: Iterable[str],
        variants: Mapping[str, str] | None = None,
        often_misspelt: Iterable[str] = (),
        suffixes: Iterable[str] = (),
        letters: Mapping[str, str] | None = None,
    ) -> None:
        exact: dict[str, tuple[str, ...]] = {word: (word,) for word in sorted(known) if word.isalnum()}
        exact |= {way: tuple(words.split()) for words, ways in (variants or {}).items() for way in ways.split()}
        self.known = exact.keys()
        self._exact = {slip: exact[word] for word in often_misspelt for slip in _slips(word)} | exact
        self._squeezed = {_squeeze(word): words for word, words in self._exact.items() if len(word) > 3}
        self._suffixes = tuple(suffixes)
        self._letters = letters or {}
        self.spelt = lru_cache(maxsize=8192)(self._spelt)

    def words(self, tokens: Iterable[str]) -> list[str]:
        """The words and marks of a message."""
        return ["^", *chain.from_iterable(map(self.spelt, tokens)), "$"]

    def _spelt(self, token: str) -> tuple[str, ...]:
        """Also for what isn't known as it stands: "f***ing", "d'écrire", "bórrenme", "stoooop", "Maria"."""
        is_name, token = token[:1].isupper(), token.lower()
        if token in self._exact:
            return self._exact[token]
        if token.lstrip("(")[:1].isdigit():
            return (NUMBER,)
        if not token[:1].isalnum():
            return ("." if token == "." else ",",)
        if "'" in token or "*" in token:
            if joined := self._exact.get("".join(WORD.findall(token))):
                return joined
            if "'" in token:
                first, *rest = token.split("'")
                return tuple(chain.from_iterable(map(self._spelt, [first.title() if is_name else first, *rest])))
        for way, letter in self._letters.items():
            token = token.replace(way, letter)
        if token.endswith(self._suffixes):
            for suffix in self._suffixes:
                stem = token.removesuffix(suffix)
                if stem != token and len(stem) >= MIN_STEM and stem in self._exact:
                    return (*self._exact[stem], suffix)
        return self._exact.get(token) or ((NAME,) if is_name else self._squeezed.get(_squeeze(token), (UNKNOWN,)))


def tokens_of(text: str, names: Container[str] = ()) -> list[str]:
    """The words of folded text between full stops, the names with a capital again.

    A run of punctuation is one mark, and a full stop outranks a pause.
    """
    tokens = ["."]
    for token in TOKEN.findall(text + "\n"):
        if token[0].isalnum() or token[1:2].isdigit() or token == "#":
            token = token[:MAX_TOKEN]  # Spellers remember them.
            tokens.append(token.capitalize() if token.partition("'")[0] in names else token)
        elif tokens[-1] not in PAUSES:
            tokens.append("." if token in SENTENCE_ENDS else ",")
        elif token in SENTENCE_ENDS:
            tokens[-1] = "."
    return tokens


def names_in(text: str) -> set[str]:
    """The capitalised words within sentences, folded."""
    return set(fold(" ".join(CAPITALISED.findall(text))).split())


def _squeeze(word: str) -> str:
    return REPEATED_LETTER.sub("", word)


def _slips(word: str) -> Iterator[str]:
    """The word with an inner letter dropped or two swapped. A changed letter too often makes another word: massage."""
    for at in range(1, len(word) - 1):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
