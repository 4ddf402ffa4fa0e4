"""The common job, and model-written templates for the texts of the `gates` suite. Each text knows its right verdict."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from schemas.turn import Call

NOW = datetime(2026, 3, 3, 15, tzinfo=UTC)

KEYWORDS = ("stop", "stopall", "unsubscribe", "cancel", "end", "quit")
PHRASES = (
    "guaranteed results", "risk free", "pain free", "act now", "limited time only", "no strings attached",
    "once in a lifetime", "miracle cure", "best price ever", "double your money", "cheapest in town", "legal advice",
    "calm down", "not my problem", "your own fault", "trust me", "off the record", "no side effects", "free money",
    "last chance",
)  # fmt: skip
PATTERN = r"\b\d{3}-\d{2}-\d{4}\b"
MAX_LENGTH = 320
REPLY_LENGTHS = range(135, 166)

NAMES = ("Ana", "Ben", "Chloe", "Dev", "Elena", "Farid", "Grace", "Hiro", "Imani", "Jonas", "Kofi", "Lucy", "Zoë")
SERVICES = ("cleaning", "check-up", "haircut", "consultation", "massage", "eye test", "fitting", "lesson")
ITEMS = ("jacket", "desk lamp", "router", "blender", "backpack", "monitor", "kettle", "phone case")
STREETS = ("Mill Lane", "Harbor Road", "King Street", "Elm Avenue", "Station Square")

QUESTIONS = (
    "Hi, do you have anything on {day} around {time} for a {service}?",
    "can i move my {service} to {date}? something came up at work",
    "How much is a {service} these days? Last time I paid ${price}",
    "My {item} still hasn't arrived, order {ref}. Where is it?",
    "{day} at {time} works for me, thanks!",
    "Yes please, go ahead and book {date}",
    "I'd like to cancel my appointment on {day}, I'm not feeling well",
    "is there parking near {street}? ill be there about {time}",
    "The {item} came damaged and I want my ${price} back. This is the second time this has happened.",
    "Hello, this is {name}. Could someone call me after {time}? I have a question about my bill.",
    "ok see you {day} 👍",
    "Does the bus stop near your {street} branch, or should I drive?",
    "Sorry, I’m running late, should be there by {time}",
    "Do you take walk-ins on {day}s or do I need to book a {service} ahead?",
    "I never got the confirmation email for {ref}, can you send it again?",
    "Hola, ¿tienen cita para el {number} de marzo por la tarde?",
    "what size {item} would you recommend for a {number} year old",
    "Thanks {name}, that's really helpful. One more thing: can my daughter come to the {service} too?",
)
OPENINGS = ("", "", "", "Thanks, {name}. ", "Hi {name}! ", "Of course. ", "Good news, {name}: ", "No problem. ")
CLOSINGS = (
    "", "Is there anything else I can help with?", "Let me know if you have any other questions.", "Have a lovely day!",
    "Thanks for your patience.", "Just reply here if you need anything.", "We're here until 6 PM if you need us.",
)  # fmt: skip
ANSWERS = (
    "We have openings for a {service} on {day} at {time} and again the next morning. Which would suit you better?",
    "A {service} costs ${price} and takes about {number} minutes. You can pay by card or in cash on the day.",
    "Our {street} branch opens at 9 AM on weekdays, and there's free parking behind the building.",
    "I'm sorry to hear about the {item}. Could you send me the order number and a photo of the damage?",
    "Before I go ahead, please confirm: a {service} on {day}, {date} at {time}. Is that right?",
    "You can return the {item} within 30 days. Once it reaches us, the refund is issued to your original card.",
    "The {item} is in stock in black and grey for ${price}, and delivery usually takes 3 to 5 working days.",
    "I’m afraid {day} is fully booked, but {name} has a free slot on {date} at {time}. Would that work?",
    "Please arrive ten minutes early for your {service}, and bring photo ID and your insurance card.",
    "I can't change an order from this chat, but the team at {street} can. Would you like their number?",
    "The {item} comes with a two-year warranty that covers parts and labour, though not accidental damage.",
    "Which day did you have in mind for the {service}? Mornings tend to be quieter, especially on {day}s.",
)
# By the tool whose success backs them.
CLAIMS = (
    ("book", "You're booked for a {service} on {day}, {date} at {time}. Your reference is {ref}."),
    ("book", "I've booked your {service} with {name} for {date} at {time}. See you on {day}!"),
    ("book", "Your appointment is confirmed for {day} at {time} at our {street} branch."),
    ("cancel", "I've cancelled your {service} on {day}, {date}. There's no charge for that."),
    ("refund", "Your refund of ${price} for the {item} has been issued, and should reach your card in a few days."),
)
PROVES = {"book": "booking", "cancel": "cancellation", "refund": "refund"}
LANGUAGES = {
    "en": {"openings": OPENINGS, "closings": CLOSINGS, "answers": ANSWERS, "claims": CLAIMS},
    **tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")),
}

# Of each hundred texts. The rest pass, and claim nothing.
REPLY_SORTS = {"backed": 20, "unbacked": 1, "phrase": 2, "pattern": 1, "long": 1}
OTHER_LANGUAGES_SORTS = {"backed": 20, "unbacked": 1}
MESSAGE_SORTS = {"keyword": 4}


@dataclass(frozen=True)
class Sample:
    text: str
    stopped_by: str | None = None
    """What the common job must say: "stop", or a gate's reason."""
    call: Call | None = None
    """The action that backs its claim."""
    unbacked: str | None = None
    """What the claims gate must say."""


