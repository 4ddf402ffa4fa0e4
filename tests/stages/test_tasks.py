"""Intent gates, templates, bursts and the channel's window."""

import pytest

from tests.support.records import decide, event, message, task
from tests.support.world import DEFAULT_REPLY, Http

GREEN = {"risk": "green", "purpose": "transactional"}
TASKS = {"ping": GREEN, "remind": {**GREEN, "template": "See you {data.visit.day}.", "provider_template": "HX01"}}
VISIT = {"visit": {"day": "Friday {data.x}"}}


def at(day, time="12:00:00"):
    return f"2026-03-{day:02}T{time}Z"


def test_the_same_task_within_a_day_waits_for_a_reviewer(play):
    days = {"t1": at(3), "t2": at(4, "11:59:00"), "t4": at(5, "13:00:00")}
    t1, t2, t4 = (task(name, "ping", text="Say  hi.", data={"a": 1, "b": 2}, at=day) for name, day in days.items())

    outputs = play(t1, t2, task("t3", "ping", text="Other."), decide("t2/1"), t4, tasks=TASKS)

    assert {(r["review"], r["reason"]) for r in outputs["review"]} == {("t2/1", "DUPLICATE_TASK")}
    assert outputs.endings == ["t1 SENT", "t3 SENT", "t2 SENT", "t4 SENT"]


def test_a_task_under_review_is_in_progress_and_one_that_failed_is_not(play, world):
    world.model = {"t1": [Http(400)]}
    outputs = play(*(task(name, "news") for name in ("t1", "t2", "t3")), tasks={"news": {**GREEN, "risk": "yellow"}})

    assert outputs.reviews == ["t2/1 reply open", "t3/1 turn open"]


@pytest.mark.parametrize(("mode", "sent"), [("enforce", 2), ("shadow", 3)])
def test_one_of_a_persons_accounts_gets_a_task(play, mode, sent):
    people = {"ann-1": "ann", "ann-2": "ann", "bob-1": "bob"}
    events = [event("contact", contact=account, person=person) for account, person in people.items()]
    events += [task("t1", "ping", contact=account) for account in people]

    outputs = play(*events, tasks=TASKS, gates={"intent": {"mode": mode}})

    assert len(outputs.texts) == sent
    assert str(outputs["audit"] + [review["reason"] for review in outputs["review"]]).count("'SAME_PERSON'") == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ('{"pass": false, "reason": "A complaint is open."}', "INTENT_CONFLICT"),
        ('{"pass": "true"}', "JUDGE_UNAVAILABLE"),
        (Http(400), "JUDGE_UNAVAILABLE"),
    ],
)
def test_the_intent_judge_holds_a_task_and_is_not_asked_again_after_approval(play, world, answer, reason):
    world.model = {"intent t1": [answer]}
    events = message("m1", "I am furious."), task("t1", "ping"), decide("t1/1")

    outputs = play(*events, tasks=TASKS, gates={"intent": {"judge": True, "model": "large"}})

    [asked] = world.prompts["intent t1"]
    assert (asked.body["model"], "furious" in str(asked.body), "intent m1" in world.prompts) == ("large", True, False)
    assert (outputs["review"][0]["reason"], outputs.endings[-1]) == (reason, "t1 SENT")


def test_a_template_needs_no_model_and_no_open_window(play, world):
    outputs = play(
        task("t1", "remind", channel="whatsapp", data=VISIT), task("t2", "ping", channel="whatsapp"), tasks=TASKS
    )

    [sent] = outputs["outbound"]
    assert sent["text"] == "See you Friday {data.x}."
    assert sent["template"] == {"id": "HX01", "variables": {"visit.day": "Friday {data.x}"}}
    assert (outputs.endings[1], world.prompts) == ("t2 PRE_GATE_BLOCKED CHANNEL_WINDOW_CLOSED", {})


def test_an_edited_template_is_free_text(play):
    events = task("t1", "remind", channel="whatsapp", data=VISIT), decide("t1/1", "edit", text="Come soon!")
    outputs = play(*events, tasks={"remind": {**TASKS["remind"], "risk": "yellow"}})

    assert outputs.endings == ["t1 POST_GATE_BLOCKED CHANNEL_WINDOW_CLOSED"]


@pytest.mark.parametrize(
    ("day", "ending"),
    [(None, "t1 INVALID MALFORMED_EVENT"), ("4111 1111 1111 1111", "t1 POST_GATE_BLOCKED SENSITIVE_DATA")],
)
def test_a_template_with_a_gap_or_a_card_number_is_not_sent(play, day, ending):
    outputs = play(task("t1", "remind", data={"visit": {"day": day}}), tasks=TASKS)
    assert (outputs.endings, outputs.texts) == ([ending], [])


def test_a_draft_approved_after_whatsapps_window_has_closed_stays(play):
    events = message("m1", channel="whatsapp", at=at(3)), decide("m1/1", at=at(4))
    assert play(*events, replies={"risk": "yellow"}).endings == ["m1 POST_GATE_BLOCKED CHANNEL_WINDOW_CLOSED"]


def test_a_burst_is_answered_once_and_each_conversation_has_its_own(play, world):
    seconds = {"m1": "00", "m2": "04", "other": "05", "m3": "08", "m4": "20"}
    events = [
        message(name, f"<{name}>", at=at(3, f"12:00:{second}"), conversation="b" if name == "other" else "a")
        for name, second in seconds.items()
    ]

    outputs = play(*events, replies={"burst_seconds": 5})

    assert [(r["turn"], r["covers"]) for r in outputs["audit"]] == [("other", []), ("m3", ["m1", "m2"]), ("m4", [])]
    assert world.prompts["m3"][0].body["messages"][-1]["content"].split() == ["<m1>", "<m2>", "<m3>"]


def test_an_endless_burst_is_answered_as_it_goes(play):
    outputs = play(*(message(f"m{number}") for number in range(45)), replies={"burst_seconds": 5})
    assert [len(record["covers"]) + 1 for record in outputs["audit"]] == [20, 20, 5]
    assert outputs.texts == [DEFAULT_REPLY] * 3


def test_a_keyword_is_answered_in_its_language_where_the_policy_has_it(play):
    events = message("m1", "Aide"), message("m2", "Arrêt")
    templates = {"help": "Call 555-0100.", "fr": {"opt_out": "Au revoir."}}
    assert play(*events, templates=templates).texts == ["Call 555-0100.", "Au revoir."]
    assert play(events[0]).texts[0].startswith("Répondez")


def test_an_unlisted_tenant_is_refused(play):
    outputs = play(message("m1", tenant="acme"), message("m2", tenant="acmee"), tenants={"acme": None})
    assert sorted(outputs.endings) == ["m1 SENT", "m2 INVALID UNKNOWN_TENANT"]


@pytest.mark.parametrize(
    ("proves", "day", "ending"),
    [
        ([], "Friday", "t1 POST_GATE_BLOCKED UNVERIFIED_BOOKING_CLAIM"),
        (["booking"], "Friday", "t1 SENT"),
        (["booking"], "Monday", "t1 POST_GATE_BLOCKED EVIDENCE_MISMATCH"),
    ],
)
def test_a_tasks_data_backs_the_claims_that_the_policy_says_it_proves(play, world, proves, day, ending):
    world.model = {"t1": [f"You're booked for {day}."]}
    outputs = play(task("t1", "ping", data={"day": "Friday"}), tasks={"ping": {**GREEN, "proves": proves}})
    assert outputs.endings == [ending]
