"""What a release wrote must open in every later one. A new record gets a new fixture; old ones never change."""

import json
from datetime import timedelta
from pathlib import Path

import orjson
import pytest

from schemas.ring import key_of
from schemas.turn import Turn
from streams.hosts.kafka.store import Checkpoint
from streams.state import transitions
from streams.state.storage.records import PREFIX, Records, parts_of
from streams.topology import CHANGELOG, LOG, Envelope
from tests.support.records import TEMPLATES, decide, message, task
from tests.support.rig import Rig

FIXTURES = Path(__file__).parents[1] / "fixtures"
POLICY = {
    "tools": {"book": {"risk": "green", "proves": ["booking"]}, "refund": {}},
    "tasks": {"ping": {"risk": "green", "purpose": "transactional"}, "promo": {"risk": "green"}},
    "workflows": {
        "flow": {
            "owner": "reviewer-1",
            "steps": [
                {"gate": "Refund?", "show": {"amount": "$data.amount"}},
                {"tool": "refund", "arguments": {"amount": "$data.amount"}},
            ],
        }
    },
    "gates": {"hours": {"from": "08:00", "to": "12:00", "applies_to": ["marketing"]}},
}


@pytest.fixture
def records(request):
    rows = map(json.loads, (FIXTURES / getattr(request, "param", "formats-v1.jsonl")).read_text().splitlines())
    return [Envelope(row["topic"], row["key"].encode(), orjson.dumps(row["value"])) for row in rows]


@pytest.fixture
def rig(records):
    rig = Rig(**POLICY)
    rig.now += timedelta(seconds=30)
    rig.store.write({record.key: record.value for record in records if record.topic == CHANGELOG})
    rig.restart()
    return rig


def test_every_kind_of_state_record_is_there_and_opens():
    rows = [json.loads(line) for path in FIXTURES.glob("formats-*.jsonl") for line in path.read_text().splitlines()]
    for kind, prefix in {**PREFIX, Checkpoint: b"checkpoint"}.items():
        stored = (row for row in rows if row["topic"] == CHANGELOG and row["key"].encode().startswith(prefix))
        assert [kind.model_validate_json(json.dumps(row["value"])) for row in stored], kind


@pytest.mark.parametrize("records", ["formats-v1-redrive.jsonl"], indirect=True)
def test_a_redrive_in_flight_knows_what_ran(rig, records):
    rig.append(next(record.value for record in records if record.topic == LOG))
    rig.answer({"call": "book"})
    rig.answer("You're booked.")

    assert (rig.orders, rig.outputs.texts) == ([], ["You're booked."])


def test_a_history_that_has_no_date_starts_to_age_at_the_first_sweep(rig):
    rig.now += timedelta(days=365)
    rig.sweep()
    assert rig.store.get(b"history/default/booked/default")
    rig.now += timedelta(days=91)
    rig.sweep()
    assert not rig.store.get(b"history/default/booked/default")


def test_work_in_flight_is_finished(rig, records):
    rig.laps = [record for record in records if record.topic not in (CHANGELOG, LOG)]
    for record in (record for record in records if record.topic == LOG):
        rig.append(record.value)
    rig.answer("From the ring.")
    rig.answer("You're booked for Monday.")
    rig.wait(hours=18)
    rig.answer("Good morning.")

    assert rig.outputs.texts == [
        "From the log.",
        TEMPLATES.help,
        "From the ring.",
        "You're booked for Monday.",
        "Good morning.",
    ]
    assert [letter["reason"] for letter in rig.outputs["dead-letter"]] == ["MALFORMED_EVENT"]


def test_open_reviews_can_be_decided(rig):
    rig.publish(decide("m1/1", contact="held"), decide("t1/1", contact="gated"))
    assert [(order.tool, order.arguments) for order in rig.orders] == [
        ("refund", {"amount": 20}),
        ("refund", {"amount": 7}),
    ]


