"""Finds numbers, amounts, percentages, dates, weekdays and times, so that two spellings of one figure compare equal.

It uses every `gates/languages/*/figures.toml` at once, since a reply and its sources may differ in language.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import repeat
from typing import Literal

from gates.text.cleaning import clean, fold
from gates.text.language import language_files

Kind = Literal["number", "amount", "percent", "date", "weekday", "time"]
# A quantity; a weekday from Monday's 0; minutes since midnight; or a month and day, with the year or 0.
Value = Decimal | int | tuple[int, int, int]
Zones = tzinfo | tuple[tzinfo, ...] | None

_LANGUAGES = list(language_files("figures").values())


def _any(key: str) -> str:
    """What any language has under this key of its figures.toml."""
    return f"(?:{'|'.join(language[key] for language in _LANGUAGES if key in language)})"


def _each(key: str) -> list[str]:
    """The same, for each place in a list."""
    return ["|".join(names) for names in zip(*(language[key] for language in _LANGUAGES), strict=True)]


NAMES = {key: _each(key) for key in ("months", "weekdays", "days_from_yesterday", "midnight_and_noon")}
UNITS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
SMALL = {word: n for n, word in enumerate(UNITS)} | {word: 20 + 10 * n for n, word in enumerate(TENS)}
SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "billion": 10**9}
CONTAINERS = (list, tuple)
HALF_DAY = 12 * 60
# "3 h" or "3 Uhr" may be in the afternoon. From this hour on, it is the 24-hour clock.
FIRST_MORNING_HOUR = 7

MONTH, _WEEKDAY, _RELATIVE, _NAMED_HOUR = (rf"(?:{'|'.join(names)})\b" for names in NAMES.values())
_SMALL = "(?:" + "|".join(SMALL) + r")\b"
_SCALE = r"(?:hundred|thousand|million|billion)\b"
_HOUR = "(?:[01]?[0-9]|2[0-4]|" + "|".join(UNITS[1:13]) + ")"
_HALF = rf"(?:(?P<am>a\.? ?m|{_any('morning')})|p\.? ?m|{_any('later')})\b"
_CLOCK = rf" ?{_any('clock')}\b"
_ORDINAL, _OF = f"{_any('ordinal')}?", f"(?:{_any('of')} )?"
_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])"
_YEAR = r"(?:19|20)[0-9]{2}\b"
_CURRENCY = rf"[€£]|(?:usd|eur|gbp|cad|aud|chf|brl|mxn|{_any('currencies')})\b"
# 1,250.00; 1.250,00; 1'250.00; 1 250 €; and 1250.5 or 12,50.
_DIGITS = (
    r"\d{1,3}(?:[,']\d{3}){1,6}(?!\d)(?:\.\d{1,9})?|[1-9]\d{0,2}(?:\.\d{3}){1,6}(?!\.?\d)(?:,\d\d?\b)?"
    rf"|\d{{1,3}}(?: \d{{3}}){{1,6}}(?:,\d\d\b|(?= ?(?:{_CURRENCY})))"
    rf"|\d{{1,30}}(?:\.\d{{1,9}}|,\d\d\b|,\d(?= ?(?:%|{_CURRENCY})))?"
)
_NEXT_WORD = rf" {_SCALE}(?: and(?= {_SMALL}))?|(?<=ty)[ -]{_SMALL}|(?:(?<=red)|(?<=and)|(?<=ion)) {_SMALL}"
# The first that fits wins, so a date or a time is never read as its numbers.
_SPELLINGS = (
    # 2026-03-04, 2026-03-04T15:00:00Z
    r"(?P<iso>\d{4}-\d\d-\d\d)"
    r"(?:[t ](?P<stamp>\d\d:\d\d)(?::\d\d(?:\.\d{1,9})?)?(?P<offset>z|[+-]\d\d:?\d\d)?(?! ?[ap]m))?",
    # 3/4, 3/4/26, 4.3.2026, 14.03.
    rf"(?!24/7)(?P<first>{_DAY})(?:/|\.(?=\d\d?\.{_YEAR})|(?<=am \d\d)\.(?=\d\d\.))(?P<second>{_DAY})"
    rf"(?:[/.](?P<year>{_YEAR}|\d\d))?\b",
    # March 4th, 2026
    rf"(?=[a-zà-ÿ]{{3,10}}\.? (?:the )?\d)(?P<month>{MONTH})\.? (?:the )?(?P<day>{_DAY})(?:st|nd|rd|th)?\b"
    rf"(?!:\d| ?[ap]m\b|{_CLOCK})(?:,? (?P<year2>{_YEAR}))?",
    # 4th of March 2026, 4. März, 4 de marzo de 2026
    rf"(?P<day2>{_DAY}){_ORDINAL} {_OF}(?P<month2>{MONTH})(?! (?:be|have|not)\b)(?:,? {_OF}(?P<year3>{_YEAR}))?",
    # 2:30 PM, nine in the morning, 5 de la tarde
    rf"(?P<hour>{_HOUR})(?:[:.h](?P<minute>[0-5]\d))?(?::[0-5]\d)?(?:{_CLOCK}| ?o'? ?clock)? ?(?P<half>{_HALF})"
    r"(?<!\d am(?= \d))(?<!uhr am)",
    # 14 h, 14 h 30, 14.30 Uhr, but not "within 2 h"
    rf"(?=\d){''.join(f'(?<!{word} )' for word in _any('before_a_duration')[3:-1].split('|'))}"
    rf"(?P<hour3>[01]?\d|2[0-3])(?:(?:[:.]| ?h ?)(?P<minute3>[0-5]\d)\b(?:{_CLOCK}|(?<=h\d\d)|(?<=h \d\d))|{_CLOCK})",
    # 14:30, 9 o'clock
    rf"(?P<hour2>{_HOUR})(?::(?P<minute2>[0-5]\d)(?::[0-5]\d)?(?:\b|(?=h))| ?o'? ?clock)",
    rf"(?P<named>{_NAMED_HOUR})|(?P<weekday>{_WEEKDAY})|(?P<relative>{_RELATIVE})",
    # $1,200.00, 1.2k, twelve hundred dollars, 40%
    r"(?P<sign>(?:r|us)?[$€£¥₹] ?|(?:usd|eur|gbp|cad|aud|chf|brl|mxn) ?)?"
    rf"(?:(?P<digits>{_DIGITS})(?: ?(?P<scale>{_SCALE}|k\b))?"
    rf"|(?P<words>(?:{_SMALL}|a(?= {_SCALE}))(?:{_NEXT_WORD}){{0,12}}))"
    rf"(?: ?(?:(?P<percent>%|{_any('percent')}\b)|(?P<cents>{_any('cents')}\b)|(?P<unit>{_CURRENCY}|\$(?! ?\d))))?",
)
# `\d` is written out, since only ASCII digits count.
FIGURE = re.compile(rf"(?<![a-zà-ÿ0-9])(?:{'|'.join(_SPELLINGS)})".replace(r"\d", "[0-9]"), re.I)
PLURAL = re.compile(r" (?:business |working )?(?:[a-z]{3,20}s|people)\b")


@dataclass(frozen=True, slots=True)
class Figure:
    kind: Kind
    values: frozenset[Value]
    """Each thing that it may mean: "3/4" is two dates, and "2:30" is two times."""
    text: str
    relative: bool = False
    """Whether it came from a word such as "tomorrow"."""
    counts: bool = False
    """Whether it is a number of things, as in "30 days"."""

    def agrees_with(self, other: "Figure") -> bool:
        return self.kind == other.kind and any(_same(a, b) for a in self.values for b in other.values)


def in_text(text: str, today: date | None = None, zone: Zones = None) -> Iterator[Figure]:
    """The figures of a text, in order.

    Words such as "tomorrow" count only when `today` is given. With `zone`, which may be several, a timestamp means its
    time there, and in its own offset unless that is zero: UTC is a server's time, and not the customer's.
    """
    for found in FIGURE.finditer(clean(text)):
        if found["iso"]:
            yield from _timestamp(found, zone)
        elif found["first"] or found["month"] or found["month2"]:
            yield _date(found)
        elif found["hour"] or found["hour2"] or found["hour3"] or found["named"]:
            yield _time(found)
        elif found["weekday"]:
            yield Figure("weekday", frozenset({_index("weekdays", found, "weekday")}), found[0])
        elif not found["relative"]:
            yield _quantity(found)
        elif today:
            day = today + timedelta(_index("days_from_yesterday", found, "relative") - 1)
            yield Figure("date", frozenset({(day.month, day.day, day.year)}), found[0], relative=True)


def leaves(value: object) -> Iterator[tuple[str, object]]:
    """Each scalar of a JSON value, with the name of the nearest field that holds it."""
    stack = [("", value)]
    while stack:
        name, item = stack.pop()
        if isinstance(item, dict):
            stack += item.items()
        elif isinstance(item, CONTAINERS):
            stack += zip(repeat(name), item)
        else:
            yield str(name), item


def in_value(value: object, today: date | None = None, zone: Zones = None) -> Iterator[tuple[str, Figure]]:
    """The figures of a JSON value, each with the name of its field."""
    for name, leaf in leaves(value):
        if isinstance(leaf, str):
            yield from ((name, figure) for figure in in_text(leaf, today, zone))
        elif isinstance(leaf, int | float) and not isinstance(leaf, bool) and abs(leaf) < 1e30:
            yield name, Figure("number", frozenset({abs(Decimal(str(round(leaf, 9))))}), str(leaf))


def weekdays(figure: Figure) -> frozenset[Value]:
    """The weekdays that a date falls on, where it has a year."""
    days = set()
    for value in figure.values:
        if isinstance(value, tuple):
            with suppress(ValueError):
                days.add(date(value[2], value[0], value[1]).weekday())
    return frozenset(days)


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return a[:2] == b[:2] and (a[2] == b[2] or not a[2] or not b[2])
    return a == b


def _index(key: str, found: re.Match[str], group: str) -> int:
    """Which of the names under this key the group has matched."""
    at, end = found.span(group)
    matches = (re.compile(rf"(?i)(?:{name})\b").match(found.string, at) for name in NAMES[key])
    return next(index for index, match in enumerate(matches) if match and match.end() == end)


def _timestamp(found: re.Match[str], zone: Zones) -> Iterator[Figure]:
    try:
        moments = [datetime.fromisoformat(found[0].upper())]
        if zone and found["offset"]:
            local = [moments[0].astimezone(each) for each in (zone if isinstance(zone, tuple) else (zone,))]
            moments = local + (moments if moments[0].utcoffset() else [])
    except (ValueError, OverflowError):
        return
    yield Figure("date", frozenset((at.month, at.day, at.year) for at in moments), found["iso"])
    if found["stamp"]:
        yield Figure("time", frozenset(at.hour * 60 + at.minute for at in moments), found["stamp"])


def _date(found: re.Match[str]) -> Figure:
    year = int(found["year"] or found["year2"] or found["year3"] or 0)
    year += 2000 if 0 < year < 100 else 0
    if found["first"]:
        first, second = int(found["first"]), int(found["second"])
        return Figure("date", frozenset({(first, second, year), (second, first, year)}), found[0])
    month = _index("months", found, "month" if found["month"] else "month2") + 1
    return Figure("date", frozenset({(month, int(found["day"] or found["day2"]), year)}), found[0])


def _time(found: re.Match[str]) -> Figure:
    if found["named"]:
        return Figure("time", frozenset({HALF_DAY * _index("midnight_and_noon", found, "named")}), found[0])
    spelt = fold(found["hour"] or found["hour2"] or found["hour3"])
    hour = int(spelt) if spelt.isdigit() else SMALL.get(spelt, 0)
    minutes = hour % 24 * 60 + int(found["minute"] or found["minute2"] or found["minute3"] or 0)
    if hour > 12 or (spelt.startswith("0") and not found["half"]) or (found["hour3"] and hour >= FIRST_MORNING_HOUR):
        values = {minutes}
    elif found["half"]:
        values = {minutes % HALF_DAY + (0 if found["am"] else HALF_DAY)}
    else:
        values = {minutes % HALF_DAY, minutes % HALF_DAY + HALF_DAY}
    return Figure("time", frozenset(values), found[0])


def _quantity(found: re.Match[str]) -> Figure:
    numbers = _numbers(found["digits"]) if found["digits"] else {Decimal(_spelt_number(found["words"]))}
    scale = Decimal(SCALES.get((found["scale"] or "").lower(), 1)) / (100 if found["cents"] else 1)
    values = frozenset(number * scale for number in numbers)
    if found["percent"]:
        return Figure("percent", values, found[0])
    kind: Kind = "amount" if found["unit"] or found["cents"] or found["sign"] else "number"
    return Figure(kind, values, found[0], counts=bool(PLURAL.match(found.string, found.end())))


def _numbers(digits: str) -> set[Decimal]:
    """The last mark is the decimal one, unless it groups three digits. "1.250" may be either."""
    *groups, last = re.split("[.,' ]", digits)
    whole, fraction = Decimal("".join(groups) + last), Decimal(f"{''.join(groups)}.{last}")
    mark = digits[-len(last) - 1 : -len(last)]
    if not groups or (len(last) == 3 and (mark != "." or digits.count(".") > 1)):
        return {whole}
    return {whole, fraction} if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", digits) else {fraction}


def _spelt_number(words: str) -> int:
    total = group = 0
    for word in words.lower().replace("-", " ").split():
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += SMALL.get(word, 0)
    return total + group
