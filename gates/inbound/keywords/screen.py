"""Tells cheaply which languages may have a wording in a text, so that most texts need no reading.

The patterns of all languages run as one automaton, whose states are made as texts first reach them. A step that was
taken before is one look-up, with no Python code. Where a reading depends on more than one word, the screen tries every
way: a word may be a name, and a mark may have merged with the next.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import chain

from gates.inbound.keywords.language import Language
from gates.inbound.keywords.patterns import Progress, advance
from gates.inbound.keywords.spelling import PAUSES, tokens_of

# Words are remembered, so their length needs a bound. A longer text is always read.
MOST_CHARS = 1000
# With this many steps learnt, the automaton starts afresh.
MOST_STEPS = 50_000

# The rows of words that one token may stand for, in one language and in each.
Rows = frozenset[tuple[str, ...]]
Ways = frozenset[tuple[Language, Rows]]
# The matches that are under way, in one language and in each.
Alive = frozenset[Progress]
Matches = tuple[Alive, ...]
COMPLETE: Alive = frozenset({frozenset({()})})


class State(dict[Ways, "State"]):
    """The matches that are under way or complete, and the state that each token leads to."""

    __slots__ = ("complete", "matches", "screen")

    def __init__(self, screen: "Screen", matches: Matches) -> None:
        self.screen, self.matches = screen, matches
        self.complete = tuple(each for each, alive in zip(screen.languages, matches, strict=True) if alive is COMPLETE)

    def __missing__(self, ways: Ways) -> "State":
        return self.setdefault(ways, self.screen.step(self.matches, ways))


class Screen:
    def __init__(self, languages: Sequence[Language]) -> None:
        self.languages = languages
        self._remembered = lru_cache(maxsize=8192)(self._spelt)
        # Digits that are in no known word all read alike, and taking them for one leaves far fewer words to remember.
        known = "".join(word for language in languages for word in language.speller.known)
        alike = bytes(digit for digit in b"0123456789" if chr(digit) not in known)
        self._digits = bytes.maketrans(alike, alike[:1] * len(alike))
        self._start, self._end = self._in_any(("^", ".")), self._in_any((".", "$"))
        self._forget()

    def suspects(self, said: str) -> Sequence[Language]:
        """Every language that has a wording in the folded text, and perhaps others."""
        if len(said) > MOST_CHARS:
            return self.languages
        if self._steps > MOST_STEPS:
            self._forget()
        chunks = said.replace("\n", " . ").encode(errors="surrogatepass").translate(self._digits).split()
        tokens = chain.from_iterable(map(self._remembered, chunks))
        return reduce(State.__getitem__, tokens, self._first[self._start])[self._end].complete

    def step(self, matches: Matches, ways: Ways) -> State:
        self._steps += 1
        after = tuple(map(_past, self.languages, matches, map(dict(ways).__getitem__, self.languages)))
        if after not in self._states:
            self._states[after] = State(self, after)
        return self._states[after]

    def _forget(self) -> None:
        self._states: dict[Matches, State] = {}
        self._first, self._steps = State(self, (frozenset(),) * len(self.languages)), 0

    def _spelt(self, chunk: bytes) -> list[Ways]:
        """The tokens between two spaces. The zeros keep the marks at either end."""
        tokens = tokens_of(f"0 {chunk.decode(errors='surrogatepass')} 0")[2:-2]
        return [_shared(self._ways(token)) for token in tokens]

    def _ways(self, token: str) -> Ways:
        if token in PAUSES:
            return self._in_any((token,), ())
        forms = {token, token.capitalize()}
        return frozenset((each, frozenset(map(each.speller.spelt, forms))) for each in self.languages)

    def _in_any(self, *rows: tuple[str, ...]) -> Ways:
        return frozenset((language, frozenset(rows)) for language in self.languages)


@lru_cache(maxsize=16384)
def _past(language: Language, alive: Alive, rows: Rows) -> Alive:
    """What becomes of one language's matches, and of those that the token begins."""
    if alive is COMPLETE:
        return COMPLETE
    found: set[Progress] = set()
    for words in rows:
        going = list(alive)
        for word in words:
            begun = (matcher.starts.get(word) for matcher in (language.certain, language.likely, language.vague))
            going = [after for progress in (*going, *begun) if progress and (after := advance(progress, word))]
            if any(() in progress for progress in going):
                return COMPLETE
        found.update(going)
    return frozenset(found)


@lru_cache(maxsize=8192)
def _shared(ways: Ways) -> Ways:
    """One object for equal sets, which a look-up then needn't compare."""
    return ways
