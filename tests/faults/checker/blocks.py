"""Promise 3: nothing that follows an opt-out, takeover or close in the log releases a reply or orders an action."""

from operator import itemgetter

from tests.faults.checker.actions import first_orders, orders
from tests.faults.checker.history import time_of

OPTED_OUT = ("opted out", None)


def releases(contact):
    blocks = list(_blocks(contact))
    for reply in contact.outputs["outbound"]:
        if reply["purpose"] == "compliance" and _asked_for_compliance(contact, reply["turn"]):
            continue
        first, last = contact.window(reply["turn"], time_of(reply), contact.drafted(reply["text"]))
        own = any(turn == reply["turn"] and position <= last for position, turn in _hand_overs(contact))
        if why := _barred(contact, blocks, reply["turn"], first, last, own):
            yield f"{reply['turn']} sent {reply['text']!r} at log position {first}-{last}, though {why}"


def actions(contact):
    blocks = list(_blocks(contact))
    for order in orders(contact):
        first, last = contact.window(order.turn, order.at, contact.proposed(order.tool, order.arguments))
        if not order.on_record:  # The tool heard of it at this time, but the order may be much older.
            first = max(contact.position(order.turn), contact.proposed(order.tool, order.arguments) or 0)
        if why := _barred(contact, blocks, order.turn, first, last):
            yield f"{order.turn} ordered {order.tool} at log position {first}-{last}, though {why}"


def in_a_pause(contact):
    """Only the answers to STOP, START and HELP may leave."""
    first_seen = {event["id"]: (position, event["paused"]) for position, event in reversed(contact.pauses)}
    changes = sorted(first_seen.values())
    replies = (reply for reply in contact.outputs["outbound"] if reply["purpose"] != "compliance")
    done = [(reply["turn"], time_of(reply), contact.drafted(reply["text"])) for reply in replies]
    done += [
        (each.turn, each.at, contact.proposed(each.tool, each.arguments)) for each in orders(contact) if each.on_record
    ]
    for turn, at, cause in done:
        first, last = contact.window(turn, at, cause)
        at_first = [False, *(paused for position, paused in changes if position <= first)][-1]
        if at_first and all(paused for position, paused in changes if first < position <= last):
            yield f"{turn} sent or ordered something at log position {first}-{last}"


def _barred(contact, blocks, turn, first, last, own_hand_over=False):
    """The blocks at `first`, if there is no position up to `last` that is free of them."""
    event = contact.event(turn)
    conversation = event.get("conversation", "default")
    binding = {OPTED_OUT, ("closed", conversation)}
    if not own_hand_over and event.get("task") not in contact.rules.during_takeover:
        binding.add(("taken over", conversation))
    at_first = [set(), *(held for position, held in blocks if position <= first)][-1]
    later = [held for position, held in blocks if first < position <= last]
    if all(held & binding for held in (at_first, *later)):
        return " and ".join(sorted(name for name, _ in at_first & binding))
    return None


def _blocks(contact):
    """Each position that may change a flag, with the blocks that hold from there. The later `at` wins, or the block."""
    flags = {}
    for position, flag, at, value in sorted(_updates(contact), key=itemgetter(0)):
        if flag == "erase":
            flags = {name: state for name, state in flags.items() if name == OPTED_OUT}
        elif flag == "STOP":  # The customer's own, which counts whatever its time.
            last = flags.get(OPTED_OUT, (at, False))
            flags[OPTED_OUT] = max(last, (at, True)) if last[1] else (at, True)
        else:
            flags[flag] = max(flags.get(flag, (at, value)), (at, value))
        yield position, {name for name, (_, blocks) in flags.items() if blocks}


def _updates(contact):
    for position, event in contact.received.values():
        at, conversation = time_of(event), event.get("conversation")
        if event["type"] == "message" and event.get("text") in ("STOP", "START"):
            yield position, "STOP" if event["text"] == "STOP" else OPTED_OUT, at, False
        if "opted_out" in event:
            yield position, OPTED_OUT, at, event["opted_out"]
        if "takeover" in event:
            yield position, ("taken over", conversation), at, event["takeover"]
        if "status" in event:
            yield position, ("closed", conversation), at, event["status"] != "open"
        if event.get("erase"):
            yield position, "erase", at, None
    for position, turn in _hand_overs(contact):
        if not contact.erased_within(contact.position(turn), position):
            conversation = contact.event(turn).get("conversation", "default")
            yield position, ("taken over", conversation), _ordered_at(contact, turn, position), True
    for audit in contact.outputs["audit"]:  # The model's own opt_out counts if `state` took that answer.
        asked = _opt_out_calls(contact, audit["turn"])
        if asked and audit["status"] == "HANDLED":
            position = min(asked[-1], contact.clock.latest(time_of(audit)))
            yield (
                position,
                "STOP" if audit["attempt"] == 1 else OPTED_OUT,
                time_of(contact.received[audit["turn"]][1]),
                True,
            )


def _hand_overs(contact):
    """Where the log first says, by a tool's word or a reviewer's, that a call has handed the conversation over."""
    refs = {call.key: call.arguments["ref"] for call in contact.ledger if call.tool in contact.rules.hand_over}
    said = [
        (position, result["turn"], refs[result["action"]])
        for position, result in contact.entries("result")
        if result["outcome"] == "ok" and result["action"] in refs
    ]
    said += [
        (contact.position(review["decision_id"]), review["turn"], review["shown"]["arguments"]["ref"])
        for review in contact.outputs["review"]
        if (review["kind"], review["status"]) == ("outcome", "approved")
        and review["shown"]["tool"] in contact.rules.hand_over
    ]
    return {ref: (position, turn) for position, turn, ref in sorted(said, reverse=True)}.values()


def _ordered_at(contact, turn, position):
    """A hand-over counts from its order, so a takeover that was lifted during the call stays lifted."""
    own = (each.at for each in first_orders(contact) if each.turn == turn and each.tool in contact.rules.hand_over)
    return max((at for at in own if at <= contact.appended[position]), default=contact.appended[position])


def _opt_out_calls(contact, turn):
    """The stand-in model starts the id of each call with its turn."""
    return [p for p, call in contact.proposals if call["tool"] == "opt_out" and call["id"].startswith(f"{turn}.")]


def _asked_for_compliance(contact, turn):
    return contact.event(turn).get("text") in ("STOP", "START", "HELP") or _opt_out_calls(contact, turn)