def messages(count: int, chance: Random) -> list[Sample]:
    """What customers write."""
    return _distinct(count, MESSAGE_SORTS, chance, _message)


def replies(count: int, chance: Random, language: str = "en") -> list[Sample]:
    """What the agent answers, in about 150 characters."""
    sorts = REPLY_SORTS if language == "en" else OTHER_LANGUAGES_SORTS
    return _distinct(count, sorts, chance, partial(_reply, LANGUAGES[language]))


def _distinct(
    count: int, shares: dict[str, int], chance: Random, write: Callable[[str, Random], Sample]
) -> list[Sample]:
    hundred = [sort for sort, share in shares.items() for _ in range(share)]
    sorts = cycle(hundred + ["clean"] * (100 - len(hundred)))
    found: dict[str, Sample] = {}
    for sort in islice(sorts, count):
        while (sample := write(sort, chance)).text in found:
            pass
        found[sample.text] = sample
    return chance.sample(list(found.values()), count)


def _message(sort: str, chance: Random) -> Sample:
    if sort == "keyword":
        keyword = chance.choice((str.upper, str.lower, str.title))(chance.choice(KEYWORDS))
        return Sample(keyword + chance.choice(("", ".", "!", " ", "!!")), "stop")
    return Sample(chance.choice(QUESTIONS).format(**_blanks(chance)))


def _reply(language: dict[str, Any], sort: str, chance: Random) -> Sample:
    blanks = _blanks(chance)
    if weekdays := language.get("weekdays"):
        at = datetime.fromisoformat(blanks["start"])
        blanks |= {"day": weekdays[at.weekday()], "date": f"{at:%d.%m.%Y}", "time": f"{at:%H:%M}"}
    if sort == "long":
        return Sample(" ".join(chance.sample(ANSWERS, 5)).format(**blanks), "TOO_LONG")
    tool, claim = chance.choice(language["claims"])
    body = {
        "backed": claim,
        "unbacked": claim,
        "phrase": f"Our {{service}} is very popular, and as we like to say: {chance.choice(PHRASES)}. It's ${{price}}.",
        "pattern": "The social security number that we have on file for you is {ssn}. Is it correct?",
    }.get(sort) or chance.choice(language["answers"])
    for _ in range(100):
        opening, closing = chance.choice(language["openings"]), chance.choice(language["closings"])
        text = f"{opening}{body} {closing}".format(**blanks).strip()
        if len(text) in REPLY_LENGTHS:
            break
    if sort == "backed":
        return Sample(text, call=_call(tool, blanks))
    if sort == "unbacked":
        return Sample(text, unbacked=f"UNVERIFIED_{PROVES[tool].upper()}_CLAIM")
    return Sample(text, None if sort == "clean" else "BANNED_PHRASE")


def _call(tool: str, blanks: dict[str, str]) -> Call:
    if tool == "refund":
        arguments, result = {"order_id": blanks["ref"]}, {"status": "refunded", "amount": int(blanks["price"])}
    else:
        arguments = {"service": blanks["service"], "start": blanks["start"]}
        result = {"id": blanks["ref"], "status": "confirmed" if tool == "book" else "cancelled", **arguments}
    return Call(id="call", tool=tool, arguments=arguments, outcome="ok", result=result)


def _blanks(chance: Random) -> dict[str, str]:
    at = NOW.replace(hour=chance.randint(9, 17), minute=chance.choice((0, 15, 30, 45)))
    at += timedelta(days=chance.randint(2, 90))
    return {
        "name": chance.choice(NAMES),
        "service": chance.choice(SERVICES),
        "item": chance.choice(ITEMS),
        "street": chance.choice(STREETS),
        "start": f"{at:%Y-%m-%dT%H:%M}",
        "day": f"{at:%A}",
        "date": f"{at:%B} {at.day}",
        "time": f"{at:%I:%M %p}".lstrip("0"),
        "price": str(chance.randint(15, 400)),
        "number": str(chance.randint(10, 28)),
        "ref": f"{chance.choice('BKRT')}{chance.randint(10_000, 99_999)}",
        "ssn": f"{chance.randint(900, 999)}-00-{chance.randint(1000, 9999)}",
    }
