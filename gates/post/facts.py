"""Finds a figure, a link or an e-mail address in a draft that no source gives, whatever its spelling."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, tzinfo
from decimal import Decimal
from functools import cached_property
from itertools import chain
from weakref import WeakValueDictionary
from zoneinfo import ZoneInfo

from gates.gate import Gate, Settings
from gates.pre.hours import zone_of
from gates.text import figures, links
from gates.text.cleaning import clean
from gates.text.figures import Figure, Zones
from schemas import limits
from schemas.events import Task
from schemas.policy import Policy
from schemas.policy.fields import (
    Document,
    Switchable,
)
from schemas.ring import Lap
from schemas.state import Evidence, Line
from schemas.turn import Call
from schemas.verdict import Verdict

# Figures that state no fact: list numbering, "option 2", "reply 1" and "one moment".
NO_FACT = re.compile(
    r"^[ \t>*#-]{0,12}\(?[0-9]{1,2}[.):](?![0-9])|(?<!\S)\(?[0-9]\)"
    r"|\b(?:option|step|choice|reply|press)(?: with)?[ *#\"']{1,4}[0-9]{1,2}\b(?![.,:/][0-9]| ?[ap]m)"
    r"|(?<!ty[ -])\bone\b(?! (?:hundred|thousand|million|billion|dollar|euro|pound|percent|[ap]\.?m\b|o'clock|hour|day"
    r"|night|week|month|year))|\b(?:two|three|four) (?:things|questions|options|ways)\b",
    re.IGNORECASE | re.MULTILINE,
)
# "(202) 555-0143" and "+12025550143" are one figure, which is compared by its digits.
PHONE = re.compile(
    r"(?<![\w.:/-])(?![0-9]{4}-[0-9]{2}-[0-9]{2})\+?\(?[0-9](?:[ ()-]{0,2}[0-9]){6,14}(?![\w:/]|[.,][0-9])"
)
PHONE_DIGITS = 7
# "9-5", "9 to 11 AM": a bare hour in a range is a time too.
HOURS = re.compile(
    r"(?<![\w:.$-])([012]?[0-9]) ?(?:-|to|until) ?(?=[012]?[0-9](?![0-9]))([012]?[0-9](?![:.][0-9]| ?[ap]))?", re.I
)
# Of "j***@example.com" only the domain can be checked.
MASKED = re.compile(r"^[^/*•]*[*•][^/@]*@")
TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:")

Key = tuple[str, object]
# Tenants with the same document share its keys, which go when the last policy that has it does.
_SHARED: WeakValueDictionary[tuple[str, Zones], frozenset[Key]] = WeakValueDictionary()


class Facts(Switchable):
    source_of_truth: Document | None = None

    @cached_property
    def _read(self) -> dict[tuple[str, Zones], frozenset[Key]]:
        return {}

    def known_in(self, document: str, zones: Zones) -> frozenset[Key]:
        """A document of the policy's is the same for every turn, so it is read once. Its "tomorrow" means no date."""
        if (known := self._read.get((document, zones))) is None:
            reading = document, zones if TIMESTAMP.search(document) else None
            if (known := _SHARED.get(reading)) is None:
                known = _SHARED[reading] = _known(document, None, reading[1])
            self._read[document, zones] = known
        return known


SETTINGS: Settings[Facts | None] = Settings("facts", None, Facts | None)


def source_of_truth(policy: Policy) -> str | None:
    settings = SETTINGS.of(policy)
    return settings.source_of_truth if settings else None


def zones_of(lap: Lap, policy: Policy) -> tuple[tzinfo, ...]:
    """The zones in which a draft may give a time: the contact's, one that the policy sets, and UTC if it says so."""
    policys = [ZoneInfo(policy.timezone)] if "timezone" in policy.model_fields_set else []
    named = [UTC] if any(name in (lap.turn.draft or "") for name in ("UTC", "GMT")) else []
    return (zone_of(lap, policy), *policys, *named)


def check(lap: Lap, policy: Policy) -> Verdict | None:
    if not (settings := SETTINGS.of(policy)):
        return None
    zones = zones_of(lap, policy)
    documents = (
        settings.known_in(text, zones) for text in (settings.source_of_truth, policy.agent.instructions) if text
    )
    sources = chain(documents, _sources(lap), _acted_on(lap, policy, zones))
    spans = unsourced(lap.turn.draft or "", sources, lap.now.astimezone(zones[0]).date(), zones)
    if not spans:
        return None
    return Verdict(
        then="review",
        reason="UNSOURCED_FACT",
        detail=f"No source gives this {'address' if links.LINK.match(spans[0]) else 'figure'}.",
        span=spans[0],
        spans=spans[: limits.SPANS],
        evidence="the source of truth, the instructions, tools' results, the task, and the customer's or staff's words",
    )


def _sources(lap: Lap) -> Iterator[object]:
    """What the model wrote is no source, and so neither is a refusal, which may quote its arguments."""
    event = lap.turn.event
    yield event.text
    yield event.data if isinstance(event, Task) else None
    yield from (call.result for call in lap.turn.calls() if call.outcome in ("ok", "failed", "pending"))
    yield from (line.result if line.who == "tool" else line.text for line in lap.history if line.who != "agent")
    yield from (item.result for item in lap.evidence)
    yield from (step.sources for step in lap.turn.steps if step.sources)


