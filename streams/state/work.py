"""One contact between two commits: records that load on first use and are saved once, and what its steps emit."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any, Protocol, TypeVar, cast
from urllib.parse import unquote
from uuid import UUID

from gates import runner, table
from schemas.base import Record
from schemas.outputs import Output, Review
from schemas.policy import Policies
from schemas.ring import Addressed, Lap, Order, key_of
from schemas.state import Agenda, Contact, ContactTasks, Conversation, History, Line, PersonTasks, Seen, Usage
from schemas.turn import Ended, Turn
from schemas.verdict import Mark, Verdict
from streams.topology import LOG, Envelope

R = TypeVar("R", bound=Record)
Slot = tuple[type[Record], str | None]

# A record's key is its prefix, then the tenant, the contact and its own name, if it has one.
PREFIX: dict[type[Record], bytes] = {
    Contact: b"contact/",
    Usage: b"usage/",
    Seen: b"seen/",
    ContactTasks: b"tasks/",
    PersonTasks: b"person-tasks/",
    Agenda: b"agenda/",
    Conversation: b"conversation/",
    History: b"history/",
    Turn: b"turn/",
    Review: b"review/",
    Ended: b"ended/",
}
KIND = {prefix: kind for kind, prefix in PREFIX.items()}


def parts_of(key: bytes) -> tuple[type[Record] | None, list[str]]:
    """A stored record's kind, and then its tenant, contact and name."""
    prefix, slash, rest = key.partition(b"/")
    return KIND.get(prefix + slash), [unquote(part) for part in rest.decode().split("/")]


class Store(Protocol):
    """Committed state."""

    def get(self, key: bytes) -> bytes | None: ...

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterable[tuple[bytes, bytes]]:
        """In the order of the keys."""


@dataclass
class Effects:
    """What steps have decided, for a host to carry out."""

    changes: dict[bytes, bytes | None] = field(default_factory=dict)
    outputs: list[Envelope] = field(default_factory=list)
    """Committed together with the changes."""
    hand_offs: list[Envelope] = field(default_factory=list)
    """Sent before the commit. They are harmless if it fails."""
    orders: list[Order] = field(default_factory=list)
    """Carried out only after the commit."""
    finished: list[tuple[str, str, str, str]] = field(default_factory=list)
    """Each finished turn's tenant, id, status and reason."""
    ignored: list[tuple[str, str]] = field(default_factory=list)
    """Each ignored decision's review, and why."""
    unreadable: list[str] = field(default_factory=list)
    """Each unreadable event's reason."""
    marks: list[Mark] = field(default_factory=list)
    answered: list[datetime] = field(default_factory=list)
    """When each message was written that has now been answered with no person's help."""
    for_a_customer: bool = False
    """Whether any of it is for someone who wrote in, and is waiting."""
    ring_is_slow: bool = False
    queued: list[float] = field(default_factory=list)
    """For each lap of a reply that came back, the seconds that it spent between the stages."""
    created: int = 0
    """New records that only a sweep will remove."""


