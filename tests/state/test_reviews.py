from tests.support.records import TEMPLATES, decide, event, message, task
from tests.support.rig import Rig

REFUND = {"call": "refund", "with": {"amount": 20}}


def held_draft(**policy):
    rig = Rig(tasks={"news": {"risk": "yellow", "purpose": "transactional"}}, **policy)
    rig.publish(task("t1", "news"))
    rig.answer("We open on Sundays now.")
    return rig


def held_refund(**tool):
    rig = Rig(tools={"refund": {"proves": ["refund"], **tool}})
    rig.publish(event("contact", attributes={"crm": "c-1"}), message("m1", "Refund me"))
    rig.answer(REFUND)
    return rig


def test_waiting_never_approves_and_frees_the_contact():
    rig = held_refund()
    rig.wait(days=400)
    rig.publish(message("m2"))
    rig.answer("The team is still looking at it.")

    assert (rig.orders, rig.outputs.endings) == ([], ["m2 SENT"])
    assert rig.outputs["review"][0]["shown"]["history"] == [{"who": "customer", "text": "Refund me"}]


def test_the_first_decision_wins():
    rig = held_refund()
    rig.publish(decide("m1/1"), decide("m1/1", "reject"), decide("m9/1"))

    assert [order.arguments for order in rig.orders] == [{"amount": 20}]
    assert rig.outputs.reviews == ["m1/1 action open", "m1/1 action approved"]
    assert rig.ignored == [("m1/1", "not_open"), ("m9/1", "not_open")]


def test_an_edited_call_passes_the_same_refusals():
    schema = {"properties": {"amount": {"type": "number", "maximum": 100}}}
    rig = held_refund(parameters=schema, bind={"customer": "contact.attributes.crm"})
    for arguments in ({"amount": 900}, {"amount": 15, "customer": "c-2"}, {"amount": 15, "customer": "c-1"}):
        rig.publish(decide("m1/1", "edit", arguments=arguments))

    refusals = [review["refused"] and review["refused"].split()[-1] for review in rig.outputs["review"]]
    assert refusals == [None, "(INVALID_ARGUMENTS)", "(OUT_OF_SCOPE)", None]
    assert [order.arguments for order in rig.orders] == [{"amount": 15, "customer": "c-1"}]


def test_an_edited_draft_passes_the_post_gates():
    rig = held_draft()
    rig.publish(decide("t1/1", "edit", text="I've booked you in."), decide("t1/1", "edit", text="Open on Sundays!"))

    assert rig.outputs["review"][1]["refused"].endswith("(UNVERIFIED_BOOKING_CLAIM)")
    assert (rig.outputs.texts, rig.unfinished) == (["Open on Sundays!"], [])


def test_an_approved_draft_waits_for_the_morning_unchanged():
    rig = held_draft(gates={"hours": {"from": "08:00", "to": "21:00"}})
    rig.wait(hours=8)
    rig.publish(decide("t1/1"))
    assert rig.outputs.texts == []

    rig.wait(hours=9)
    assert rig.outputs.texts == ["We open on Sundays now."]


def test_stop_withdraws_a_draft():
    rig = held_draft()
    rig.publish(message("m1", "STOP"), decide("t1/1"))

    assert rig.outputs.reviews == ["t1/1 reply open", "t1/1 reply withdrawn"]
    assert (rig.outputs.texts, rig.unfinished) == ([TEMPLATES.opt_out], [])


def test_a_draft_goes_stale_when_the_customer_writes_and_goes_when_staff_do():
    rig = held_draft()
    rig.publish(message("m1"), message("m2"), event("sent", text="I will take it from here."))

    assert [(r["status"], r["stale"]) for r in rig.outputs["review"]] == [
        ("open", False),
        *[("open", True)] * 2,
        *[("withdrawn", True)] * 2,
    ]
    assert rig.outputs["review"][1]["shown"]["history"] == [{"who": "customer", "text": "Hi", "since": True}]
    assert rig.outputs.endings == ["t1 REJECTED"]


def test_held_counts_against_other_turns_and_not_its_own():
    rig = Rig(tools={"refund": {}}, gates={"caps": [{"max": 1, "per_hours": 1}]})
    rig.publish(message("m1"))
    rig.answer(REFUND)
    rig.publish(message("m2"))
    rig.answer()
    rig.publish(decide("m1/1"))
    rig.result()
    rig.answer("Anything else?")

    assert rig.outputs.endings == ["m2 PRE_GATE_BLOCKED CAP_REACHED", "m1 SENT"]


def test_an_older_refund_does_not_speak_for_one_that_was_rejected():
    rig = held_refund()
    rig.publish(decide("m1/1"))
    rig.result()
    rig.answer("Your refund has been issued.")
    rig.publish(message("m2", "The scarf too"))
    rig.answer({"call": "refund", "with": {"amount": 30}})
    rig.publish(decide("m2/1", "reject"))
    rig.answer("Sorry, I can't refund that.")
    rig.publish(message("m3", "Are you sure?"))
    rig.answer("I've refunded the scarf.")

    assert (rig.outputs.endings, rig.turns_in_the_ring) == (["m1 SENT", "m2 SENT"], ["m3"])
