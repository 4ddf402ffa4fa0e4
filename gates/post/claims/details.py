"""Compares the dates, times, amounts and names in a claim with those of a piece of evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import combinations

import regex

from gates.post.claims.language import SHARED, languages, likeliest
from gates.text import figures
from gates.text.cleaning import fold, words
from gates.text.figures import Figure
from schemas.state import Evidence

FIELDS = {name: re.compile(source) for name, source in SHARED["fields"].items()}
# What could be a reference: a word in capitals, or one with a digit. An amount or a part of a date is none.
REFERENCE = re.compile(r"(?<![\w$€£.,:/-])(?:[A-Z]{5,}|(?=[^\W\d]*\d)\w{3,})(?![\w:/]|[.,]\d| ?[€%])")
COMPARED = ("date", "weekday", "time", "amount")
# With more prices than this, a true total could be the sum of nearly any of them.
MOST_PRICES = 3
# A result with more dates or times than this is a listing, and contradicts nothing.
MOST_FIGURES = 32
# A result this far from the clock was not made by it, so "tomorrow" says nothing about it.
MOST_YEARS_APART = 1
FIELD_CHARACTERS = 80

ByKind = dict[str, list[Figure]]


@dataclass(eq=False)
class Said:
    """The words of a claim."""

    text: str
    now: datetime

    @cached_property
    def figures(self) -> ByKind:
        text = self.text
        for key, meaning in (("not_compared", ""), ("bare_hour", r"\1 o'clock ")):
            text = _raw(key).sub(meaning, text)
        found = list(figures.in_text(text, self.now.date()))
        for day in _raw("bare_day").finditer(text):
            found.append(Figure("date", frozenset((month, int(day[1]), 0) for month in range(1, 13)), day[0]))
        return _by_kind(found)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(fold(self.text)))

    @cached_property
    def references(self) -> frozenset[str]:
        in_figures = {
            word for sort in COMPARED for each in self.figures.get(sort, []) for word in words(fold(each.text))
        }
        return frozenset(fold(each) for each in REFERENCE.findall(self.text) if "_" not in each) - in_figures

    def has(self, name: str) -> bool:
        """Whether it has a word of this list."""
        return any(language[name].search(language.plain(self.text)) for language in likeliest(self.text))


@dataclass(eq=False)
class Proof:
    """A piece of evidence, with what it says about the thing that was done."""

    evidence: Evidence
    now: datetime
    """In the contact's zone."""
    zones: tuple[tzinfo, ...]

    @cached_property
    def figures(self) -> ByKind:
        """From the result, or from the arguments where the result is silent. A failure's result is not about it."""
        result = self._figures_of(self.evidence.result) if self.evidence.ok else {}
        found = self._figures_of(self.evidence.arguments) | result
        if days := [replace(day, kind="weekday", values=figures.weekdays(day)) for day in found.get("date", [])]:
            named = result.get("weekday", []) if "date" in result else found.get("weekday", [])
            found["weekday"] = named + [day for day in days if day.values]
        return found

    @cached_property
    def ids(self) -> frozenset[tuple[str, str]]:
        """The references of the thing itself, not of the customer or the card, each with the name of its field."""
        fields = (*by_field(self.evidence.arguments).items(), *self.fields.items())
        named = ((name, leaf) for name, leaves in fields if holds(name, "id") for leaf in leaves)
        return frozenset((name, fold(str(leaf)).lstrip("#")) for name, leaf in named if type(leaf) in (str, int))

    @cached_property
    def fields(self) -> dict[str, list[object]]:
        return by_field(self.evidence.result)

    @cached_property
    def words(self) -> frozenset[str]:
        """The words that could name it: those of its arguments and references."""
        texts = [leaf for _, leaf in figures.leaves(self.evidence.arguments) if isinstance(leaf, str)]
        return frozenset(word for text in (*texts, *self._id_values) for word in words(fold(text)) if len(word) > 2)

    def contradicts(self, said: Said) -> Figure | None:
        """A figure of the claim, when this has figures of its sort and none of the claim's is among them."""
        for kind in COMPARED:
            if self._agrees(said, kind) is False:
                return said.figures[kind][0]
        return None

    def is_named_in(self, said: Said) -> bool:
        return not self._references.isdisjoint(said.words)

    @cached_property
    def _references(self) -> frozenset[str]:
        """The parts of its ids that could not be an ordinary word or number."""
        parts = (word for value in self._id_values for word in words(value) if word == value or not word.isalpha())
        return frozenset(word for word in parts if len(word) > (3 if word.isdigit() else 2))

    def has_one_like(self, reference: str) -> bool:
        return any(len(own) == len(reference) and own.isdigit() == reference.isdigit() for own in self._references)

    @cached_property
    def mentions(self) -> frozenset[str]:
        """Every word of its arguments and result."""
        return frozenset(words(fold(str([self.evidence.arguments, self.evidence.result]))))

    def confirms(self, said: Said) -> bool:
        return any(self._agrees(said, kind) for kind in COMPARED) and not self.contradicts(said)

    def shares_an_id(self, other: "Proof") -> bool:
        return not self._id_values.isdisjoint(other._id_values)

    def has_another_id(self, other: "Proof") -> bool:
        """Whether both have a reference in one field, and share none."""
        return not (self._id_fields.isdisjoint(other._id_fields) or self.shares_an_id(other))

    @cached_property
    def _id_values(self) -> frozenset[str]:
        return frozenset(value for _, value in self.ids)

    @cached_property
    def _id_fields(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.ids)

    @cached_property
    def _id_sorts(self) -> frozenset[str]:
        """`id` and `booking_id` are of one sort, and a confirmation code is of another."""
        return frozenset(name.rpartition(" ")[2] for name in self._id_fields)

    def differs_from(self, other: "Proof") -> bool:
        """Whether the two are surely about different things."""
        if self.shares_an_id(other):
            return False
        if self._id_sorts & other._id_sorts:
            return True
        pairs = ((self.figures.get(kind), other.figures.get(kind)) for kind in ("date", "weekday", "time"))
        return any(mine and theirs and not _overlap(mine, theirs) for mine, theirs in pairs)

    def _agrees(self, said: Said, kind: str) -> bool | None:
        """None when either is silent."""
        claimed = said.figures.get(kind)
        known = self.figures.get(kind) if claimed else None
        if not claimed or not known or len(known) > MOST_FIGURES:
            return None
        if kind == "amount":
            return self._adds_up(claimed)
        if kind == "date" and not any(map(self._is_near, known)):
            claimed = [figure for figure in claimed if not figure.relative]
        return _overlap(claimed, known) if claimed else None

    def _is_near(self, day: Figure) -> bool:
        years = (value[2] for value in day.values if isinstance(value, tuple))
        return any(not year or abs(year - self.now.year) <= MOST_YEARS_APART for year in years)

    def _adds_up(self, claimed: list[Figure]) -> bool | None:
        if any(self._totals & _quantities([figure]) for figure in claimed):
            return True
        return False if len(self.figures["amount"]) <= MOST_PRICES else None

    @cached_property
    def _totals(self) -> set[Decimal]:
        """The amounts, also read as cents, rounded, times a count, or added and subtracted in pairs."""
        prices = _quantities(self.figures["amount"])
        totals = prices | {price / 100 for price in prices} | {Decimal(round(price)) for price in prices}
        if len(prices) <= MOST_PRICES:
            counts = _quantities(self.figures.get("number", [])[:MOST_PRICES])
            counts |= {a * b for a, b in combinations(counts, 2)}
            totals |= {price * count for price in prices for count in counts} | {sum(prices, Decimal())}
            totals |= {total for a, b in combinations(prices, 2) for total in (a + b, abs(a - b))}
        return totals

    def _figures_of(self, value: object) -> ByKind:
        then = self.evidence.at.astimezone(self.now.tzinfo).date()
        kept = []
        for name, figure in figures.in_value(value, then, self.zones):
            field = field_words(name)
            if figure.kind != "number":
                if not holds(field, "bookkeeping"):
                    kept.append(_on_the_24_hour_clock(figure))
            elif holds(field, "money"):
                kept.append(replace(figure, kind="amount"))
            elif holds(field, "count"):
                kept.append(figure)
        return _by_kind(kept)