def test_flags_evidence_and_what_was_seen_still_count(rig):
    rig.publish(*(message("m2", contact=name) for name in ("stopped", "taken", "booked")))
    rig.publish(message("m1", contact="booked"), task("t2", "ping", contact="booked"))
    while rig.laps:
        rig.answer("Yes, you're booked for Friday.")

    assert [record["reason"] for record in rig.outputs["audit"]] == ["CONTACT_OPTED_OUT", "HUMAN_TAKEOVER", None]
    assert [review["reason"] for review in rig.outputs["review"]] == ["DUPLICATE_TASK"]


PHASES_POLICY = {
    "tools": {
        "book": {"risk": "green", "proves": ["booking"], "sets": {"stage": "booked"}},
        "refund": {},
        "purge": {"undo_proof": {"url": "http://127.0.0.1:9/dry", "check": "proof.undoable"}},
    },
    "tasks": {
        "ping": {"risk": "green", "purpose": "transactional"},
        "yellow": {"risk": "yellow", "purpose": "transactional"},
        "promo": {"risk": "green"},
    },
    "rules": [{"at": "pre", "when": "has(contact.attributes.vip)", "then": "review", "reason": "VIP"}],
    "gates": {"hours": {"from": "08:00", "to": "12:00", "applies_to": ["marketing"]}},
}


@pytest.mark.parametrize("records", ["formats-v1-phases.jsonl"], indirect=True)
def test_a_turn_in_each_phase_goes_on(rig, records):
    rig.now += timedelta(minutes=4)
    rig.restart(**PHASES_POLICY)
    names = [parts_of(key)[1] for key in rig.store.records if key.startswith(b"turn/")]
    phases = {Records(rig.store, key_of(*name[:2])).find(Turn, name[2]).phase for name in names}
    assert phases == {*transitions.WAITING, "finished"}

    rig.laps = [record for record in records if record.topic not in (CHANGELOG, LOG)]
    for record in (record for record in records if record.topic == LOG):
        rig.append(record.value)
    rig.publish(
        *(decide("m1/1", contact=name) for name in ("outcome", "turn", "action")), decide("t1/1", contact="reply")
    )
    for number in range(len(rig.orders)):
        rig.result(order=number)
    for hours in (0, 18):
        rig.wait(hours=hours, minutes=1 if hours else 0)
        while rig.laps:
            rig.answer("Thank you.")

    assert sorted(order.tool for order in rig.orders) == ["purge", "refund"]
    assert {record["status"] for record in rig.outputs["audit"]} == {"SENT"}
    assert sorted(record["contact"] for record in rig.outputs["audit"]) == [
        "action", "burst", "calling", "claiming", "outcome", "queued", "queued", "reply", "sleeping", "trial", "turn"
    ]  # fmt: skip
    assert b'"stage":"booked"' in rig.store.get(b"conversation/default/calling/default")
    assert [record["contact"] for record in rig.outputs["review"] if record["status"] == "open"] == ["finished"]


@pytest.mark.parametrize("records", ["formats-v1-phases.jsonl"], indirect=True)
def test_a_stored_opt_out_follows_a_change_of_region(rig):
    rig.restart(region="GB")
    rig.wait()
    rig.publish(message("m9", contact="+447400123456"))
    rig.answer("Hello.")

    assert "m9 PRE_GATE_BLOCKED CONTACT_OPTED_OUT" in rig.outputs.endings


@pytest.mark.parametrize("records", ["formats-v1-phases.jsonl"], indirect=True)
def test_a_stored_review_learns_of_a_stored_takeover_and_expires(rig):
    rig.store.write({b"conversation/default/action/default": b'{"v":1,"takeover":true}'})
    rig.restart(**PHASES_POLICY)
    rig.sweep()
    assert [(each["contact"], each["blocked_by"]) for each in rig.outputs["review"]] == [("action", "HUMAN_TAKEOVER")]

    rig.restart(**PHASES_POLICY, reviews={"expire_after_hours": 1})
    rig.wait(hours=2)
    expired = {each["kind"] for each in rig.outputs["review"] if each["status"] == "withdrawn"}
    assert (expired, rig.set_aside) == ({"action", "reply", "turn"}, [])
