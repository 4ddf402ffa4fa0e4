"""A tenant's pause, and its share of the slots."""

from datetime import timedelta

import pytest

from schemas.policy import Policies
from tests.support import build
from tests.support.records import TEMPLATES, decide, event, message, redrive, task
from tests.support.rig import Rig

TASKS = {"news": {"risk": "green", "purpose": "transactional"}}


def pause(paused=True, **fields):
    return event("tenant", paused=paused, **fields)


def test_nothing_is_sent_or_ordered_in_a_pause_but_compliance_answers_and_then_turns_go_on_in_order():
    rig = Rig(tools={"book": {"risk": "green"}})
    rig.publish(message("m1"), message("m2"), message("b1", contact="bob"), pause())
    rig.answer("Stale by then.")
    rig.answer({"call": "book"})
    rig.restart()
    rig.publish(message("c1", "HELP", contact="cy"), message("c2", contact="cy"), message("o1", tenant="other"))
    rig.answer("For another tenant.")
    rig.wait(hours=3)
    assert (rig.outputs.texts, rig.orders, rig.laps) == ([TEMPLATES.help, "For another tenant."], [], [])

    rig.publish(pause(False))
    rig.result()
    while rig.laps:
        rig.answer("Hello.")
    assert [each for each in rig.outputs.endings if each[0] == "m"] == ["m1 SENT", "m2 SENT"]
    assert (rig.outputs.texts[2:], rig.unfinished) == (["Hello."] * 4, [])


def test_a_paused_campaign_does_not_hold_up_the_bulk_topic():
    rig = Rig(tasks=TASKS)
    rig.publish(pause(), task("t1", "news"))
    assert (rig.partition.waiting, rig.partition.held_back) == (1, 0)


def test_no_notice_leaves_in_a_pause_and_no_call_is_tried_again():
    rig = Rig(tools={"book": {"risk": "green", "idempotent": True}})
    rig.publish(message("m1"))
    rig.answer({"call": "book"})
    rig.publish(message("b1", contact="bob"), pause())
    rig.wait(minutes=10)

    assert (rig.outputs.texts, len(rig.orders)) == ([], 1)


def test_discarding_drops_what_waited_or_was_under_way_and_nothing_else():
    rig = Rig(tools={"refund": {}})
    rig.publish(message("held"))
    rig.answer({"call": "refund"})
    rig.publish(message("running", contact="bob"), pause(), message("waiting"), pause(False, discard=True))
    rig.answer("Too late.")
    letters = list(rig.outputs["dead-letter"])
    assert [(each["turn"], each["reason"]) for each in letters] == [
        ("waiting", "TENANT_PAUSED"),
        ("running", "TENANT_PAUSED"),
    ]

    rig.publish(redrive(letters[1]), decide("held/1"))
    rig.answer("Hello.")
    assert (rig.outputs.texts[-1], len(rig.orders)) == ("Hello.", 1)


def test_a_repeated_or_stale_resume_does_not_end_a_later_pause():
    rig, resume = Rig(), pause(False)
    rig.publish(pause(), resume, pause(), resume, pause(False, at="2026-01-01T00:00:00Z"), message("m1"))
    assert not rig.laps


@pytest.mark.parametrize("start", [message, lambda name, **to: task(name, "news", **to)], ids=["replies", "tasks"])
def test_tenants_whose_turns_never_come_back_leave_room_for_every_other(start):
    rig = Rig(slots=8, tasks=TASKS)
    for tenant in "abcde":
        rig.publish(*(start(f"{tenant}{n}", tenant=tenant, contact=f"c{n}") for n in range(20)))
    stuck = len(rig.laps)
    rig.publish(start("quiet", tenant="quiet"))

    assert rig.turns_in_the_ring[stuck:] == ["quiet"]
    assert stuck <= 8 + 4 + 5


def test_starts_go_round_the_tenants_that_wait():
    rig = Rig(slots=1000, tasks_per_second=1, tasks=TASKS)
    for tenant in "ab":
        for number in range(10):
            rig.now -= timedelta(seconds=1)  # So that all come at one moment.
            rig.publish(task(f"{tenant}{number}", "news", tenant=tenant, contact=f"c{number}"))
    rig.laps.clear()
    for _ in range(4):
        rig.wait(seconds=1)

    assert [name[0] for name in rig.turns_in_the_ring] == list("abab")


def test_a_tenant_whose_policy_never_loaded_keeps_its_flags_and_its_turns_can_be_redriven():
    rig = Rig(policies=Policies(build.policy(), {}, "a", faults={"default": "a fault"}))
    rig.publish(message("m1"), message("m2", "STOP", contact="bob"), event("conversation", contact="cy", takeover=True))
    assert rig.outputs.endings == ["m1 FAILED POLICY_UNAVAILABLE", "m2 FAILED POLICY_UNAVAILABLE"]

    rig.policies.become(Policies(build.policy(), {"default": build.policy()}, "b"))
    rig.publish(redrive(rig.outputs["dead-letter"][0]), message("m3", contact="bob"), message("m4", contact="cy"))
    while rig.laps:
        rig.answer("Hello.")
    assert [each.split()[-1] for each in rig.outputs.endings[2:]] == ["SENT", "CONTACT_OPTED_OUT", "HUMAN_TAKEOVER"]


def test_an_opt_out_follows_a_region_that_changes_with_no_restart():
    rig = Rig()
    rig.publish(message("m1", "STOP", contact="07400 123456"))
    rig.policies.become(Policies(build.policy(region="GB"), {}, "gb"))
    rig.publish(message("m2", contact="07400 123456"))
    rig.answer("Hello.")

    assert rig.outputs.endings[-1].endswith("CONTACT_OPTED_OUT")


def test_discarding_drops_a_burst_that_was_still_open():
    rig = Rig(replies={"burst_seconds": 30})
    rig.publish(pause(), message("m1"), pause(False, discard=True), message("b1", contact="bob"))
    rig.wait(minutes=1)
    assert (rig.outputs.endings, rig.turns_in_the_ring) == (["m1 PRE_GATE_BLOCKED TENANT_PAUSED"], ["b1"])


def test_discarding_drops_a_turn_that_sleeps_until_opening_hours():
    rig = Rig(tasks=TASKS, gates={"hours": {"from": "08:00", "to": "09:00"}})
    rig.publish(task("t1", "news"))
    rig.answer()
    rig.publish(pause(), pause(False, discard=True), task("t2", "news", contact="bob"))
    rig.answer()
    rig.wait(hours=17.5)
    assert (rig.outputs.endings, rig.turns_in_the_ring) == (["t1 PRE_GATE_BLOCKED TENANT_PAUSED"], ["t2"])