@dataclass
class Work:
    tenant: str
    contact: str
    now: datetime
    policies: Policies
    store: Store
    new_ticket: Callable[[], str]
    effects: Effects

    def __post_init__(self) -> None:
        self.policy = self.policies.of(self.tenant)
        self.key = key_of(self.tenant, self.contact)
        self._stored: dict[Slot, bytes | None] = {}
        self._records: dict[Slot, Record | None] = {}

    def find(self, kind: type[R], name: str | None = None) -> R | None:
        slot = kind, name
        if slot not in self._records:
            stored = self._stored[slot] = self.store.get(self._key(kind, name))
            self._records[slot] = kind.model_validate_json(stored) if stored else None
        return cast("R | None", self._records[slot])

    def load(self, kind: type[R], name: str | None = None) -> R:
        """The stored record, or a blank one. It is written back if it changes."""
        return self.find(kind, name) or self.put(kind(), name)

    def put(self, record: R, name: str | None = None) -> R:
        self.find(type(record), name)
        self._records[type(record), name] = record
        return record

    def drop(self, kind: type[Record], name: str | None = None) -> None:
        self.find(kind, name)
        self._records[kind, name] = None

    def names(self, kind: type[Record]) -> list[str]:
        for key, _ in self.store.scan(self._key(kind, None) + b"/"):
            self.find(kind, parts_of(key)[1][-1])
        return [name for (each, name), record in self._records.items() if each is kind and name and record]

    def save(self) -> None:
        for slot, record in self._records.items():
            value = record.encode() if record else None
            if value == _blank(slot[0]):
                value = None
            if value != self._stored[slot]:
                self.effects.changes[self._key(*slot)] = value
                self.effects.created += not self._stored[slot] and slot[0] not in (Agenda, Turn, Review)

    def _key(self, kind: type[Record], name: str | None) -> bytes:
        return PREFIX[kind] + self.key + (b"/" + key_of(name) if name is not None else b"")

    @cached_property
    def agenda(self) -> Agenda:
        return self.load(Agenda)

    @property
    def flags(self) -> Contact:
        return self.load(Contact)

    @property
    def running(self) -> Turn | None:
        return self.load(Turn, self.agenda.running) if self.agenda.running else None

    def lap(self, turn: Turn) -> Lap:
        """Enrich a turn with current state. The lap holds the turn itself, so a gate's marks stay."""
        history = self.load(History, turn.event.conversation)
        return Lap(
            tenant=self.tenant,
            contact=self.contact,
            now=self.now,
            turn=turn,
            flags=self.flags,
            conversation=self.load(Conversation, turn.event.conversation),
            uses=self.load(Usage).uses,
            history=self._past(history.lines, turn),
            evidence=history.evidence,
            reviews=list(self.agenda.reviews.values()),
        )

    def last_check(self, turn: Turn) -> Verdict | None:
        """On current state: the state gates, and the operator's own that block a turn."""
        verdicts = runner.run({**table.STATE, **table.own("pre", self.policy)}, self.lap(turn), self.policy)
        return next((verdict for verdict in verdicts if verdict.then != "review"), None)

    def _past(self, lines: list[Line], turn: Turn) -> list[Line]:
        """The turn has its own message and calls, and messages that wait their turn are not its to answer."""
        own, is_reply, queue, bursts = turn.id, turn.is_reply, self.agenda.queue, self.agenda.bursts

        def is_past(line: Line) -> bool:
            if line.turn == own:
                return line.who == "agent" and is_reply
            return not (line.who == "customer" and (line.turn in queue or line.turn in bursts))

        return list(filter(is_past, lines))

    def mark(self, turn: Turn, what: str, **fields: Any) -> None:
        turn.trail.append(Mark(stage="state", what=what, at=self.now, **fields))

    def about(self, turn: Turn) -> dict[str, Any]:
        """The fields that every output record has."""
        metadata = turn.event.metadata
        return {"tenant": self.tenant, "contact": self.contact, "turn": turn.id, "at": self.now, "metadata": metadata}

    def emit(self, output: Output, key: bytes | None = None, traceparent: str | None = None) -> None:
        self.effects.outputs.append(Envelope(output.topic, key or self.key, output.encode(), traceparent))

    def append(self, entry: Addressed) -> None:
        """To the contact log, as a hand-off."""
        self.effects.hand_offs.append(Envelope(LOG, entry.key, entry.encode()))

    def stable_id(self, turn: Turn, kind: str, number: int) -> str:
        """Globally unique, and the same on every replay. Shaped as a UUID, which some APIs demand of a key."""
        digest = hashlib.sha256(key_of(self.tenant, self.contact, turn.id, kind, str(number))).digest()
        return str(UUID(bytes=digest[:16], version=4))


@cache
def _blank(kind: type[Record]) -> bytes | None:
    return None if any(field.is_required() for field in kind.model_fields.values()) else kind().encode()
