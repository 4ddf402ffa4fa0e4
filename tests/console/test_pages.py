import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from streams.hosts.kafka.connect import ProducerBroken
from tests.console.support import HOSTILE, Visitor
from tests.support.records import PHONE, as_bytes, decide
from turngate.reviews import decisions, queue
from turngate.reviews.console import lists

ACTION = {"kind": "action", "shown": {"tool": "refund", "arguments": {"amount": 40}}}
GATE = {"kind": "workflow", "owner": "finance", "shown": {"question": "Pay it?", "values": {"amount": 1510}}}


def test_the_queue_is_urgent_first_then_oldest_and_can_be_filtered_and_paged(console, desk, monkeypatch):
    new = console.add(1, tenant="acme")
    old = console.add(9, reason="OFF_VOICE")
    urgent = console.add(0, urgency="immediate", **ACTION)
    middle = console.add(5)
    console.change(middle, stale=True)

    queue = desk.open()
    assert (queue.rows, queue.text.count("Stale")) == ([urgent, old, middle, new], 1)
    filters = ["tenant=acme", "kind=action", "reason=OFF_VOICE", "kind=action&tenant=acme"]
    assert [desk.open(f"/?{query}").rows for query in filters] == [[new], [urgent], [old], []]
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    assert desk.open(desk.open("/?kind=reply").link("/?page=2")).rows == [new]
    assert [desk.open(f"/?page={page}").rows for page in ("99", "-1", "x")] == [[middle, new], *[[urgent, old]] * 2]


def test_an_escalated_review_moves_up_and_the_queue_says_when_it_expires(console, desk):
    older, handle = console.add(9), console.add(5)
    deadline = datetime(2030, 3, 2, 10, tzinfo=UTC)
    console.change(handle, urgency="immediate", escalated_at=datetime.now(UTC), expires_at=deadline)
    queue = desk.open()
    assert queue.rows == [handle, older]
    assert "Overdue" in queue.text and "The deadline is 2 Mar 2030, 10:00:00 UTC." in queue.text


def test_a_decided_review_moves_to_the_history(console, desk):
    first, second = console.add(), console.add()
    queue = desk.decide(first, "reject", reason="Too pushy.")
    history = desk.open("/history")
    assert (queue.rows, history.rows) == ([second], [first])
    assert "rejected by front-desk" in queue.text and "Too pushy." in history.text


def test_history_keeps_the_latest_in_whatever_order_it_reads_them_and_shares_its_room(console, desk):
    console.queue.closed.most = 3
    lone = console.add(60, status="withdrawn", tenant="acme")
    handles = [console.add(minutes, status="withdrawn") for minutes in (2, 1, 9, 5)]
    console.change(handles[0], at=datetime.now(UTC), erased=True)
    assert desk.open("/history").rows == [handles[1], handles[0], lone]


def test_history_forgets_what_can_no_longer_be_erased(console, desk):
    kept, _ = (console.add(days * 24 * 60, status="rejected") for days in (30, 32))
    console.queue.forget_the_old()
    assert desk.open("/history").rows == [kept]


def test_history_is_filtered_by_reviewer_decision_and_date(console, desk):
    old = console.add(3 * 24 * 60, status="approved", reviewer="finance", original={"text": "Hi."})
    new = console.add(status="approved", reviewer="front-desk")
    day = (datetime.now(UTC) - timedelta(days=2)).date()
    queries = ["reviewer=finance", "decision=edited", f"last_day={day}", "decision=approved", f"first_day={day}"]
    assert [desk.open(f"/history?{query}").rows for query in queries] == [[old]] * 3 + [[new]] * 2
    assert desk.open("/history?first_day=soon").status == 400


@pytest.mark.parametrize(("path", "status"), [("/", "open"), ("/history", "rejected")])
def test_a_review_is_found_by_any_spelling_of_its_contact_or_by_its_words(console, desk, path, status):
    said = {"history": [{"who": "customer", "text": "Mi DEVOLUCIÓN, for order 77-1234?"}]}
    spellings = {
        console.add(status=status, contact="+12025550143"): ["202.555.0143", "tel:+1 202 555 0143", "0143"],
        console.add(status=status, contact="+442079460958"): [
            "020 7946 0958",
            "0044 20 7946 0958",
            "+44 (0)20 7946 0958",
        ],
        console.add(status=status, contact="ann@shop.example"): ["Ann <ANN@shop.example>", "ann@"],
        console.add(status=status, shown=said): ["devolucion", "order, mi", "77-1234"],
    }
    for handle, queries in spellings.items():
        assert [desk.open(f"{path}?q={quote(query)}").rows for query in queries] == [[handle]] * len(queries)
    assert desk.open(f"{path}?q=devolucion+.*").rows == []


