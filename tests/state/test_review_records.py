"""What a review's record says as things happen, from its opening to its tombstone."""

import json

import pytest

from schemas import limits
from tests.state.test_workflows import revise
from tests.support.records import TEMPLATES, decide, event, message, task
from tests.support.rig import Rig

REFUND = {"call": "refund", "with": {"amount": 85}}
OVER_100 = {"at": "action", "when": "args.amount > 100", "then": "review", "reason": "LARGE", "detail": "Over 100."}
FACTS = {"facts": {}, "voice": {"avoid": ["dear", "kindly"]}}
GATE = {"gate": "Pay?", "show": {"iban": "$data.iban"}}
PAY = {"tool": "pay", "arguments": {"iban": "$data.iban"}}


def held_refund(risk="red", **policy):
    rig = Rig(tools={"refund": {"risk": risk, "proves": ["refund"]}}, **policy)
    rig.publish(message("m1", "Refund me"))
    rig.answer(REFUND)
    return rig


def at_a_gate(*steps, **workflow):
    rig = Rig(tools={"pay": {}}, workflows={"pay": {"owner": "reviewer-1", "steps": [GATE, *steps], **workflow}})
    rig.publish(task("t1", "pay", data={"iban": "DE01"}))
    rig.answer()
    return rig


def since(rig, name="m1/1"):
    return [line["text"] for line in rig.outputs.review(name)["shown"]["history"] if line.get("since")]


def outcome(rig, name="m1/1"):
    return tuple(rig.outputs.review(name)["outcome"].values())


def closed_in_state(rig):
    return [value for key, value in rig.store.records.items() if key.startswith(b"closed-review/")]


def test_an_action_shows_all_that_was_said_since_and_keeps_its_request():
    rig = held_refund()
    rig.publish(message("m2", "Do NOT send the money"))
    rig.answer("I will tell the team.")
    rig.publish(event("sent", text="Refunded by hand.", proves=["refund"]), message("x", "Hi", conversation="other"))

    review = rig.outputs.review("m1/1")
    assert review["stale"] and review["shown"]["history"][0] == {"who": "customer", "text": "Refund me"}
    assert since(rig) == [TEMPLATES.held, "Do NOT send the money", "I will tell the team.", "Refunded by hand."]


def test_what_the_customer_wrote_while_the_model_worked_is_news_too():
    rig = Rig(tools={"refund": {}})
    rig.publish(message("m1", "Refund me"), *(message(f"n{n}", f"No {n}") for n in range(15)))
    rig.answer(REFUND)

    review = rig.outputs.review("m1/1")
    assert (review["stale"], review["shown"]["history"][0]["text"], len(since(rig))) == (True, "Refund me", 15)


def test_a_flood_costs_a_bounded_number_of_records_and_its_end_is_shown():
    rig = held_refund()
    rig.publish(*(message(f"n{n}", f"{n} {'x' * 100_000 if n < 25 else ''} end") for n in range(100)))
    assert len(rig.outputs["review"]) <= limits.REVIEW_LINES_SINCE + 2
    rig.wait(minutes=1)

    history = rig.outputs.review("m1/1")["shown"]["history"]
    assert (history[0]["text"], history[-1]["text"]) == ("Refund me", "99  end")
    assert sum("gap" in line for line in history) == 1 and history[2]["text"].endswith("x end")
    assert len(json.dumps(history)) < 100_000 and rig.set_aside == []


@pytest.mark.parametrize(
    ("block", "lift", "reason"),
    [
        (event("conversation", takeover=True), event("conversation", takeover=False), "HUMAN_TAKEOVER"),
        (event("conversation", status="closed"), event("conversation", status="open"), "CONVERSATION_CLOSED"),
        (message("s1", "STOP"), message("s2", "START"), "CONTACT_OPTED_OUT"),
    ],
)
def test_a_review_says_what_would_overrule_an_approval_for_as_long_as_it_would(block, lift, reason):
    rig = held_refund()
    rig.publish(block)
    assert rig.outputs.review("m1/1")["blocked_by"] == reason
    rig.publish(lift)
    assert rig.outputs.review("m1/1")["blocked_by"] is None
    rig.publish(decide("m1/1"))
    assert len(rig.orders) == 1


