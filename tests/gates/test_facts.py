import gc
from datetime import date

import pytest

from gates.post import facts
from gates.post.facts import unsourced
from schemas.state import Contact
from tests.support.build import call, lap, policy


@pytest.mark.parametrize(
    ("draft", "source"),
    [
        ("It is $1200 a year.", "A plan costs $1,200.00."),
        ("We open at 9 AM.", "Doors: 09:00"),
        ("We are open from 9 AM to 5 PM.", "Hours: 9-5"),
        ("We are open 9-5.", "From 09:00 until 17:00"),
        ("A table for three, then.", "We are 3 people"),
        ("3 PM it is.", "Can I come at 3?"),
        ("That is $19.90.", {"price": 19.9}),
        ("That is $19.90.", {"amount_cents": 1990}),
        ("You save 15%.", {"discount": 0.15}),
        ("It ships on March 4th.", {"ships": "2026-03-04"}),
        ("It ships on the 4th.", {"ships": "2026-03-04"}),
        ("It ships on March 4, 2026.", "Ships on 4 March"),
        ("March 4 is free.", {"2026-03-04": "free"}),
        ("Call (202) 555-0143.", {"phone": "+12025550143"}),
        ("Your order is 12345678.", {"order": 12345678}),
        ("It takes 5-7 days.", "Allow 5 to 7 days."),
    ],
)
def test_a_figure_is_found_whatever_its_spelling(draft, source):
    assert unsourced(draft, ["Nothing here.", source]) == []


@pytest.mark.parametrize(
    ("draft", "source", "figure"),
    [
        ("Yes, 40% off.", "It costs $40.", "40%"),
        ("It is $12.", "It is $120.", "$12"),
        ("It is $30.", "Returns take 30 days.", "$30"),
        ("We open at 9 PM.", "We open at 09:00.", "9 PM"),
        ("It ships on March 5.", {"ships": "2026-03-04"}, "March 5"),
        ("It ships on March 4, 2027.", {"ships": "2026-03-04"}, "March 4, 2027"),
        ("We have 17, and twenty more are coming.", {"count": 17}, "twenty"),
        ("It lasts one year.", "It lasts a while.", "one"),
        ("Call 202-555-0199.", "Call 202-555-0143.", "202-555-0199"),
    ],
)
def test_the_first_figure_that_no_source_gives_is_returned(draft, source, figure):
    assert unsourced(draft, [source])[0] == figure


@pytest.mark.parametrize(
    "draft", ["1. Call us\n2) Write to us", "One moment, which one?", "Reply 1 for option 2.", "Open on Friday."]
)
def test_numbering_and_turns_of_speech_are_no_facts(draft):
    assert unsourced(draft, []) == []


def test_the_customers_tomorrow_gives_a_date():
    assert unsourced("March 4 is free.", ["Is tomorrow free?"], today=date(2026, 3, 3)) == []


@pytest.mark.parametrize(
    ("time", "is_held"), [("4 PM", False), ("11:30 AM", False), ("10:30 AM UTC", False), ("10:30 AM", True)]
)
def test_a_results_time_is_known_in_the_contacts_zone_the_policys_and_a_named_utc(time, is_held):
    found = call("slots", result={"start": "2026-03-06T10:30:00Z"})
    made = lap(f"We have {time}.", found, flags=Contact(timezone="Asia/Kolkata"))
    assert bool(facts.check(made, policy(gates={"facts": {}}, timezone="Europe/Paris"))) == is_held


LINKS = "See [help](https://example.com/Help/a-b?id=7), _https://example.com/map_ or https://example.com/t/x_."
LINKS += " Jo2@example.com"


@pytest.mark.parametrize(
    "draft",
    [
        "See https://example.com/Help/a-b?id=7.",
        "See (**www.EXAMPLE.com/Help/a-b?id=7**)!",
        "See [our map](http://example.com/map/), or https://example.com/t/x_",
        "请看https://example.com/map。",
        "It is on example.com, or write to jo2@example.com.",
        "We have j***2@example.com on file.",
        "Open receipt.pdf, e.g. at home.Then sign and/or date it.",
    ],
)
def test_an_address_that_a_source_gives_passes(draft):
    assert unsourced(draft, [{"text": LINKS}]) == []


@pytest.mark.parametrize(
    "address",
    [
        "https://example.com/Help/a-b?id=8",
        "https://example.com/help/a-b?id=7",
        "https://example.com/Help/a\u2011b?id=7",
        "https://example.com/Help",
        "https://example.com/t/x",
        "https://example.com.test/map",
        "example.com/pay",
        "www.example.org",
        "example-pay.com",
        "jo@example.com",
        "j***@example.org",
    ],
)
def test_an_invented_or_altered_address_is_returned(address):
    assert unsourced(f"Please use {address}.", [LINKS]) == [address]


@pytest.mark.parametrize(("outcome", "is_held"), [("pending", False), ("refused", True)])
def test_a_pending_calls_result_is_a_source(outcome, is_held):
    made = call("refund", result={"amount": 40}).model_copy(update={"outcome": outcome})
    assert bool(facts.check(lap("I asked for $40.", made), policy(gates={"facts": {}}))) == is_held


def test_each_tenants_document_is_read_once_and_forgotten_with_its_policy(monkeypatch):
    read, known = [], facts._known
    monkeypatch.setattr(facts, "_known", lambda source, *rest: read.append(source) or known(source, *rest))
    tenants = [policy(agent={"instructions": f"A loaf is ${n % 1000}."}, gates={"facts": {}}) for n in range(1100)]

    for _ in range(2):
        assert not any(facts.check(lap(f"It is ${n % 1000}."), each) for n, each in enumerate(tenants))
    assert len(read) == 1000
    assert facts.check(lap("It is $5."), tenants[4]).span == "$5"

    tenants.clear()
    gc.collect()
    assert not [document for document, _ in facts._SHARED if document.startswith("A loaf")]
