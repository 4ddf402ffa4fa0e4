"""A record that can't be read or applied stops its own contact, and nobody else."""

import base64
import json

import pytest

from schemas.ring import key_of
from streams.state.handlers import arrivals, finishing
from streams.state.storage.formats import NewerRelease
from tests.support.records import PHONE, event, message, redrive
from tests.support.rig import Rig

KEY = key_of("default", PHONE)


def reasons(rig):
    return [letter["reason"] for letter in rig.outputs["dead-letter"]]


def assert_only_others_are_served(rig):
    rig.restart()
    rig.laps.clear()
    rig.publish(message("later"), message("help", "HELP"), message("other", contact="bob"))
    while rig.laps:
        rig.answer("Hello.")
    rig.wait(minutes=10)
    assert [record["contact"] for record in rig.outputs["outbound"]] == ["bob"]
    assert "later PRE_GATE_BLOCKED CONTACT_SET_ASIDE" in rig.outputs.endings
    assert not rig.unfinished
    assert (rig.partition.waiting, rig.partition.running) == (0, set())


@pytest.mark.parametrize("depth", [194, 195, 400])
def test_an_answer_that_is_nested_too_deep(depth):
    rig = Rig(tools={"refund": {}})
    rig.publish(message("m1"))
    answer = json.loads(rig.run_lap({"call": "refund"}))
    answer["steps"][0]["calls"][0]["echo"] = {"extra_content": json.loads("[" * (depth + 2) + "]" * (depth + 2))}
    rig.append(json.dumps(answer).encode(), KEY)

    assert reasons(rig) == ["RECORD_SET_ASIDE", "CONTACT_SET_ASIDE"]
    assert json.loads(base64.b64decode(rig.outputs["dead-letter"][0]["raw"])) == answer
    assert rig.set_aside == ["contact-log"]
    assert_only_others_are_served(rig)


@pytest.mark.parametrize("kind", ["agenda", "turn", "history", "seen", "contact"])
def test_a_stored_record_that_is_damaged(kind):
    rig = Rig()
    rig.publish(event("contact", timezone="UTC"), message("m1"))
    [key] = [key for key in rig.store.records if key.startswith(kind.encode())]
    rig.store.write({key: b'{"v":1,"cut off'})
    rig.restart()
    rig.publish(message("m2", "STOP"))
    rig.answer("Hello.")

    [letter] = [letter for letter in rig.outputs["dead-letter"] if letter["reason"] == "RECORD_SET_ASIDE"]
    assert (letter["source"]["key"], base64.b64decode(letter["raw"])) == (key.decode(), b'{"v":1,"cut off')
    assert b'"opted_out":true' in rig.store.get(b"contact/" + KEY)


def test_the_sweep_sets_a_damaged_record_aside():
    rig = Rig()
    rig.store.write({b"usage/" + KEY: b"[]"})
    rig.sweep()

    assert rig.set_aside == ["changelog"]
    assert_only_others_are_served(rig)


def test_a_step_that_fails_half_way_leaves_nothing_of_itself(monkeypatch):
    rig = Rig()
    with monkeypatch.context() as patch:
        patch.setattr(arrivals.updates, "on_words", lambda *_: 1 / 0)  # After the answer to HELP has been released.
        rig.publish(message("m1", "HELP"))

    assert (reasons(rig), rig.outputs["audit"]) == (["RECORD_SET_ASIDE"], [])
    assert_only_others_are_served(rig)


def test_a_turn_that_can_not_even_be_ended_is_taken_out_as_it_is(monkeypatch):
    rig = Rig()
    rig.publish(message("m1"))
    with monkeypatch.context() as patch:
        patch.setattr(finishing, "_input", lambda *_: 1 / 0)
        rig.answer("Hello.")

    assert rig.set_aside == ["changelog", "contact-log"]
    assert_only_others_are_served(rig)


@pytest.mark.parametrize(("was", "now"), [(b'"queued"', b'"sleeping"'), (b'"queued"', b'"queved"')])
def test_a_turn_with_a_damaged_phase(was, now):
    rig, key = Rig(), b"turn/" + KEY + b"/m2"
    rig.publish(message("m1"), message("m2"))
    rig.store.write({key: rig.store.get(key).replace(was, now)})
    rig.answer("Hello.")
    rig.outputs["outbound"].clear()

    assert_only_others_are_served(rig)


def test_an_operator_lets_the_contact_go_on_and_redrives_its_turn():
    rig = Rig()
    rig.publish(message("m1"))
    rig.laps.clear()
    rig.append(b"\xff", KEY)
    rig.publish(event("contact", set_aside=False), redrive(rig.outputs["dead-letter"][-1]))
    rig.answer("Hello.")

    assert rig.outputs.texts == ["Hello."]


@pytest.mark.parametrize("damaged", [{}, {b"seen/" + KEY: b"{"}])
def test_a_turn_whose_action_may_have_run_can_not_be_redriven(damaged):
    rig = Rig(tools={"book": {"risk": "green"}})
    rig.publish(message("m1"))
    rig.answer({"call": "book"})
    rig.store.write(damaged)
    rig.append(b"", KEY)
    rig.publish(event("contact", set_aside=False), redrive(rig.outputs["dead-letter"][-1]))

    assert reasons(rig) == [*["RECORD_SET_ASIDE"] * (1 + len(damaged)), "OUTCOME_UNKNOWN", "MALFORMED_EVENT"]
    assert (len(rig.orders), rig.laps) == (1, [])


def test_a_record_that_is_nobody_s_only_leaves_a_dead_letter():
    rig = Rig()
    rig.append(b"hello")

    assert (reasons(rig), rig.store.records) == (["RECORD_SET_ASIDE"], {})


@pytest.mark.parametrize(
    "entry",
    [
        {"v": 2, "kind": "tick", "at": "2026-03-03T15:00:00Z"},
        {"kind": "novel"},
        {"kind": "received", "event": event("novel")},
    ],
)
def test_an_entry_from_a_newer_release_is_never_skipped(entry):
    with pytest.raises(NewerRelease):
        Rig().append(json.dumps({"tenant": "default", "contact": PHONE, **entry}).encode(), KEY)
