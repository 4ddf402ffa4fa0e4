import base64
import json

import orjson
import pytest

from schemas import limits
from schemas.policy import Policies
from streams import intake
from streams.identity import canonical
from tests.support import build
from tests.support.records import as_bytes, event, message

POLICIES = Policies(build.policy(), {}, "hash")
CLEAN = {"type": "message", "id": "7", "contact": "+12025550143", "text": "Hi", "at": "2026-03-03T15:00:00Z"}


def read(item):
    return intake.read(as_bytes(item), {"line": 1}, build.NOW, POLICIES)


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


@pytest.mark.parametrize(
    "variant",
    [
        b"\xef\xbb\xbf" + as_bytes(CLEAN) + b"\r\n",
        b"\x00\x00\x00\x00\x2a" + as_bytes(CLEAN),
        b"\x01" + b"g" * 16 + as_bytes(CLEAN),
        {**CLEAN, "id": 7, "v": 1, "unknown": [1], "tenant": None, "metadata": None},
        {**CLEAN, "type": "Message", "channel": " SMS"},
        {**CLEAN, "at": 1772550000},
        {**CLEAN, "at": 1772550000000},
        {**CLEAN, "at": "2026-03-03T10:00:00-05:00"},
    ],
)
def test_events_as_platforms_send_them_read_as_clean_ones(variant):
    assert read(variant) == read(CLEAN)


@pytest.mark.parametrize(
    ("item", "reason", "detail"),
    [
        (b'{"type": ', "MALFORMED_EVENT", "not JSON"),
        (b"[]", "MALFORMED_EVENT", "not a JSON object"),
        ({**CLEAN, "type": "mesage"}, "MALFORMED_EVENT", "type: must be message"),
        ({**CLEAN, "type": ["message"]}, "MALFORMED_EVENT", "type: must be message"),
        ({**CLEAN, "contact": " "}, "MALFORMED_EVENT", "contact:"),
        ({**CLEAN, "text": None}, "MALFORMED_EVENT", "text: a message needs"),
        ({**CLEAN, "at": "2026-03-03T15:00:00"}, "MALFORMED_EVENT", "at: Input should have timezone"),
        ({**CLEAN, "v": 2}, "MALFORMED_EVENT", "v:"),
        ({**CLEAN, "media": [{}]}, "MALFORMED_EVENT", "media.0.url:"),
        ({**CLEAN, "text": "STOP", "tenant": {}}, "MALFORMED_EVENT", "tenant:"),
        (event("contact", timezone="Mars/Olympus"), "MALFORMED_EVENT", "timezone: is not an IANA"),
        (event("decision", review="m1/1", reviewer="r", decision="edit"), "MALFORMED_EVENT", "needs text"),
        ({**CLEAN, "metadata": nested(300)}, "TOO_LARGE", "metadata: is nested"),
        ({**CLEAN, "text": "x" * (limits.TEXT_BYTES + 1)}, "TOO_LARGE", "text: is larger"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_dead_letter_names_the_field_and_keeps_the_bytes(item, reason, detail):
    letter = read(item).letter
    assert (letter.status, letter.reason) == ("INVALID", reason)
    assert detail in letter.detail
    assert base64.b64decode(letter.raw) == as_bytes(item)


def test_a_dead_letter_has_what_could_be_read():
    letter = read({**CLEAN, "contact": "202 555 0143", "at": "soon", "metadata": {"line": 2}}).letter
    assert (letter.tenant, letter.contact, letter.turn, letter.metadata) == (
        "default",
        "+12025550143",
        "7",
        {"line": 2},
    )


def test_a_huge_event_still_fits_the_dead_letter_topic():
    entry = read(b"x" * 5 * limits.EVENT_BYTES)
    assert entry.letter.reason == "TOO_LARGE"
    assert len(entry.encode()) < limits.RECORD_BYTES


def test_an_opt_out_survives_unreadable_optional_fields():
    assert read(message("m1", "STOP", at="yesterday", media="x", metadata=nested(99))).keyword == "stop"
    assert read(event("contact", opted_out=True, timezone="EST-ish")).event.opted_out


@pytest.mark.parametrize(
    "beside",
    [
        b'{"score": NaN}',
        b'{"name": "Ren\xe9"}',
        b'{"note": "two\nlines"}',
        b'{"name": "\\ud83d"}',
        b'"' + b"x" * 2**20 + b'"',
    ],
    ids=["NaN", "Latin-1", "a raw line break", "half an emoji", "past the size limit"],
)
def test_an_opt_out_survives_json_that_is_not_quite_json(beside):
    def sent(text):
        return b'{"type": "message", "id": "m1", "contact": "ann", "text": "%b", "metadata": %b}' % (text, beside)

    assert read(sent(b"STOP")).keyword == "stop"
    assert read(sent(b"Hello")).kind == ("received" if b"ud83d" in beside else "unreadable")


@pytest.mark.parametrize("number", [b"9" * 400, b"1e999"], ids=["integer", "float"])
def test_a_number_out_of_range_beside_an_opt_out_does_not_reach_later_readers(number):
    entry = read(as_bytes(message("m1", "STOP", metadata={"n": 0})).replace(b'"n": 0', b'"n": ' + number))
    assert orjson.loads(entry.encode())["keyword"] == "stop"


def test_an_opt_out_is_not_applied_to_a_contact_whose_name_is_garbled():
    assert read(b'{"type": "message", "id": "m1", "contact": "ren\xe9", "text": "STOP"}').kind == "unreadable"


@pytest.mark.parametrize(
    ("escaped", "text"),
    [(r"Hi \ud83d", "Hi \ufffd"), (r"\uDE00 \ud83d\ude00", "\ufffd \U0001f600"), (r"C:\\ud83d", r"C:\ud83d")],
)
def test_an_emoji_that_was_cut_in_half_becomes_a_replacement_character(escaped, text):
    assert read(as_bytes(CLEAN).replace(b"Hi", escaped.encode())).event.text == text


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        (
            "+12025550143",
            ["202-555-0143", "(202) 555 0143", "1 202.555.0143", "whatsapp:+12025550143", "tel:2025550143"],
        ),
        ("+12025550143", ["\u202a+1\xa0202\u2011555\u20110143\u202c", "WhatsApp:12025550143"]),
        ("+442079460958", ["442079460958", "+44 (0)20 7946 0958", "011 44 20 7946 0958"]),
        ("+525512345678", ["5215512345678", "+52 1 55 1234 5678", "+52 55 1234 5678"]),
        ("+5511987654321", ["551187654321", "+55 11 8765-4321", "+55 (11) 98765-4321"]),
        ("+15550000000", ["+1 (555) 000-0000", "+15550000000"]),
        ("ann@example.com", ["Ann@Example.COM", "Ann <ann@example.com>", "mailto:ann@example.com"]),
    ],
)
def test_spellings_are_one_contact(expected, spellings):
    assert {canonical(spelling, "US") for spelling in spellings} == {expected}


@pytest.mark.parametrize("contact", ["User-2025550143", "1234567", "@Handle", "1-800-FLOWERS", "a/b c"])
def test_any_other_contact_is_opaque(contact):
    assert canonical(contact, "US") == contact
