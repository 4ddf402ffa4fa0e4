"""One contact's share of a history, and where in the contact log each of its outputs can have been decided.

An output names no offset, so it is placed between two. It comes after its causes (the event, the answer that holds the
draft or the call, the approval), and after every entry that `state` is seen to have applied at an earlier time. It
comes before every entry that was appended, or is seen to have been applied, at a later time.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from tests.faults.checker.history import Input, Rules, ToolCall, time_of


class Clock:
    """For one partition: the positions that `state` can have reached at a given time."""

    def __init__(self, log, applied):
        self._appended = list(accumulate((logged.appended for logged in log), max))
        self._positions = sorted(applied)
        self._times = [applied[position] for position in self._positions]

    def earliest(self, at):
        before = bisect_left(self._times, at)
        return self._positions[before - 1] if before else 0

    def latest(self, at):
        after = bisect_right(self._times, at)
        return min([bisect_right(self._appended, at), *self._positions[after : after + 1]]) - 1


@dataclass
class Contact:
    rules: Rules
    inputs: list[Input] = field(default_factory=list)
    log: list[tuple[int, dict]] = field(default_factory=list)
    """Each entry with its position in the partition."""
    outputs: dict[str, list[dict]] = field(default_factory=lambda: defaultdict(list))
    """Of a closed review, only the record that closed it."""
    review_records: list[dict] = field(default_factory=list)
    ledger: list[ToolCall] = field(default_factory=list)
    appended: dict = field(default_factory=dict)
    """By position, the time."""
    pauses: list[tuple[int, dict]] = field(default_factory=list)
    """The tenant's pause and resume events in this partition, each with its position."""
    clock: Clock = field(default_factory=lambda: Clock([], {}))

    @cached_property
    def published(self):
        """The committed events by id, without repeats."""
        return {each.event["id"]: each.event for each in self.inputs if not each.aborted}

    @cached_property
    def received(self):
        """By id, where each event first is in the log, and the event as it is there."""
        first = {}
        for position, entry in self.entries("received"):
            first.setdefault(entry["event"]["id"], (position, entry["event"]))
        return first

    @cached_property
    def erasures(self):
        return [position for position, event in self.received.values() if event.get("erase")]

    def entries(self, kind):
        return [(position, entry) for position, entry in self.log if entry["kind"] == kind]

    def position(self, event_id):
        return self.received[event_id][0] if event_id in self.received else 0

    def event(self, event_id):
        return self.published.get(event_id, {})

    def of_turn(self, topic, turn):
        return [record for record in self.outputs[topic] if record["turn"] == turn]

    def marks(self, turn):
        return [mark for audit in self.of_turn("audit", turn) for mark in audit["trail"]]

    def redrives(self, turn):
        """The attempts that have been asked for, after the first. An erased turn's may be refused in a dead letter."""
        return {
            event["attempt"] + 1
            for name, event in self.published.items()
            if event["type"] == "redrive" and event["turn"] == turn
            if not (self.of_turn("dead-letter", name) and self.erased_within(self.position(turn), self.position(name)))
        }

    def drafted(self, text):
        """Where the model's draft first is in the log, if it wrote this text."""
        answers = self.entries("answer")
        return next((position for position, entry in answers if entry["steps"] and entry.get("draft") == text), None)

    def proposed(self, tool, arguments):
        """Where the model's call first is in the log, if it proposed this one."""
        for position, call in self.proposals:
            if (call["tool"], call["arguments"]) == (tool.partition(".")[0], arguments):
                return position
        return None

    @cached_property
    def proposals(self):
        steps = [(position, step) for position, entry in self.entries("answer") for step in entry["steps"]]
        calls = [(position, call) for position, step in steps if not step["fixed"] for call in step["calls"]]
        return [(position, call) for position, call in calls if "outcome" not in call]

    def window(self, turn, at, cause=None):
        """The first and the last position at which `state` can have done something for a turn at this time."""
        decisions = [
            self.position(review["decision_id"])
            for review in self.of_turn("review", turn)
            if review["status"] == "approved" and review["kind"] != "outcome" and time_of(review) <= at
        ]
        first = max(self.position(turn), cause or 0, self.clock.earliest(at), *decisions)
        return first, max(first, self.clock.latest(at))

    def erased_within(self, first, last):
        return any(first <= position <= last for position in self.erasures)

    def applied(self):
        """Positions, each with when the outputs show that `state` applied it."""
        for audit in reversed(self.outputs["audit"]):
            arrival = next((mark for mark in audit["trail"] if mark["what"] == "received"), None)
            if arrival and audit["attempt"] == 1 and audit["turn"] in self.received:
                yield self.position(audit["turn"]), time_of(arrival)
        for review in self.outputs["review"]:
            if review["status"] in ("approved", "rejected") and review["decision_id"] in self.received:
                yield self.position(review["decision_id"]), time_of(review)


def _is_an_afterword(review, closed):
    """Whether it only adds an outcome or an erasure to a review that is among the `closed`, which this keeps."""
    name = review["contact"], review["review"]
    is_later = name in closed and bool(review["outcome"] or review["erased"])
    if review["status"] != "open":
        closed.add(name)
    return is_later


def contacts_of(history):
    contacts, closed = defaultdict(lambda: Contact(history.rules)), set()
    for each in history.inputs:
        if isinstance(each.event, dict) and each.event["type"] != "tenant":
            contacts[each.event["contact"]].inputs.append(each)
    for topic, records in history.outputs.items():
        for record in records:
            if topic == "review":
                contacts[record["contact"]].review_records.append(record)
            if not (record.get("raw") or (topic == "review" and _is_an_afterword(record, closed))):
                contacts[record["contact"]].outputs[topic].append(record)
    for call in history.ledger:
        contacts[call.contact].ledger.append(call)
    for log in history.log.values():
        for position, logged in enumerate(log):
            contact = contacts[logged.entry["contact"]]
            contact.log.append((position, logged.entry))
            contact.appended[position] = logged.appended
        here = [contacts[name] for name in {logged.entry["contact"] for logged in log}]
        clock = Clock(log, {position: at for contact in here for position, at in contact.applied()})
        for contact in here:
            contact.clock = clock
            contact.pauses = [(n, each.entry["event"]) for n, each in enumerate(log) if each.entry["kind"] == "pause"]
    return contacts