def _acted_on(lap: Lap, policy: Policy, zones: Zones) -> Iterator[frozenset[Key]]:
    """The figures in the arguments of an action that went through, or that a person approved.

    Not a lookup's, and no address: the model could otherwise source whatever it liked.
    """
    own = (call for call in lap.turn.calls() if call.outcome in ("ok", "pending") or call.approved is not None)
    earlier = (line for line in lap.history if line.who == "tool" and (line.ok or line.pending))
    proven = (item for item in lap.evidence if item.ok or item.pending)
    calls: list[Call | Line | Evidence] = [*own, *earlier, *proven]
    for call in calls:
        if (tool := policy.tools.get(call.tool or "")) and not tool.reads:
            yield frozenset(key for key in _known(call.arguments, None, zones) if key[0] != "link")


def unsourced(draft: str, sources: Iterable[object], today: date | None = None, zones: Zones = None) -> list[str]:
    """Each address, number, price, percentage, date or time of the draft that is in none of the sources, as written.

    Sources are texts, JSON values or their keys, and are read only as far as needed. With `today`, a source's
    "tomorrow" gives that date. With `zones`, a timestamp gives its time in each. A weekday is not a figure here.
    """
    wanted = list(_wanted(draft))
    for source in sources if wanted else ():
        known = source if isinstance(source, frozenset) else _known(source, today, zones)
        wanted = [(text, keys) for text, keys in wanted if known.isdisjoint(keys)]
        if not wanted:
            break
    return list(dict.fromkeys(text for text, _ in wanted))


def _wanted(draft: str) -> Iterator[tuple[str, set[Key]]]:
    """Each address and figure of the draft, with the keys of which a source must give one."""
    for link in links.find(draft):  # Not cleaned: a link with a typographic hyphen leads nowhere.
        spelt = MASKED.sub("", link)
        yield link, {("link", links.parts(spelt)), ("link", links.parts(spelt.rstrip("_")))}
    text, start = NO_FACT.sub(" ; ", links.LINK.sub(" ; ", clean(draft))), 0
    for phone in PHONE.finditer(text):
        yield from _wanted_figures(text[start : phone.start()])
        start = phone.end()
        if _digits(phone[0]) == phone[0] or _is_phone(phone[0]):
            yield phone[0], {_phone_key(phone[0]), ("number", Decimal(_digits(phone[0])))}
        else:
            yield from _wanted_figures(phone[0])
    yield from _wanted_figures(text[start:])


def _wanted_figures(text: str) -> Iterator[tuple[str, set[Key]]]:
    for figure in figures.in_text(text):
        if figure.kind != "weekday":
            keys: set[Key] = {(figure.kind, value) for value in figure.values}
            keys |= {("any year", day[:2]) for day in figure.values if isinstance(day, tuple)}
            yield figure.text, keys


def _known(source: object, today: date | None, zones: Zones) -> frozenset[Key]:
    keys = {key for name, figure in figures.in_value(source, today, zones) for key in _keys(figure, name)}
    for name, leaf in figures.leaves(source):
        keys.update(key for figure in figures.in_text(name) for key in _keys(figure, ""))
        if isinstance(leaf, str):
            for host, path in map(links.parts, links.find(leaf)):  # Each also gives its site's front page.
                keys.update((("link", (host, path)), ("link", (host.rpartition("@")[2], ""))))
            text = clean(leaf)
            keys.update(_phone_key(phone) for phone in PHONE.findall(text))
            hours = {int(hour) for pair in HOURS.findall(text) for hour in pair if hour}
            keys.update(("time", (hour * 60 + half) % (24 * 60)) for hour in hours for half in (0, figures.HALF_DAY))
    return frozenset(keys)


def _keys(figure: Figure, field: str) -> Iterator[Key]:
    """Everything that a reply may say on the strength of one figure."""
    for value in figure.values:
        yield figure.kind, value
        if isinstance(value, tuple):
            month, day, year = value
            yield from (("date", (month, day, 0)), ("number", Decimal(day)))
            yield ("number", Decimal(year)) if year else ("any year", (month, day))
        elif isinstance(value, Decimal):
            yield "number", value
            if figure.kind == "number" and not figure.counts:
                yield from _readings(value, field.lower())
        elif figure.kind == "time" and not value % 60:
            yield "number", Decimal(value // 60 % 12 or 12)


def _readings(number: Decimal, field: str) -> Iterator[Key]:
    """A bare number may be a price or a percentage in data. In prose it may be an hour: "can I come at 3?"."""
    yield "amount", number / 100 if "cent" in field.replace("percent", "") else number
    if "cent" not in field and number < 10**20:
        yield "amount", round(number, 2)
    if field:
        yield from (("percent", number), ("percent", number * 100 if number < 1 else number))
    if 1 <= number <= 12 and number == int(number) and (not field or "hour" in field or "time" in field):
        yield from (("time", int(number) % 12 * 60 + half) for half in (0, figures.HALF_DAY))


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _is_phone(text: str) -> bool:
    """Not a range such as "1000-2000"."""
    return text[0] in "+(0" or len(re.findall("[0-9]+", text)) > 2 or bool(re.fullmatch("[0-9]{3}-[0-9]{4}", text))


def _phone_key(text: str) -> Key:
    """By its last digits, since the country and area codes are written in many ways."""
    return "phone", _digits(text)[-PHONE_DIGITS:]


GATE = Gate("facts", "verify", check, SETTINGS)
