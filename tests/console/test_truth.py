"""What a reviewer is told about money, in a browser, on the real stages."""

import pytest
from playwright.sync_api import expect

from tests.console.browsing import NO_SCRIPT, PHONE_SIZE, press, shows, unfold
from tests.console.pipeline import pipeline_of
from tests.support.records import PHONE, event, message, task
from tests.support.world import Http, calls
from turngate.reviews import queue
from turngate.reviews.console import bulk

PARAMETERS = {
    "properties": {
        "amount": {"type": "number", "maximum": 5000, "description": "In dollars."},
        "method": {"enum": ["card", "credit"]},
        "account": {"type": "string"},
    },
    "required": ["amount"],
}
REFUND = {"risk": "red", "proves": ["refund"], "parameters": PARAMETERS, "scope": "args.amount <= 500"}
GATE = {"gate": "Pay it?", "show": {"iban": "$data.iban", "amount": "$data.amount"}}
POLICY = {
    "tools": {"refund": {**REFUND, "bind": {"account": "contact.id"}}},
    "rules": [{"at": "action", "when": "args.amount > 100", "then": "review", "reason": "OVER_100"}],
    "workflows": {"pay": {"owner": "front-desk", "max_revisions": 1, "steps": [GATE]}},
    "gates": {"facts": {"source_of_truth": "facts.md"}},
}
ASKED, ANSWER = "Please refund my $85.", "Thanks for waiting."


@pytest.fixture
def live(world, tmp_path):
    (tmp_path / "facts.md").write_text("A check-up costs $60.")
    world.model = {turn: [calls("refund", amount=85), ANSWER] for turn in ("m1", "b1", "b2")}
    with pipeline_of(world, tmp_path / "policy.yaml", **POLICY) as pipeline:
        yield pipeline


@pytest.fixture
def page(live, visit):
    """On the review of a refund of 85."""
    live.publish(message("m1", ASKED))
    return visit(live.link("m1/1"), **NO_SCRIPT)


def paid(world):
    return [request.body["amount"] for request in world.called("refund")]


def edit(page, amount):
    page.get_by_label("Amount").fill(amount)
    press(page, "Approve the edit")


def test_each_later_message_is_shown_and_holds_back_an_approval_until_it_has_been_seen(page, live, world):
    for said in (message("m2", "Do NOT send the money"), event("sent", text="I refunded it by hand.")):
        live.publish(said)
        press(page, "Approve")
        shows(page, "nothing was decided", "This review is stale")
        expect(page.locator("#since")).to_contain_text(said["text"])
    expect(page.locator("#since")).to_contain_text("Customer: Do NOT send the money")
    assert paid(world) == []


@pytest.mark.parametrize(
    ("hindrance", "words"),
    [
        (message("m2", "STOP"), "The customer has opted out"),
        (event("conversation", takeover=True), "A person has taken over"),
    ],
)
def test_an_approval_that_cannot_run_is_warned_of_and_is_never_green(page, live, world, hindrance, words):
    live.publish(hindrance)
    press(page, "Approve")
    shows(page, "nothing was decided", words, "the call will not run")
    press(page, "Approve")
    live.publish()
    page.reload()
    expect(page.locator("#receipt.bad")).to_contain_text(f"The call did not run. {words}")
    page.get_by_role("link", name="History").click()
    unfold(page, "Filters")
    page.get_by_label("Call").select_option(label="did not run (1)")
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()
    expect(page.locator(".rows .badge")).to_have_text(["approved by front-desk", "did not run"])
    assert (page.locator(".good").count(), paid(world)) == (0, [])


@pytest.mark.parametrize(
    ("answer", "tone", "words"),
    [
        (Http(402, {"error": "declined"}), "bad", "The call failed"),
        (Http(202, {"status": "pending"}), "warning", "The call is pending"),
        (Http(504), "warning", "It is unknown whether"),
        ({"ok": True}, "good", "The call succeeded"),
    ],
)
def test_what_came_of_an_approval_is_shown_with_what_the_customer_was_told(page, live, world, answer, tone, words):
    world.tools = {"refund": [answer]}
    press(page, "Approve")
    live.publish()
    page.goto(live.link("m1/1"))
    ending = page.locator(f"#ending.{tone}")
    expect(ending).to_contain_text(words)
    told = live.outputs.texts[1:]  # After the notice that it was held.
    expect(ending).to_contain_text(f"The customer was then told: {told[-1]}" if told else "No message about it")
    assert bool(told) == ("unknown" not in words)


def test_a_stored_decision_is_shown_and_later_ones_are_told_that_it_will_win(page, live, world, visit, monkeypatch):
    monkeypatch.setattr(queue, "ANSWER_SECONDS", 0.01)
    monkeypatch.setattr(bulk, "SETTLE_SECONDS", 0)
    live.publish(message("b1", contact="one"), message("b2", contact="two"))
    colleague = visit(page.url, "finance", **NO_SCRIPT)
    live.stop_the_worker()
    unfold(page, "Edit")
    edit(page, "90")
    shows(page, "front-desk's edit is stored", "will win unless the gates refuse it", "was 85")
    assert (page.locator(".decide").count(), "Nothing runs" in page.content()) == (0, False)

    unfold(colleague, "Reject")
    press(colleague, "Confirm the rejection")
    shows(colleague, "yours was not stored", "front-desk's edit is stored")
    colleague.get_by_role("link", name="Store another").click()
    press(colleague, "Approve")
    shows(colleague, "finance's approval is stored behind it")
    colleague.get_by_role("link", name="← Queue").click()
    shows(colleague, "front-desk's edit is waiting")
    colleague.get_by_role("link", name="Reject in bulk").click()
    shows(colleague, "1 of them already had a decision stored")
    colleague.get_by_label("Reason").fill("Wrong list.")
    colleague.get_by_role("button", name="Reject 3 reviews").click()
    shows(colleague, "Rejected 0 of 3", "1 had another decision waiting", "2 stored, and not yet applied")

    live.publish()
    colleague.get_by_role("link", name="Check again").click()
    shows(colleague, "Rejected 2 of 3", "1 had been closed first", "edited by front-desk", "succeeded")
    assert paid(world) == [90]