def test_a_workflows_gate_is_its_owners_alone_and_a_rejection_needs_a_reason(console, desk):
    handle, _ = console.add(**GATE), console.add()
    finance = Visitor(console.url).sign_in("finance")
    seen = desk.open(f"/reviews/{handle}")
    assert "Waiting on finance" in seen.text and "decision" not in seen.hidden
    assert desk.submit(seen, decision="reject", reason="No.").status == 403
    assert finance.open(finance.open().link("/?owner")).rows == [handle]
    own = finance.open(f"/reviews/{handle}")
    assert "Waiting on you" in own.text and "amount1510" in own.text and "Conversation" not in own.text
    assert finance.submit(own, decision="reject", reason=" ").status == 422
    assert finance.submit(own, decision="edit", text="Pay less.").status == 422
    assert not console.decisions

    finance.submit(own, decision="reject", reason="It is 1150.")

    assert [decision.reason for decision in console.decisions] == ["It is 1150."]


def test_an_outcome_asks_whether_it_happened_and_a_barriers_result_is_labelled(console, desk):
    proof = {"tool": "purge", "arguments": {}, "outcome": "ok", "result": {"count": 7}, "barrier": "undo_proof"}
    page = desk.open(f"/reviews/{console.add(kind='outcome', shown={**ACTION['shown'], 'evidence': [proof]})}")
    assert all(words in page.text for words in ("It happened", "It did not happen", "Dry run purge() ok", "count7"))
    assert "Approve" not in page.text and "textarea" not in page.tags


def test_customers_text_stays_text_on_every_page(console, desk):
    call = {"tool": HOSTILE, "arguments": {HOSTILE: HOSTILE}, "outcome": "ok", "result": [HOSTILE]}
    shown = {"text": HOSTILE, "span": "<script>", "history": [{"who": "customer", "text": HOSTILE}], "evidence": [call]}
    fields = dict.fromkeys(("tenant", "contact", "detail", "reason", "refused"), HOSTILE)
    reply = console.add(shown=shown, **fields)
    action = console.add(kind="action", shown={**shown, **call}, **fields)
    queue = desk.open()
    pages = [queue, desk.open(queue.link("/reject")), desk.open(f"/reviews/{reply}"), desk.open(f"/reviews/{action}")]
    pages += [desk.open(f"/?q={quote(HOSTILE)}"), desk.decide(reply, "reject", reason=HOSTILE), desk.open("/history")]
    for page in pages:
        assert HOSTILE in page.text
        assert (page.tags.count("script"), page.tags.count("img")) == (1, 1)
        assert "script-src 'self';" in page.headers["Content-Security-Policy"]
        assert page.headers["Cache-Control"] == "no-store"


def test_a_span_that_is_not_in_the_draft_is_shown_beside_it(console, desk):
    page = desk.open(f"/reviews/{console.add(shown={'text': 'Hello.', 'span': 'elsewhere'})}")
    assert "The gate stopped at: elsewhere" in page.text


@pytest.mark.parametrize(
    ("draft", "typed", "sent"),
    [("Hi.", "One\r\ntwo", "One\ntwo"), ("One\r\ntwo\n3", "One\r\ntwo\r\n3", "One\r\ntwo\n3")],
)
def test_a_browsers_line_ends_do_not_change_the_text(console, desk, draft, typed, sent):
    desk.decide(console.add(shown={"text": draft}), "edit", text=typed)
    assert [decision.text for decision in console.decisions] == [sent]


@pytest.mark.parametrize("typed", ['{"amount": 4', "[4]", '{"amount": NaN}', '{"a": 1e999}', "[" * 5000, ""])
def test_arguments_that_cannot_be_read_come_back_as_typed(console, desk, typed):
    page = desk.decide(console.add(**ACTION), "edit", arguments=typed)
    assert (page.status, typed in page.text, console.decisions) == (422, True, [])


def test_a_refused_edit_comes_back_with_the_cause_and_the_typing(console, desk):
    console.answer = lambda _: {"refused": "OUT_OF_SCOPE: Too much."}
    page = desk.decide(console.add(**ACTION), "edit", arguments='{"amount": 12345678901234567890123}')
    assert page.status == 422 and "these values. Too much." in page.text and "12345678901234567890123" in page.text
    assert console.decisions[0].arguments == {"amount": 12345678901234567890123}


def test_a_draft_that_went_stale_since_it_was_shown_needs_a_second_look(console, desk):
    handle = console.add()
    page = desk.open(f"/reviews/{handle}")
    console.change(handle, stale=True)
    again = desk.submit(page, decision="edit", text="My own words.")
    assert (again.status, console.decisions) == (409, [])
    assert "This draft is stale" in again.text and "My own words." in again.text
    assert "approved by front-desk" in desk.submit(again, decision="approve").text


def test_the_loser_is_told_who_won(console, desk):
    console.answer = lambda _: {"status": "rejected", "reviewer": "finance", "decision_id": "theirs"}
    page = desk.decide(console.add(), "edit", text="My own words.")
    assert page.status == 409 and "already rejected by finance" in page.text and "My own words." in page.text


def test_a_decision_that_the_pipeline_has_not_answered_is_not_called_done(console, desk, monkeypatch):
    monkeypatch.setattr(queue, "ANSWER_SECONDS", 0.01)
    console.answer = lambda _: {"decision_id": None}
    page = desk.decide(console.add(), "approve")
    assert page.status == 202 and "has not applied it yet" in page.text


