"""Promise 5: what was approved is what runs, once, and an unknown outcome is shown as unknown.

The stand-in model never proposes the same arguments twice, so equal arguments mean one proposal.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from tests.faults.checker.history import time_of


@dataclass(frozen=True)
class Order:
    turn: str
    tool: str
    key: str
    arguments: dict
    at: datetime
    on_record: bool
    """Whether an audit record has it. If not, only the ledger does, and `at` is when the call came."""


def orders(contact):
    """Retries included. Lookups are not: they may be under way when a STOP comes."""
    found = [
        Order(audit["turn"], mark["tool"], mark["detail"].split()[-1], mark["arguments"], time_of(mark), True)
        for audit in contact.outputs["audit"]
        for mark in audit["trail"]
        if mark["what"] == "ordered" and "arguments" in mark
    ]
    known = {order.key for order in found}
    calls = [same[0] for key, same in _by_key(contact).items() if key not in known]
    return found + [Order(call.turn, call.tool, call.key, call.arguments, call.at, False) for call in calls]


def first_orders(contact):
    return list({order.key: order for order in reversed(orders(contact))}.values())[::-1]


def run_twice(contact):
    runs = Counter()
    for key, (call, *again) in _by_key(contact).items():
        if again and call.tool.partition(".")[0] not in contact.rules.idempotent:
            yield f"{call.turn} called {call.tool} {1 + len(again)} times under the key {key}"
        elif any(other.arguments != call.arguments for other in again):
            yield f"{call.turn} used the key {key} for different calls"
        if "." not in call.tool:  # A dry run is made anew when it has grown old.
            runs[call.turn, call.tool, json.dumps(call.arguments, sort_keys=True)] += 1
    for (turn, tool, arguments), count in runs.items():
        in_a_workflow = contact.proposed(tool, json.loads(arguments)) is None
        if count > 1 + in_a_workflow * len(contact.redrives(turn)):
            yield f"{turn} ran {tool} {arguments} under {count} keys"


def unapproved(contact):
    approvals, called = list(_approvals(contact)), _by_key(contact)
    for order in first_orders(contact):
        if order.key not in called:
            continue
        call = called[order.key][0]
        wanted = call.turn, call.tool, call.arguments
        approval = next((each for each in approvals if each[1:] == wanted and each[0] <= call.at), None)
        gate = next((each for each in approvals if each[1:] == (call.turn, None, call.arguments)), None)
        if approval or (gate and gate[0] <= call.at):
            approvals.remove(approval or gate)
        elif call.tool in contact.rules.need_approval and not _proven_safe(contact, call):
            yield f"{call.turn} ran {call.tool} {call.arguments}, which nobody had approved"
        if not approval and order.on_record and _in_doubt(contact, order):
            yield f"{call.turn} ran {call.tool} unasked, while the outcome of an earlier call was unknown"


def not_shown_as_unknown(contact):
    for key, calls in _by_key(contact).items():
        call, statuses = calls[0], {call.status for call in calls}
        told = {result["outcome"] for _, result in contact.entries("result") if result["action"] == key}
        if "." in call.tool or ("ok" in told and 200 in statuses) or ("failed" in told and statuses == {400}):
            continue
        shown = [review["shown"] for review in contact.of_turn("review", call.turn) if review["kind"] == "outcome"]
        asked = any((each.get("tool"), each.get("arguments")) == (call.tool, call.arguments) for each in shown)
        # An erased contact can have no review, so a dead letter says it.
        letters = [each for each in contact.of_turn("dead-letter", call.turn) if each["reason"] == "OUTCOME_UNKNOWN"]
        if not asked and not any(key in letter["detail"] for letter in letters):
            yield f"{call.turn} got no clear result from {call.tool} {call.arguments}, and no review says so"


def _by_key(contact):
    calls = defaultdict(list)
    for call in contact.ledger:
        calls[call.key].append(call)
    return calls


def _approvals(contact):
    """When, turn, tool and arguments: from what the reviewer was shown and published, not from the closed record."""
    opened = {}
    for review in contact.outputs["review"]:
        first, decision = opened.setdefault(review["review"], review), contact.event(review["decision_id"])
        if review["status"] != "approved" or decision.get("review") != review["review"]:
            continue
        if review["kind"] == "action" and decision["decision"] != "reject":
            arguments = (decision if decision["decision"] == "edit" else first["shown"])["arguments"]
            yield time_of(review), review["turn"], first["shown"]["tool"], arguments
        elif review["kind"] == "workflow" and (decision["decision"], decision["reviewer"]) == (
            "approve",
            first["owner"],
        ):
            yield time_of(review), review["turn"], None, first["shown"]["values"]


def _proven_safe(contact, call):
    proofs = (each for each in contact.ledger if each.tool == f"{call.tool}.undo_proof" and each.at <= call.at)
    return any(each.arguments == call.arguments and each.status == 200 and each.result["safe"] for each in proofs)


def _in_doubt(contact, order):
    before, later = {}, set()
    for review in contact.outputs["review"]:
        if review["kind"] == "outcome" and time_of(review) < order.at:
            before[review["review"]] = review
        elif time_of(review) == order.at:
            later.add(review["review"])
    still_open = (review for name, review in before.items() if review["status"] == "open" and name not in later)
    return any(review["shown"]["tool"] == order.tool for review in still_open)
