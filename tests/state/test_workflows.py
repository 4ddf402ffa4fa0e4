import pytest

from tests.support.records import decide, event, message, task
from tests.support.rig import Rig

TOOLS = {"get_invoice": {"reads": True}, "pay": {"risk": "red", "proves": ["payment"], "scope": "args.amount <= 5000"}}
LOOK = {"tool": "get_invoice", "arguments": {"id": "$data.invoice"}, "as": "invoice"}
GATE = {"gate": "Pay it?", "show": {"amount": "$invoice.lines.0.amount", "currency": "USD"}}
PAY = {"tool": "pay", "arguments": {"amount": "$invoice.lines.0.amount", "memo": "$$ for $data.invoice"}}
REPLY = {"reply": "Say that it is paid."}


def policy(*steps, **more):
    return {
        "tools": TOOLS,
        "workflows": {"pay_invoice": {"owner": "finance", "max_revisions": 1, "steps": steps}},
        **more,
    }


def started(*steps, amount=900, **more):
    rig = Rig(**policy(*steps, **more))
    rig.publish(task("t1", "pay_invoice", data={"invoice": "$data.x"}))
    rig.answer()
    rig.result(result={"lines": [{"amount": amount}], "iban": "not-shown"})
    return rig


def owner(review, decision="approve", **fields):
    return decide(review, decision, "finance", **fields)


def revise(**values):
    return {"call": "revise", "with": {"values": values}}


def test_a_gate_shows_only_its_values_and_only_its_owners_approval_passes_it():
    rig = started(LOOK, GATE, PAY)
    rig.wait(days=1000)
    rig.publish(decide("t1/1"), owner("t1/1", "edit", arguments={"amount": 1}), event("sent", text="Hello"))

    review = rig.outputs.review("t1/1")
    assert review["stale"]
    assert review["shown"] == {"question": "Pay it?", "values": {"amount": 900, "currency": "USD"}}
    assert (review["owner"], len(rig.orders)) == ("finance", 1)
    assert rig.ignored == [("t1/1", "not_the_owner"), ("t1/1", "not_editable")]

    rig.publish(owner("t1/1"))
    rig.result()
    assert rig.orders[1].arguments == {"amount": 900, "memo": "$ for $data.x"}
    assert (rig.outputs.endings, rig.unfinished) == (["t1 HANDLED"], [])


def test_the_revised_values_are_shown_again_and_are_what_runs():
    rig = started(LOOK, GATE, PAY, REPLY)
    rig.publish(owner("t1/1", "reject"), owner("t1/1", "reject", reason="We agreed on 800."))
    rig.answer(revise(currency="EUR"), revise(iban="other"), revise(amount=800))
    rig.publish(owner("t1/2"))
    rig.result()
    rig.answer({"call": "get_invoice"}, "Your invoice has been paid.")

    assert "needs a reason" in rig.outputs["review"][1]["refused"]
    assert [order.arguments.get("amount") for order in rig.orders] == [None, 800]
    timeline = [
        (mark["what"], mark.get("reviewer"), mark.get("arguments", {}).get("amount"))
        for mark in rig.outputs["audit"][0]["trail"]
        if mark["what"] in ("shown", "rejected", "revised", "values approved", "refuse")
    ]
    assert timeline == [
        ("shown", None, 900),
        ("rejected", "finance", None),
        ("revised", None, 800),
        ("shown", None, 800),
        ("values approved", "finance", 800),
        ("refuse", None, None),
    ]


@pytest.mark.parametrize(
    ("reviser", "ending"),
    [
        ({"call": "stop", "with": {"reason": "Paid by cheque."}}, "t1 REJECTED"),
        ("I would rather chat.", "t1 FAILED STEP_BUDGET_SPENT"),
        (revise(amount=1), "t1 FAILED REVISION_BUDGET_SPENT"),
    ],
)
def test_a_rejected_run_stops_without_paying(reviser, ending):
    rig = started(LOOK, GATE, PAY)
    rig.publish(owner("t1/1", "reject", reason="No."))
    rig.answer(reviser)
    rig.publish(owner("t1/2", "reject", reason="Still no."))

    assert (rig.outputs.endings, len(rig.orders), rig.outputs.texts) == ([ending], 1, [])


def test_a_run_keeps_its_steps_when_the_policy_changes():
    rig = Rig(**policy(LOOK, GATE, PAY))
    rig.publish(task("t1", "pay_invoice", data={"invoice": "7"}))
    rig.restart(**policy(LOOK, PAY))
    rig.answer()
    rig.result(result={"lines": [{"amount": 5}]})

    assert rig.outputs.reviews == ["t1/1 workflow open"]


def test_an_approval_does_not_lift_a_refusal_or_an_opt_out():
    too_much, stopped = started(LOOK, GATE, PAY, amount=9000), started(LOOK, GATE, PAY)
    stopped.publish(message("m1", "STOP"))
    for rig in (too_much, stopped):
        rig.publish(owner("t1/1"))

    assert too_much.outputs.endings == ["t1 FAILED TOOL_FAILED"]
    assert stopped.outputs.endings[-1] == "t1 POST_GATE_BLOCKED CONTACT_OPTED_OUT"
    assert len(too_much.orders) == len(stopped.orders) == 1


def test_a_step_before_any_gate_is_classified_as_usual():
    rig = started(LOOK, PAY, GATE)
    rig.publish(decide("t1/1", "reject"))

    assert rig.outputs.reviews == ["t1/1 action open", "t1/1 action rejected"]
    assert rig.outputs.endings == ["t1 REJECTED"]


def test_a_run_goes_on_after_a_reply():
    rig = started(LOOK, {"reply": "Say that we have it."}, GATE, PAY, REPLY)
    rig.answer("We have your invoice.")
    rig.publish(owner("t1/1"))
    rig.result()
    rig.answer("Your invoice has been paid.")

    assert rig.outputs.texts == ["We have your invoice.", "Your invoice has been paid."]
    assert rig.outputs.endings == ["t1 SENT"]


def test_missing_data_is_found_before_any_step_runs():
    rig = Rig(**policy(LOOK, {"tool": "pay", "arguments": {"amount": "$data.amount"}}))
    rig.publish(task("t1", "pay_invoice", data={"invoice": "7"}))
    rig.answer()

    assert (rig.outputs.endings, rig.orders) == (["t1 INVALID MALFORMED_EVENT"], [])
    assert rig.outputs["dead-letter"][0]["detail"].startswith("data.amount")