def _on_the_24_hour_clock(figure: Figure) -> Figure:
    """In data, "10:30" is the morning."""
    if figure.kind == "time" and len(figure.values) == 2 and re.fullmatch(r"1[012]:\d\d", figure.text):
        minutes = int(figure.text[:2]) * 60 + int(figure.text[3:])
        if figure.values == {minutes, (minutes + figures.HALF_DAY) % (2 * figures.HALF_DAY)}:
            return replace(figure, values=frozenset({minutes}))
    return figure


def by_field(value: object) -> dict[str, list[object]]:
    """The scalars of a JSON value, under the plain words of their fields."""
    found = defaultdict(list)
    for name, leaf in figures.leaves(value):
        found[field_words(name)].append(leaf)
    return found


@lru_cache(maxsize=4096)
def holds(field: str, what: str) -> bool:
    """Going by the field's name. `shared.toml` lists what it may hold."""
    return bool(FIELDS[what].search(field))


@lru_cache(maxsize=1024)
def field_words(name: str) -> str:
    """The plain words of a name such as `orderId` or `order_id`."""
    return " ".join(words(fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:FIELD_CHARACTERS]))))


@cache
def _raw(key: str) -> regex.Pattern[str]:
    """The languages' patterns under this key of `[figures]`, as one. Each one's group is the first."""
    return regex.compile(
        f"(?i)(?|{'|'.join(each.figures[key] for each in languages().values() if key in each.figures)})"
    )


def _by_kind(found: Iterable[Figure]) -> ByKind:
    kinds: ByKind = {}
    for figure in {(figure.kind, figure.values): figure for figure in found}.values():
        kinds.setdefault(figure.kind, []).append(figure)
    return kinds


def _quantities(found: list[Figure]) -> set[Decimal]:
    return {value for figure in found for value in figure.values if isinstance(value, Decimal)}


def _overlap(some: list[Figure], others: list[Figure]) -> bool:
    return any(one.agrees_with(other) for one in some[:MOST_FIGURES] for other in others[:MOST_FIGURES])
