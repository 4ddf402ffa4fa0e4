"""What a handler is given: one contact, at one moment, under one policy."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from schemas.policy import Policies
from schemas.ring import key_of
from schemas.state import Agenda, Contact, Pause
from schemas.turn import Turn
from schemas.verdict import Mark, What
from streams.state.effects import Effects
from streams.state.storage.records import Records

Timer = Literal["burst_over", "hours_open", "lap_overdue", "lap_deadline", "claim_deadline", "call_deadline"]
Trigger = Timer | Literal[
    "arrived", "admitted", "next_step", "answer", "claimed", "result", "decision", "review_expired",
    "newer_message", "staff_replied", "opted_out", "zone_changed", "erased", "set_aside",
]  # fmt: skip


@dataclass
class Context:
    tenant: str
    contact: str
    now: datetime
    policies: Policies
    records: Records
    new_ticket: Callable[[], str]
    transition: Callable[["Context", Turn, Trigger, Any], None]
    """`transitions.fire`, which the handlers can't import, as it imports them."""
    pause: Pause
    """The tenant's. It is stored apart from the contact's records."""
    effects: Effects = field(default_factory=Effects)

    def __post_init__(self) -> None:
        self.policy = self.policies.of(self.tenant)
        self.key = key_of(self.tenant, self.contact)

    @property
    def agenda(self) -> Agenda:
        return self.records.load(Agenda)

    @property
    def flags(self) -> Contact:
        return self.records.load(Contact)

    @property
    def running(self) -> Turn | None:
        return self.turn(name) if (name := self.agenda.running) else None

    def turn(self, name: str) -> Turn:
        return self.records.load(Turn, name)

    def fire(self, turn: Turn, trigger: Trigger, entry: object = None) -> None:
        self.transition(self, turn, trigger, entry)

    def fire_at_unfinished(self, trigger: Trigger) -> None:
        for turn in map(self.turn, self.records.names(Turn)):
            if not turn.finished:
                self.fire(turn, trigger)

    def mark(self, turn: Turn, what: What, **fields: Any) -> None:
        turn.trail.append(Mark(stage="state", what=what, at=self.now, **fields))

    def about(self, turn: Turn) -> dict[str, Any]:
        """The fields that every output record has."""
        metadata = turn.event.metadata
        return {"tenant": self.tenant, "contact": self.contact, "turn": turn.id, "at": self.now, "metadata": metadata}

    def stable_id(self, turn: Turn, kind: str, number: int) -> str:
        """Globally unique, and the same on every replay. Shaped as a UUID, which some APIs demand of a key."""
        digest = hashlib.sha256(key_of(self.tenant, self.contact, turn.id, kind, str(number))).digest()
        return str(UUID(bytes=digest[:16], version=4))