def test_a_stored_edit_that_is_refused_later_comes_back_to_its_author_alone(page, live, monkeypatch):
    monkeypatch.setattr(queue, "ANSWER_SECONDS", 0.01)
    live.stop_the_worker()
    unfold(page, "Edit")
    edit(page, "900")
    live.publish()
    page.get_by_role("link", name="Check again").click()
    shows(page, "Your edit was refused. Your policy doesn't allow these values")
    expect(page.get_by_label("Amount")).to_have_value("900")

    page.goto(live.link("m1/1"))
    expect(page.get_by_text("doesn't allow these values")).to_be_hidden()
    expect(page.locator("#waiting, .notice.bad")).to_have_count(0)


def test_the_form_puts_each_error_in_view_and_an_edit_is_confirmed_for_its_very_values(live, world, visit):
    live.publish(message("m1", ASKED))
    page = visit(live.link("m1/1"), **NO_SCRIPT, **PHONE_SIZE)
    amount, box = page.get_by_label("Amount"), page.get_by_role("checkbox", name="Your rule “over 100” applies")
    assert not [word for word in ("APPROVAL_REQUIRED", "is red") if word in page.inner_text("body")]
    unfold(page, "Edit")
    expect(page.get_by_role("button", name="Approve")).to_have_text("Approve the edit", use_inner_text=True)
    expect(page.get_by_label("Account")).to_be_disabled()
    page.get_by_label("Method").select_option(label="credit")
    for typed, words in (("9000", "maximum of 5000"), ("900", "doesn't allow these"), ("$450", "is now 450")):
        edit(page, typed)
        expect(page.locator("#edit").get_by_text(words)).to_be_in_viewport()
        expect(amount).to_be_in_viewport()

    press(page, "Approve the edit")
    box.check()
    edit(page, "499")
    expect(box).not_to_be_checked()
    assert paid(world) == []
    box.check()
    press(page, "Approve the edit")
    live.publish()

    assert [request.body for request in world.called("refund")] == [
        {"amount": 499, "method": "credit", "account": PHONE}
    ]
    page.goto(live.link("m1/1"))
    shows(page, "edited by front-desk", "was 85")


@pytest.mark.parametrize(
    ("query", "label", "typing"), [("", "Amount", "{}"), ("?json=yes", "Arguments, as JSON", '{{"amount": {}}}')]
)
def test_what_was_typed_after_a_refusal_survives_the_stale_banner(live, visit, query, label, typing):
    live.publish(message("m1", ASKED))
    page = visit(live.link("m1/1") + query)
    if not query:
        unfold(page, "Edit")
    page.get_by_label(label).fill(typing.format(900))
    press(page, "Approve the edit")
    shows(page, "Your edit was refused")
    page.get_by_label(label).fill(typing.format(90))
    live.publish(message("m2", "Hurry up"))
    with page.expect_navigation():
        page.get_by_role("link", name="Someone has written since").click()
    shows(page, "This review is stale")
    expect(page.get_by_label(label)).to_have_value(typing.format(90))


def test_every_figure_is_marked_and_history_keeps_an_edit_apart_until_it_is_erased(live, world, visit):
    world.model = {"m1": ["It is $190, or $240 with a $60 check-up."]}
    live.publish(message("m1", "My tooth hurts. How much?"))
    page = visit(live.link("m1/1"), **NO_SCRIPT)
    expect(page.locator(".draft mark")).to_have_text(["$190", "$240"])
    unfold(page, "Edit")
    page.get_by_label("Text to send").fill("It is $75.")
    press(page, "Approve the edit")
    page.get_by_role("checkbox", name="$75").check()
    press(page, "Approve the edit")
    live.publish()

    page.goto(f"{live.url}/history?q=tooth&decision=edited")
    page.locator(".rows a", has_text="edited by front-desk").click()
    shows(page, "As front-desk edited it It is $75.", "The agent's draft It is $190")
    live.publish(event("contact", erase=True))
    page.reload()
    shows(page, "The customer's words were erased")
    assert not [words for words in ("tooth hurts", "$75", "$190") if words in page.content()]
    page.get_by_role("link", name="← History").click()
    shows(page, "No closed review fits")


def test_a_revised_gate_marks_what_changed_and_its_last_rejection_promises_no_revision(live, world, visit):
    world.model = {"reviser w1": [calls("revise", values={"iban": "DE89370400440532013001"})]}
    live.publish(task("w1", "pay", data={"iban": "DE89370400440532013000", "amount": 1510}))
    page = visit(live.link("w1/1"), **NO_SCRIPT)
    unfold(page, "Reject")
    page.get_by_label("The agent revises the values").fill("Check the account.")
    press(page, "Confirm the rejection")
    live.publish()

    page.goto(live.link("w1/2"))
    expect(page.locator(".values mark")).to_have_text(["1", "0"])
    unfold(page, "Reject")
    shows(page, "Why front-desk rejected the last ones Check the account.", "Reject, and end the run")
    assert "revises" not in page.inner_text("body")
