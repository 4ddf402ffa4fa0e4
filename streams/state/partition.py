"""The contacts of one partition: which of them may start a turn, and whose timers are due.

It holds only an index of the stored agendas, so a host can rebuild it at any time.
"""

import math
from collections import OrderedDict
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import islice

from pydantic import TypeAdapter

from schemas.policy import Policies
from schemas.ring import Entry, Tick
from schemas.state import Agenda
from streams.state import forgetting, machine
from streams.state.timers import Address, Delay, Pace, Timers
from streams.state.work import PREFIX, Effects, Store, Work, parts_of

ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


class Partition:
    def __init__(
        self,
        store: Store,
        policies: Policies,
        new_ticket: Callable[[], str],
        slots: int,
        tasks_per_second: float = math.inf,
    ) -> None:
        """At most `slots` turns run at once. A task starts only while half of them are free, and at the given pace."""
        self._store, self._policies, self._new_ticket, self._slots = store, policies, new_ticket, slots
        self.effects = Effects()
        self._works: dict[Address, Work] = {}
        self.running: set[Address] = set()
        self.waiting = self.sleeping = self.reviews = 0
        self.oldest_reviews: dict[Address, datetime] = {}
        self._replies: OrderedDict[Address, None] = OrderedDict()
        self._tasks: OrderedDict[Address, None] = OrderedDict()
        # A crowd that wakes when the hours open must not hold up a deadline, or a customer who has paused.
        self._urgent, self._sleepers = Timers(), Timers()
        self._starting, self._waking = Pace(tasks_per_second), Pace(tasks_per_second)
        self._delay = Delay()
        for key, value in store.scan(PREFIX[Agenda]):
            tenant, contact = parts_of(key)[1]
            self._index((tenant, contact), Agenda.model_validate_json(value))

    def apply(self, record: bytes, now: datetime) -> None:
        """Take one record of the contact log."""
        entry = ENTRY.validate_json(record)
        self._step((entry.tenant, entry.contact), now, lambda work: machine.step(work, entry))
        self.admit(now)

    def admit(self, now: datetime) -> None:
        # The stages take laps in order, so more tasks would be ahead of replies.
        queued, self.effects.queued = self.effects.queued, []
        if any(self._delay.is_unusual(seconds, now) for seconds in queued) or self.effects.ring_is_slow:
            self._starting.slow_down(now)
        while self._replies and len(self.running) < self._slots:
            self._step(self._replies.popitem(last=False)[0], now, machine.admit)
        while self._tasks and len(self.running) < max(self._slots // 2, 1) and self._starting.allows(now):
            self._step(self._tasks.popitem(last=False)[0], now, machine.admit)

    def sweep(self, after: bytes, most: int, now: datetime) -> bytes:
        """Expire what is old among the next stored records. Returns where to go on, which wraps round at the end."""
        keys = [key for key, _ in islice(self._store.scan(b"", after + b"\0"), most)]
        for key in keys:
            kind, parts = parts_of(key)
            if kind:
                forgetting.expire(self._work((parts[0], parts[1]), now), kind, *parts[2:])
        return keys[-1] if len(keys) == most else b""

    def take_effects(self) -> Effects:
        """The host writes the changes to the store before it applies another record."""
        for work in self._works.values():
            work.save()
        effects, self.effects, self._works = self.effects, Effects(), {}
        return effects

    @property
    def held_back(self) -> int:
        """Contacts that wait for a slot, or for the pace of tasks. A contact's own queue is not in it."""
        return len(self._replies) + len(self._tasks)

    def needs_the_clock(self, now: datetime) -> bool:
        """Whether something may start or fall due within a second, with no new entry."""
        soon = now + timedelta(seconds=1)
        return bool(self._tasks) or self._urgent.is_due(soon) or self._sleepers.is_due(soon)

    def next_timer(self, address: Address) -> datetime | None:
        return self._urgent.times.get(address) or self._sleepers.times.get(address)

    def due(self, now: datetime, most: int) -> list[Tick]:
        """Ticks for the host to append to the log. Acting only on reading them, a timer can't overtake a STOP."""
        due: list[Address] = []
        while len(due) < most and self._urgent.is_due(now):
            due.append(self._urgent.pop())
        while len(due) < most and self._sleepers.is_due(now) and self._waking.allows(now):
            due.append(self._sleepers.pop())
        return [Tick(tenant=tenant, contact=contact, at=now) for tenant, contact in due]

    def _work(self, address: Address, now: datetime) -> Work:
        if not (work := self._works.get(address)):
            work = Work(*address, now, self._policies, self._store, self._new_ticket, self.effects)
            self._works[address] = work
        work.now = now
        return work

    def _step(self, address: Address, now: datetime, step: Callable[[Work], None]) -> None:
        work = self._work(address, now)
        self._count(work.agenda, -1)
        step(work)
        self._index(address, work.agenda)

    def _count(self, agenda: Agenda, sign: int) -> None:
        self.waiting += sign * len(agenda.queue)
        self.sleeping += sign * len(agenda.sleeping)
        self.reviews += sign * len(agenda.reviews)

    def _index(self, address: Address, agenda: Agenda) -> None:
        self._count(agenda, 1)
        (self.running.add if agenda.running else self.running.discard)(address)
        # A contact's turns keep their order, so a task with a reply behind it counts as a reply.
        line = self._replies if any(agenda.queue.values()) else self._tasks
        for waiting in (self._replies, self._tasks):
            if waiting is line and agenda.queue and not agenda.running:
                waiting.setdefault(address)
            else:
                waiting.pop(address, None)
        timer, urgent = agenda.next_timer, agenda.deadline or agenda.bursts
        self._urgent.set(address, timer if urgent else None)
        self._sleepers.set(address, None if urgent else timer)
        if agenda.reviews:
            self.oldest_reviews[address] = next(iter(agenda.reviews.values())).opened_at
        else:
            self.oldest_reviews.pop(address, None)
