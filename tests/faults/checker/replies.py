"""Promises 2, 4 and 8: each reply leaves once, in order, and with evidence for what it claims.

The stand-in model never writes the same text twice, so equal texts mean one draft.
"""

import json
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.checker.history import time_of

BOOKED = "You're booked"


def duplicated(contact):
    replies = contact.outputs["outbound"]
    for name, count in Counter(reply["id"] for reply in replies).items():
        if count > 1:
            yield f"{count} replies have the id {name}"
    for text, count in Counter(reply["text"] for reply in replies).items():
        if count > 1 and contact.drafted(text) is not None:
            yield f"the draft {text!r} was sent {count} times"
    for (turn, held), count in Counter((r["turn"], r["text"] == contact.rules.held) for r in replies).items():
        if count > 1 + len(contact.redrives(turn)):
            yield f"{turn} was {'told to wait' if held else 'answered'} {count} times"


def other_duplicates(contact):
    for (turn, attempt), count in Counter((r["turn"], r["attempt"]) for r in contact.outputs["dead-letter"]).items():
        if count > 1:
            yield f"{turn} has {count} dead letters for attempt {attempt}"
    reviews = contact.outputs["review"]
    toggled = {review["review"] for review in reviews if review["blocked_by"]}  # It can flip back within one commit.
    changes = Counter(
        (r["review"], r["status"], json.dumps(r) if r["status"] == "open" else "")
        for r in reviews
        if r["status"] != "open" or r["review"] not in toggled
    )
    yield from (f"{name} was {status} {count} times alike" for (name, status, _), count in changes.items() if count > 1)


def out_of_order(contact):
    """The log keeps the order of each input topic, and only a turn that was parked is overtaken."""
    by_topic = defaultdict(dict)
    for each in contact.inputs:
        if each.event["id"] in contact.received:
            by_topic[each.topic].setdefault(each.event["id"])
    for earlier, later in (pair for names in by_topic.values() for pair in pairwise(names)):
        if contact.position(earlier) > contact.position(later):
            yield f"{later} is ahead of {earlier} in the log"
    newest = None
    for turn in (reply["turn"] for reply in contact.outputs["outbound"] if reply["purpose"] != "compliance"):
        if newest is None or contact.position(turn) >= contact.position(newest):
            newest = turn
        elif not _was_parked(contact, turn):
            yield f"{newest} was answered before {turn}"


def booked_without_a_booking(contact):
    """Staff, reviewers and an outside agent's calls are taken at their word."""
    for reply in contact.outputs["outbound"]:
        if BOOKED not in reply["text"]:
            continue
        at, here = time_of(reply), reply["conversation"]
        turns = [call.turn for call in contact.ledger if call.tool == "book" and call.done and call.at <= at]
        turns += [
            review["turn"]
            for review in contact.outputs["review"]
            if (review["kind"], review["status"], review["shown"].get("tool")) == ("outcome", "approved", "book")
            and time_of(review) <= at
        ]
        last = contact.clock.latest(at)
        staff = [name for name, (position, e) in contact.received.items() if position <= last and _vouches(e)]
        if not any(contact.event(name).get("conversation", "default") == here for name in turns + staff):
            yield f"{reply['turn']} sent {reply['text']!r}"


def _vouches(event):
    return event.get("proves") or any(call["ok"] for call in event.get("calls", []))


def _was_parked(contact, turn):
    in_a_burst = contact.rules.bursts and contact.event(turn).get("type") == "message"
    out_of_hours = any(mark["what"] == "wait" for mark in contact.marks(turn))
    return in_a_burst or out_of_hours or contact.of_turn("review", turn) or contact.redrives(turn)
