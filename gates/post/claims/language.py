"""Loads each `gates/languages/*/claims.toml`. The English one explains the keys and how patterns are written."""

import re
import tomllib
from collections import Counter
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

from gates.text.cleaning import LOOKALIKES, clean, fold, words
from gates.text.language import detect, language_files
from schemas.ring import Lap

SHARED = tomllib.loads(files(__package__).joinpath("shared.toml").read_text(encoding="utf-8"))
# Words are cut here, so that no pattern can take long over one.
LONGEST_WORD = 40
INSIDE_A_NUMBER = re.compile(r"[.,:/](?<=\d.)(?=\d)")
NOT_LATIN = re.compile("[\u0370-\u052f]+")
CURRENCY = re.compile("[$€£¥₹]")
NOTATION = re.compile(r"\[[^]]*]|\\.\*?|\(\?<?|~\d |(?<=[\w\]])\*|[(<>_]|[^ -~]")
ENOUGH_VOTES = 2
MEANS = {"(": "(?:", "<": "(", ">": ")", "_": " ", "*": r"\w*"}


class Language:
    def __init__(self, code: str, data: dict[str, Any]) -> None:
        self.code, self._data = code, data
        self.words = frozenset(data["words"].split())
        self._contractions = tuple(data.get("contractions", {}).items())
        self._contracted = re.compile("|".join(re.escape(short) for short, _ in self._contractions) or "$")
        self.figures: dict[str, str] = data.get("figures", {})
        lists = {name: entries.split() for name, entries in data["lists"].items()}
        patterns = {name: lines.splitlines() for name, lines in (SHARED["patterns"] | data["patterns"]).items()}
        self.names: dict[str, list[str]] = patterns | lists
        self._patterns: dict[str, re.Pattern[str]] = {}

    def __getitem__(self, name: str) -> re.Pattern[str]:
        """A list or a pattern. One that the language lacks matches nothing."""
        try:
            return self._patterns[name]
        except KeyError:
            return self._patterns.setdefault(name, self._compiled(self.names.get(name, ["(?!)"]), name != "joint"))

    @cached_property
    def claims(self) -> list[tuple[str, tuple[str, ...], re.Pattern[str]]]:
        """The ways to say that a thing is done: each one's form, its kinds if it names them, and its pattern."""
        rows = ((key.split(), lines.splitlines()) for key, lines in self._data["claims"].items())
        return [(form, tuple(kinds), self._compiled(lines)) for (form, *kinds), lines in rows]

    def compile_all(self) -> None:
        """Patterns are otherwise compiled as texts first need them."""
        _ = self.claims, [self[name] for name in self.names]

    def plain(self, text: str) -> str:
        """Lower-case words with single spaces between them, contractions spelt out, and a word for a currency sign."""
        text = text.lower()
        if not text.isascii():
            text = NOT_LATIN.sub(lambda run: run[0].translate(LOOKALIKES), text)
        for short, full in self._contractions if self._contracted.search(text) else ():
            text = text.replace(short, full)
        found = words(CURRENCY.sub(" xxx ", INSIDE_A_NUMBER.sub("", text)))
        return " ".join([word[:LONGEST_WORD] for word in found] if len(text) > LONGEST_WORD else found)

    def _compiled(self, choices: list[str], for_plain_words: bool = True) -> re.Pattern[str]:
        """In plain words all but a space is a letter, which is quicker to test."""
        source = rf"(?<!\w){NOTATION.sub(_as_regex, self._expanded(choices))}(?!\w)"
        return re.compile(source.replace(r"\w", "[^ ]") if for_plain_words else source)

    def _expanded(self, choices: list[str]) -> str:
        source = f"({'|'.join(choices)})"
        return re.sub(r"\{([a-z_]+)}", lambda name: self._expanded(self.names.get(name[1], ["(?!)"])), source)


def _as_regex(found: re.Match[str]) -> str:
    sign = found[0]
    if sign[0] == "~":
        return rf"(?:\w+ ){{0,{sign[1]}}}?"
    if len(sign) == 1 and len(bare := fold(sign)) == 1 and bare != sign:
        return f"[{sign}{bare}]"
    return MEANS.get(sign, sign)


@cache
def languages() -> dict[str, Language]:
    return {code: Language(code, data) for code, data in language_files("claims").items()}


@lru_cache(maxsize=16)
def votes(text: str) -> Counter[str]:
    """How many of the text's different words are common ones of each language."""
    found = set(words(clean(text).lower()))
    return Counter({code: count for code, each in languages().items() if (count := len(found & each.words))})


def likeliest(text: str, hint: str | None = None) -> list[Language]:
    """Several, if the text doesn't tell them apart and the hint doesn't either."""
    counts = votes(text)
    most = max(counts.values(), default=0)
    tied = [language for code, language in languages().items() if counts[code] == most or most < ENOUGH_VOTES]
    if len(tied) > 1 and most:
        hint = detect(text) or (hint if counts[hint or ""] == most else None)
    return [language for language in tied if most and language.code == hint] or tied


def hint_of(lap: Lap) -> str | None:
    """The contact's language, without its region."""
    return (lap.flags.language or lap.flags.writes or "").partition("-")[0].lower() or None