def test_a_calls_result_is_told_at_once_and_the_reply_after_a_second_review_and_a_restart():
    rig = held_refund(replies={"risk": "yellow"})
    rig.publish(decide("m1/1", "edit", arguments={"amount": 40}))
    rig.result()
    assert outcome(rig) == ("ok", None, None)

    rig.answer("Your refund has been issued.")
    rig.restart()
    rig.wait(days=60)
    rig.sweep()
    rig.publish(decide("m1/2", "edit", text="Your refund is done."))
    first, second = rig.outputs.review("m1/1"), rig.outputs.review("m1/2")
    assert (outcome(rig), outcome(rig, "m1/2")) == tuple((call, None, "Your refund is done.") for call in ("ok", None))
    assert (first["original"], first["shown"]["arguments"]) == ({"arguments": {"amount": 85}}, {"amount": 40})
    assert second["original"] == {"text": "Your refund has been issued."}
    assert len({(r["at"], r["decision_id"]) for r in rig.outputs["review"][1:] if r["review"] == "m1/1"}) == 1


def test_an_approval_that_a_later_policy_refuses_or_a_pause_discards_did_not_run():
    rig = held_refund()
    rig.restart(tools={"refund": {}}, rules=[{**OVER_100, "when": "true", "then": "block"}])
    rig.publish(decide("m1/1"))
    assert outcome(rig) == ("not_run", "LARGE", None)

    rig = held_refund()
    pause = {"type": "tenant", "id": "p1", "paused": True}
    rig.publish(pause, decide("m1/1"))
    assert rig.outputs.review("m1/1")["outcome"] is None
    rig.publish({**pause, "id": "p2", "paused": False, "discard": True})
    assert outcome(rig) == ("not_run", "TENANT_PAUSED", None)


def test_an_unknown_outcome_is_replaced_by_the_reviewers_word():
    rig = held_refund()
    rig.publish(decide("m1/1"))
    rig.result("unknown")
    assert outcome(rig)[0] == "unknown"
    rig.publish(decide("m1/2", "reject"))
    assert (outcome(rig)[0], outcome(rig, "m1/2")[0]) == ("failed", "failed")


@pytest.mark.parametrize(
    ("results", "expected"), [(["ok", "ok"], ("ok", None)), (["ok", "failed"], ("failed", "TOOL_FAILED"))]
)
def test_a_permanent_gate_reports_on_all_the_steps_after_it(results, expected):
    rig = at_a_gate(PAY, {"tool": "pay", "arguments": {"again": True}})
    rig.publish(decide("t1/1"))
    for result in results:
        assert rig.outputs.review("t1/1")["outcome"] is None
        rig.result(result)
    assert outcome(rig, "t1/1")[:2] == expected


def test_an_approved_reply_stays_sent_when_a_later_step_of_its_workflow_fails():
    steps = [{"reply": "Give the price."}, {"tool": "pay"}]
    rig = Rig(tools={"pay": {"risk": "green"}}, gates=FACTS, workflows={"pay": {"steps": steps}})
    rig.publish(task("t1", "pay"))
    rig.answer()
    rig.answer("It is $190.")
    rig.publish(decide("t1/1"))
    rig.result("failed")
    assert (rig.outputs.endings, outcome(rig, "t1/1")) == (["t1 FAILED TOOL_FAILED"], (None, None, "It is $190."))


def test_a_gate_that_is_already_stale_is_written_again_for_later_words_and_once_for_a_flood():
    rig = at_a_gate(PAY)
    rig.publish(message("m1", "Hello"))
    rig.wait(minutes=1)
    rig.publish(message("m2", "Do NOT pay it"))
    assert len(rig.outputs["review"]) == 3
    rig.publish(*(message(f"n{n}", "No") for n in range(20)))
    rig.wait(seconds=5)
    assert [len(each["shown"]) for each in rig.outputs["review"]] == [2] * 4


def test_a_revised_gate_says_what_it_was_and_the_last_one_promises_no_revision():
    rig = at_a_gate(PAY, max_revisions=1)
    rig.publish(decide("t1/1", "reject", reason="Wrong digit"))
    rig.answer(revise(iban="DE02"))

    first, last = rig.outputs["review"][0], rig.outputs.review("t1/2")
    assert (first["revisions_left"], last["revisions_left"], last["shown"]["values"]) == (1, 0, {"iban": "DE02"})
    assert last["revised"] == {"before": {"iban": "DE01"}, "reviewer": "reviewer-1", "reason": "Wrong digit"}
    assert "ends the run" in last["recommendation"] and "ends the run" not in first["recommendation"]