def test_only_a_decision_that_can_win_is_shown_as_waiting(console, desk):
    handle, now = console.add(1, **GATE, contact=PHONE), datetime.now(UTC)

    def waiting(record, at=now):
        console.queue.decisions.read(as_bytes(record), at, lambda _: "US")
        return "is waiting" in desk.open().text

    assert not waiting(b"[not an event")
    assert not waiting(decide("m1/1", reviewer="front-desk"))
    assert not waiting(decide("m1/1", "reject", reviewer="finance"))
    assert not waiting(decide("m1/1", "edit", reviewer="finance", text="Pay less."))
    assert not waiting(decide("m1/1", reviewer="finance"), now - timedelta(hours=1))
    assert waiting(decide("m1/1", reviewer="finance", contact="(202) 555-0143", reason=None))
    assert "finance's approval is stored" in desk.open(f"/reviews/{handle}").text


@pytest.mark.parametrize(("prefix", "kind"), [(b"\0\0\0\0\7", "decision"), (b"\xef\xbb\xbf", " Decision")])
def test_a_decision_in_any_form_that_intake_takes_is_shown_as_waiting_with_its_deadline(console, desk, prefix, kind):
    now = datetime.now(UTC)
    handle = console.add(1, **ACTION, contact=PHONE, expires_at=now + timedelta(hours=1))
    console.queue.decisions.read(prefix + as_bytes({**decide("m1/1"), "type": kind}), now, lambda _: "US")
    text = desk.open(f"/reviews/{handle}").text
    assert "approval is stored" in text and "the review may expire instead" in text


def test_decisions_for_reviews_that_never_come_are_not_kept(console, desk, monkeypatch):
    now = datetime.now(UTC)
    console.add(1, contact=PHONE)
    for name in ("m1/1", "m2/1"):
        console.queue.decisions.read(as_bytes(decide(name)), now, lambda _: "US")
    monkeypatch.setattr(decisions, "LAG_SECONDS", 0)
    console.queue.forget_the_old()
    console.add(1, contact=PHONE)
    assert desk.open().text.count("is waiting") == 1


def test_a_decision_that_kafka_did_not_take_is_not_called_stored(console, desk):
    def fail(_):
        raise ProducerBroken

    console.answer = fail
    page = desk.decide(console.add(), "approve")
    assert page.status == 503 and "may or may not count" in page.text


def test_a_console_that_has_lost_kafka_says_so(console, desk):
    assert "out of date" not in desk.open().text
    console.queue.heard_at = time.monotonic() - 60
    assert ("out of date" in desk.open().text, desk.open("/healthz").status) == (True, 503)


def test_a_bulk_rejection_takes_only_what_was_shown_and_confirmed(console, desk):
    shown = [console.add(5, tenant="acme"), console.add(4, tenant="acme", **ACTION)]
    spared = [console.add(6), console.add(6, tenant="acme", kind="outcome")]
    spared.append(console.add(6, tenant="acme", **{**GATE, "owner": "front-desk"}))
    queue = desk.open("/?tenant=acme")
    spared.append(console.add(0, tenant="acme"))
    confirmation = desk.open(queue.link("/reject"))
    spared.append(console.add(9, tenant="acme"))  # It opened long ago, on a partition that lagged.
    assert "Reject 2 reviews?" in confirmation.text
    assert (desk.submit(confirmation, reason=" ").status, console.decisions) == (422, [])

    done = desk.submit(confirmation, reason="Wrong list.")

    assert (set(console.queue.closed), set(console.queue.open)) == (set(shown), set(spared))
    assert {(decision.decision, decision.reason) for decision in console.decisions} == {("reject", "Wrong list.")}
    assert "Rejected 2 of 2" in done.text


def test_a_bulk_rejection_starts_from_the_queue(desk):
    assert [desk.open(f"/reject?until={until}").status for until in ("", "soon", datetime.now(UTC).date())] == [
        400,
        400,
        200,
    ]


def test_an_alert_is_only_acknowledged_and_never_with_its_latest_message_unseen(console, desk):
    handle = console.add(kind="alert", urgency="immediate", stale=True, shown={"text": "I can't go on."})
    seen = desk.open(f"/reviews/{handle}")
    assert all(words in seen.text for words in ("The customer wrote I can't go on.", "Repeated", "Acknowledge"))
    assert not [word for word in ("Approve", "Reject", "Edit", "Stale", "stopped", "Evidence") if word in seen.text]
    assert "Reject in bulk" not in desk.open().text
    assert desk.submit(seen, decision="reject").status == 422

    console.change(handle, at=datetime.now(UTC), shown={"text": "I am at the bridge."})
    again = desk.submit(seen, decision="approve")
    assert (again.status, "I am at the bridge." in again.text, console.decisions) == (409, True, [])
    assert "acknowledged by front-desk" in desk.submit(again, decision="approve").text
