import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.commands.support import pipeline_of
from tests.support.records import as_bytes, event, message, task
from tests.support.world import Held, calls

STOPPED, TAKEN, BUSY, HELD, ASLEEP = (f"+1202555010{number}" for number in range(5))
LONDON = "+442079460958"
HOSTILE = '\x1b[2J\x9b31m[red]Hi"\nm9: SENT'
OPENS = (datetime.now(UTC) + timedelta(hours=3)).replace(minute=0, second=0, microsecond=0)


@pytest.fixture(scope="module")
def pipeline(broker, tmp_path_factory):
    policy = {
        "tools": {"book": {"risk": "green", "proves": "booking"}, "refund": {"risk": "red"}},
        "tasks": {"remind": {"risk": "green", "purpose": "transactional"}},
        "gates": {"hours": {"from": f"{OPENS:%H:00}", "to": f"{OPENS:%H:30}", "applies_to": "transactional"}},
        "tenants": {"default": None, "uk": {"region": "GB", "replies": {"burst_seconds": 2}}},
    }
    with pipeline_of(broker, tmp_path_factory.mktemp("trace"), **policy) as pipeline:
        pipeline.world.model = {
            "booked": ["You're booked.", calls("book", day="Friday"), "You're booked for Friday."],
            "slow": [Held("Late.")],
            "held": [calls("refund", amount=5)],
        }
        pipeline.publish(
            message("booked", HOSTILE, contact=STOPPED),
            event("conversation", contact=TAKEN, takeover=True, at="2026-01-02T03:04:05Z"),
            event("conversation", contact=TAKEN, conversation="old/one", status="closed", at="2026-01-01T00:00:00Z"),
            message("ignored", contact=TAKEN),
            *(message(name, contact=BUSY) for name in ("slow", "next")),
            message("other", contact=f"{BUSY}0"),
            message("held", contact=HELD),
            task("later", "remind", contact=ASLEEP),
            *(message(name, f"Part {name}", contact=LONDON, tenant="uk") for name in ("b1", "b2")),
        )
        pipeline.start()
        pipeline.wait_for_ends("booked", "ignored", "b2", "other")
        broken = message("broken", contact="(202) 555-0100", media="none")
        for number in range(3):  # One of these is far from the contact's partition.
            pipeline._producer.produce(pipeline.topic("inbound"), as_bytes(broken), partition=number)
        pipeline.publish(message("stop", "STOP", contact=STOPPED, at="2026-02-03T04:05:06Z"))
        pipeline.publish(message("after", contact=STOPPED))
        pipeline.wait_for_ends("after")
        pipeline.wait_for(lambda: pipeline.of("review", "held") and len(pipeline.of("dead-letter", "broken")) == 3)
        yield pipeline


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


def test_finished_turns_are_told_with_what_was_said_and_why_nothing_was(pipeline):
    done = pipeline.ask("trace", "(202) 555-0100")

    assert done.status == 0
    assert in_order(
        done.out,
        "Opted out since 2026-02-03T04:05:06Z",
        "booked: SENT",
        "stopped the draft: UNVERIFIED_BOOKING_CLAIM",
        "started the call book(day: Friday)",
        "success from book",
        '''outbound    "You're booked for Friday."''',
        "stop: HANDLED",
        "You are unsubscribed",
        "after: PRE_GATE_BLOCKED CONTACT_OPTED_OUT",
        "Nothing was sent.",
    ), done.out
    assert done.out.count("broken: MALFORMED_EVENT") == 3
    handle = re.search(r"dead-letter show (\w+)", done.out)[1]
    assert pipeline.ask("dead-letter", "show", handle, "--json").records[0]["turn"] == "after"


def test_a_customers_text_stays_text(pipeline):
    text, as_json = pipeline.ask("trace", STOPPED, "booked"), pipeline.ask("trace", STOPPED, "--json")

    assert r'wrote "\x1b[2J\x9b31m[red]Hi\"\nm9: SENT"' in text.out
    assert as_json.out.isascii() and as_json.records[0]["turns"][0]["wrote"] == {"booked": HOSTILE}


def test_one_turn_or_the_last_few_can_be_asked_for(pipeline):
    one, last = pipeline.ask("trace", STOPPED, "--turn", "stop"), pipeline.ask("trace", STOPPED, "--last", "1")
    missing = pipeline.ask("trace", STOPPED, "nope")

    assert re.findall(r"^(\w+): ", one.out, re.MULTILINE) == ["stop"]
    assert re.findall(r"^(\w+): ", last.out, re.MULTILINE) == ["after", "broken"]
    assert "2 earlier ones are left out" in last.out
    assert (missing.status, "has no turn nope" in missing.err) == (1, True)


def test_a_takeover_and_a_close_are_in_the_standing(pipeline):
    told = pipeline.ask("trace", TAKEN).out

    assert "has had the conversation default since 2026-01-02T03:04:05Z" in told
    assert "The conversation old/one is closed since 2026-01-01T00:00:00Z" in told
    assert "ignored: PRE_GATE_BLOCKED HUMAN_TAKEOVER" in told


def test_unfinished_turns_say_what_they_wait_for(pipeline):
    busy, held, asleep = (pipeline.ask("trace", contact).out for contact in (BUSY, HELD, ASLEEP))

    assert in_order(busy, "slow: not finished", "Running. It times out at", "next: not finished", "Queued"), busy
    assert "other" not in busy
    assert f"Sleeping until {OPENS:%Y-%m-%dT%H:%M:%SZ}" in asleep
    assert in_order(held, "I have asked the team", "Waiting for a reviewer on the action review held/1"), held
    assert "Run refund?" in pipeline.ask("review", "show", re.search(r"review show (\w+)", held)[1]).out


def test_a_message_that_a_burst_covered_leads_to_the_turn_that_answered_it(pipeline):
    told = pipeline.ask("trace", "020 7946 0958", "b1", "--tenant", "uk", "--policy", pipeline.policy).out

    assert in_order(told, LONDON, "b2: SENT", "It also answers b1", '"Part b1" in b1', '"Part b2" in b2'), told


def test_with_nothing_found_it_says_what_to_check(pipeline):
    anywhere = pipeline.ask("trace", LONDON)
    by_policy, no_region = (
        pipeline.ask("trace", "020 7946 0958", *more) for more in (["--policy", pipeline.policy], [])
    )

    assert (anywhere.status, anywhere.out) == (1, "")
    assert "add --tenant uk" in anywhere.err and "add --tenant uk" in by_policy.err
    assert "--tenant" not in no_region.err and "read as an opaque id" in no_region.err


def test_an_event_that_a_stage_has_not_taken_is_found_where_it_waits(pipeline):
    pipeline.world.model["slow"][0].release.set()
    pipeline.stop(pipeline.workers[0])
    pipeline.publish(message("early", contact="new"))
    assert re.search(r"`intake` has yet to read \d+ in inbound", pipeline.ask("trace", "new").err)

    pipeline.start("intake")
    pipeline.wait_for(lambda: "Not yet taken by `state`: message early" in pipeline.ask("trace", "new").out)
    assert "Not yet taken" not in pipeline.ask("trace", STOPPED).out