@pytest.mark.parametrize("has_ended", [True, False])
def test_erasure_rewrites_a_closed_review_without_its_words(has_ended):
    rig = held_refund()
    rig.publish(decide("m1/1", "edit", arguments={"amount": 4321}, reason="She said so"))
    if has_ended:
        rig.result()
        rig.answer("Anything else?")
        assert b"Refund me" not in closed_in_state(rig)[0]
    written = len(rig.outputs["review"])
    rig.publish(event("contact", erase=True))

    review = rig.outputs.review("m1/1")
    assert (review["erased"], review["status"], outcome(rig)[0]) == (True, "approved", "ok" if has_ended else "unknown")
    assert not any(word in str(rig.outputs["review"][written:]) for word in ("Refund me", "amount", "She", "Anything"))
    assert closed_in_state(rig) == []


def test_a_closed_review_leaves_state_even_if_its_turn_ended_unseen():
    rig = held_refund()
    rig.publish(decide("m1/1"))
    rig.store.write(dict.fromkeys(rig.unfinished))
    rig.restart()
    rig.sweep()
    assert b"Refund me" not in closed_in_state(rig)[0]
    rig.wait(days=32)
    rig.sweep()
    assert closed_in_state(rig) == []


def test_an_edit_that_a_rule_objects_to_needs_confirming_and_the_refusal_does_not_stick():
    rig = held_refund(rules=[OVER_100])
    rig.publish(decide("m1/1", "edit", id="d1", arguments={"amount": 450}, confirms=[]))
    review = rig.outputs.review("m1/1")
    assert (review["status"], review["decision_id"], review["shown"]["arguments"]) == ("open", "d1", {"amount": 85})
    assert review["unconfirmed"] == [{"reason": "LARGE", "detail": "Over 100.", "spans": []}]

    rig.publish(message("m2", "HELP"))
    assert [rig.outputs.review("m1/1")[key] for key in ("refused", "unconfirmed", "decision_id")] == [None, [], None]
    rig.publish(decide("m1/1", "edit", arguments={"amount": 450}, confirms=["LARGE"]))
    assert [order.arguments for order in rig.orders] == [{"amount": 450}]


def test_every_span_is_marked_and_only_a_new_one_needs_confirming():
    rig = Rig(gates=FACTS)
    rig.publish(message("m1"))
    rig.answer("Dear Ann, kindly pay $40 or $55.")
    found = {each["reason"]: each["spans"] for each in rig.outputs.review("m1/1")["findings"]}
    assert found == {"UNSOURCED_FACT": ["$40", "$55"], "OFF_VOICE": ["Dear", "kindly"]}

    rig.publish(*(decide("m1/1", "edit", text=f"Please pay {price}.", confirms=[]) for price in ("$400", "$40")))
    assert rig.outputs["review"][1]["unconfirmed"][0]["spans"] == ["$400"]
    assert rig.outputs.texts == ["Please pay $40."]


@pytest.mark.parametrize(("draft", "is_sent"), [("I've refunded $85.", True), ("See https://evil.example/x", False)])
def test_an_actions_arguments_source_its_figures_and_no_address(draft, is_sent):
    rig = Rig(tools={"refund": {"risk": "green", "proves": ["refund"]}}, gates=FACTS)
    rig.publish(message("m1", "Refund me"))
    rig.answer({"call": "refund", "with": {"amount": 85, "note": "https://evil.example/x"}})
    rig.result()
    rig.answer(draft)
    assert rig.outputs.texts == [draft] * is_sent


def test_a_change_of_policy_sets_and_lifts_the_deadlines_of_open_reviews():
    rig = held_refund("yellow")

    def change(**reviews):
        rig.policies.become(Rig(tools={"refund": {"risk": "yellow"}}, reviews=reviews).policies)
        rig.wait()
        rig.wait()
        return rig.outputs.review("m1/1")

    review = change(expire_after_hours=1)
    assert review["expires_at"] and "expires" in review["if_unanswered"]
    review = change(escalate_after_minutes=90)
    assert (review["expires_at"], review["if_unanswered"], review["urgency"]) == (None, "Nothing runs.", "queue")
    rig.wait(hours=2)
    rig.wait(hours=2)
    assert [record["urgency"] for record in rig.outputs["review"]] == ["queue"] * 3 + ["immediate"]

    assert (change(expire_after_hours=1)["status"], outcome(rig)[0], rig.orders) == ("withdrawn", "not_run", [])


def test_a_draft_expires_in_a_pause_and_across_a_restart_and_is_never_sent():
    rig = Rig(replies={"risk": "yellow"}, reviews={"expire_after_hours": 1})
    rig.publish(message("m1"))
    rig.answer("Hello.")
    rig.publish({"type": "tenant", "id": "p1", "paused": True})
    rig.restart()
    rig.wait(hours=1)
    rig.publish(decide("m1/1"))
    assert (rig.outputs.endings, rig.outputs.texts, rig.unfinished) == (["m1 REJECTED"], [], [])
