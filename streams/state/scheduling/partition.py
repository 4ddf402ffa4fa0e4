"""The contacts of one partition: which of them may start a turn, and whose timers are due.

It holds only an index of the stored agendas, so a host can rebuild it at any time.
"""

import math
import traceback
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from urllib.parse import unquote

from pydantic import TypeAdapter

from schemas.base import Record
from schemas.outputs import Review
from schemas.policy import Policies
from schemas.ring import Entry, Tick, key_of
from schemas.state import Agenda, Pause
from schemas.turn import Turn
from streams.state import machine, transitions
from streams.state.context import Context
from streams.state.effects import Effects
from streams.state.handlers import respelling
from streams.state.handlers.set_aside import set_aside
from streams.state.reviews import deadlines
from streams.state.scheduling.shares import Shares
from streams.state.scheduling.timers import Address, Pace, Timers
from streams.state.storage import expiry, formats
from streams.state.storage.records import PREFIX, Records, Store, parts_of

ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)
REVISITED_AT_A_TIME = 100
NEVER_PAUSED = Pause()


class Partition:
    def __init__(
        self,
        store: Store,
        policies: Policies,
        new_ticket: Callable[[], str],
        slots: int,
        tasks_per_second: float = math.inf,
        replies_per_second: float = math.inf,
    ) -> None:
        """A tenant runs at most `slots` turns at once, or half as many tasks. The pace of replies is each tenant's."""
        self._store, self._policies, self._new_ticket, self._slots = store, policies, new_ticket, slots
        self.effects = Effects()
        self._records: dict[Address, Records] = {}
        """Of the contacts that have been used since the last commit."""
        self._shares = Shares(replies_per_second)
        self.running = self._shares.running
        self.waiting = self.sleeping = self.reviews = 0
        self.oldest_reviews: dict[Address, datetime] = {}
        # A crowd that wakes when the hours open must not hold up a deadline, or a customer who has paused.
        self._urgent, self._sleepers = Timers(), Timers()
        self._starting, self._waking = Pace(tasks_per_second), Pace(tasks_per_second)
        self._regions: dict[str, str] = {}
        self._chasing = policies.chasing
        self._to_revisit: deque[Address] = deque()
        """Contacts whose id, or whose reviews' deadlines, a change of policy may have moved."""
        self._pauses = {parts_of(key)[1][0]: _pause_in(value) for key, value in store.scan(PREFIX[Pause])}
        self.paused = {tenant for tenant, pause in self._pauses.items() if pause.paused}
        for key, value in store.scan(PREFIX[Agenda]):
            tenant, contact = parts_of(key)[1]
            try:
                self._index((tenant, contact), formats.parsed(Agenda.model_validate_json, value, stored=True))
            except formats.UnreadableRecord:
                self._shares.replies.set((tenant, contact), True)  # Admitting it sets it aside.

    def apply(self, record: bytes, now: datetime, key: bytes | None = None) -> None:
        """Take one record of the contact log. Its key says whose it is, if it can't be read."""
        try:
            entry = formats.parsed(ENTRY.validate_json, record)
        except formats.UnreadableRecord as error:
            tenant, _, contact = (key or b"").decode(errors="replace").partition("/")
            self._set_aside((unquote(tenant), unquote(contact)) if contact else ("", ""), now, error, record)
        else:
            self._step((entry.tenant, entry.contact), now, partial(machine.step, entry=entry), record)
        self.admit(now)

    def admit(self, now: datetime) -> None:
        if self._regions is not self._policies.regions and self._regions != self._policies.regions:
            self._to_revisit += dict.fromkeys(respelling.candidates(self._store, self._policies))
        if self._chasing is not self._policies.chasing and self._chasing != self._policies.chasing:
            self._to_revisit += self.oldest_reviews  # Any step works out a contact's timer again.
        self._regions, self._chasing = self._policies.regions, self._policies.chasing
        for _ in range(min(len(self._to_revisit), REVISITED_AT_A_TIME)):
            self._step(self._to_revisit.popleft(), now, respelling.follow)
        shares = self._shares
        while tenant := shares.next_to_reply(self._slots, self.paused, now):
            self._step(shares.replies.take(tenant), now, machine.admit)
        while (tenant := shares.next_for_a_task(self._slots, self.paused)) and self._starting.allows(now):
            self._step(shares.tasks.take(tenant), now, machine.admit)

    def sweep(self, after: bytes, most: int, now: datetime) -> bytes:
        """Expire what is old among the next stored records. Returns where to go on, which wraps round at the end."""
        keys = [key for key, _ in islice(self._store.scan(b"", after + b"\0"), most)]
        for key in keys:
            kind, parts = parts_of(key)
            if kind:
                self._step((parts[0], parts[1]), now, partial(expiry.expire, kind=kind, name=(*parts, None)[2]))
        return keys[-1] if len(keys) == most else b""

    def take_effects(self) -> Effects:
        """The host writes the changes to the store before it applies another record."""
        effects, self.effects, self._records = self.effects, Effects(), {}
        return effects

    @property
    def held_back(self) -> int:
        """Contacts whose tasks wait for a slot or for the pace. `bulk` is read only while there are few."""
        return sum(len(line) for tenant, line in self._shares.tasks.tenants.items() if tenant not in self.paused)

    def needs_the_clock(self, now: datetime) -> bool:
        """Whether something may start or fall due within a second, with no new entry."""
        soon = now + timedelta(seconds=1)
        is_paced = any(self._shares.with_room(self._shares.replies, self._slots, self.paused))
        is_due = self._urgent.is_due(soon) or self._sleepers.is_due(soon)
        return bool(is_paced or is_due or self.held_back or self._to_revisit)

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

    def _step(
        self, address: Address, now: datetime, step: Callable[[Context], None], entry: bytes | None = None
    ) -> None:
        """If a damaged stored record made the step fail, drop that record and retry, so that a STOP still counts."""
        for is_last in (False, True):
            try:
                self._all_or_nothing(address, now, step)
                return
            except formats.NewerRelease:
                raise
            except Exception as error:
                retry = isinstance(error, formats.UnreadableRecord) and not is_last
                self._set_aside(address, now, error, None if retry else entry)
                if not retry:
                    return

    def _all_or_nothing(self, address: Address, now: datetime, step: Callable[[Context], None]) -> None:
        records, pause = self._records_of(address), self._pauses.get(address[0], NEVER_PAUSED)
        ctx = Context(*address, now, self._policies, records, self._new_ticket, transitions.fire, pause)
        try:
            before = _counts(ctx.agenda)
            step(ctx)
            records.save(ctx.effects)
        except Exception:
            records.roll_back()
            raise
        self.effects.add(ctx.effects)
        self._index(address, ctx.agenda, before)
        if not address[1] and (stored := records.find(Pause)):
            self._pauses[address[0]] = stored.model_copy()
            (self.paused.add if stored.paused else self.paused.discard)(address[0])

    def _set_aside(self, address: Address, now: datetime, error: Exception, entry: bytes | None) -> None:
        """If even ending the contact's turns fails, their records are taken out as they are."""
        # An error's own text is left out, as it may quote a customer.
        cause = str(error) if isinstance(error, formats.UnreadableRecord) else _where(error)

        def taking_out(*kinds: type[Record]) -> None:
            stored = dict(self._records_of(address).take_unreadable(*kinds))
            self._all_or_nothing(address, now, partial(set_aside, cause=cause, stored=stored, entry=entry))

        try:
            taking_out()
        except formats.NewerRelease:
            raise
        except Exception:
            taking_out(Turn, Review)

    def _records_of(self, address: Address) -> Records:
        if address not in self._records:
            self._records[address] = Records(self._store, key_of(*address))
        return self._records[address]

    def _index(self, address: Address, agenda: Agenda, before: tuple[int, int, int] = (0, 0, 0)) -> None:
        self.waiting += len(agenda.queue) - before[0]
        self.sleeping += len(agenda.sleeping) - before[1]
        self.reviews += len(agenda.reviews) - before[2]
        self._shares.set_running(address, bool(agenda.running))
        # A contact's turns keep their order, so a task with a reply behind it counts as a reply.
        waits, has_a_reply = bool(agenda.queue) and not agenda.running, any(agenda.queue.values())
        self._shares.replies.set(address, waits and has_a_reply)
        self._shares.tasks.set(address, waits and not has_a_reply)
        timer, urgent = deadlines.next_timer(agenda, self._policies, address[0]), agenda.deadline or agenda.bursts
        self._urgent.set(address, timer if urgent else None)
        self._sleepers.set(address, None if urgent else timer)
        if agenda.reviews:
            self.oldest_reviews[address] = next(iter(agenda.reviews.values())).opened_at
        else:
            self.oldest_reviews.pop(address, None)


def _pause_in(value: bytes) -> Pause:
    try:
        return formats.parsed(Pause.model_validate_json, value, stored=True)
    except formats.UnreadableRecord:
        return Pause(paused=True)


def _counts(agenda: Agenda) -> tuple[int, int, int]:
    return len(agenda.queue), len(agenda.sleeping), len(agenda.reviews)


def _where(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
