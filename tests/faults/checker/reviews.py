"""A closed review keeps its decision, says what really came of it, and loses its words in an erasure."""

from collections import defaultdict

from tests.faults.checker.history import time_of


def misreported(contact):
    records = defaultdict(list)
    for review in contact.review_records:
        if review["status"] != "open":
            records[review["review"]].append(review)
    for name, (closing, *later) in records.items():
        if any((each["status"], each["decision_id"]) != (closing["status"], closing["decision_id"]) for each in later):
            yield f"{name} changed its decision"
        last = [closing, *later][-1]
        if last["erased"] and (last["shown"] or (last["outcome"] or {}).get("sent")):
            yield f"{name} is erased, and still has words"
        if not last["erased"] and any(contact.position(closing["turn"]) < at for at in _erasures(contact, closing)):
            yield f"{name} outlived an erasure"
        told = [each for each in (closing, *later) if not each["erased"]]
        if not last["erased"] and _has_ended_since(contact, closing):
            yield from _untrue(contact, told[-1])


def _erasures(contact, closing):
    """Those that were surely applied after the review closed."""
    return [position for position in contact.erasures if contact.appended[position] > time_of(closing)]


def _has_ended_since(contact, closing):
    marks = (mark for mark in contact.marks(closing["turn"]) if mark.get("review") == closing["review"])
    return any(mark["what"] == closing["status"] for mark in marks)


def _untrue(contact, review):
    name, outcome, shown = review["review"], review["outcome"], review["shown"]
    if not outcome:
        yield f"{name} has no outcome, though its turn has ended"
        return
    if outcome["sent"] not in (None, *(each["text"] for each in contact.of_turn("outbound", review["turn"]))):
        yield f"{name} says that {outcome['sent']!r} was sent"
    if review["kind"] == "action":
        asked = review["turn"], shown["tool"], shown["arguments"]
        was_called = any((call.turn, call.tool, call.arguments) == asked for call in contact.ledger)
        if was_called and outcome["call"] == "not_run" and not contact.redrives(review["turn"]):
            yield f"{name} says that its call did not run"
        if review["status"] != "approved" and outcome["call"] != "not_run":
            yield f"{name} was {review['status']}, and its call is {outcome['call']}"
