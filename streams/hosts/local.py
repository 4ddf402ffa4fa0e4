"""The whole pipeline in one process: the same stages over the same serialised records, on the events' own clock."""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncIterable, Callable
from datetime import UTC, datetime, timedelta
from secrets import token_hex

from schemas.base import EARLIEST
from schemas.policy import Policies
from schemas.ring import Lap, PauseEntry, Received, Tick, Unreadable, key_of
from schemas.state import Agenda
from streams import intake
from streams.clients import Clients
from streams.stages import run_stage
from streams.state.scheduling.partition import Partition
from streams.state.scheduling.timers import Address
from streams.state.storage.records import Records
from streams.topology import LOG, Envelope

READ_AHEAD = 10_000


class MemoryStore:
    def __init__(self) -> None:
        self.records: dict[bytes, bytes] = {}

    def get(self, key: bytes) -> bytes | None:
        return self.records.get(key)

    def scan(self, prefix: bytes, start: bytes = b"") -> list[tuple[bytes, bytes]]:
        return sorted(item for item in self.records.items() if item[0].startswith(prefix) and item[0] >= start)

    def write(self, changes: dict[bytes, bytes | None]) -> None:
        for key, value in changes.items():
            if value is None:
                self.records.pop(key, None)
            else:
                self.records[key] = value


class LocalHost:
    """Applies each contact's events in order, finishing one's work before the next. Contacts run concurrently."""

    def __init__(
        self, policies: Policies, clients: Clients, emit: Callable[[Envelope], None], concurrency: int = 32
    ) -> None:
        self._policies, self._clients, self._emit = policies, clients, emit
        self._store = MemoryStore()
        self._partition = Partition(self._store, policies, lambda: token_hex(8), slots=sys.maxsize)
        self._clocks: dict[Address, datetime] = {}
        self._backlog: dict[Address, deque[Received | Unreadable]] = {}
        self._playing: dict[Address, asyncio.Task[None]] = {}
        self._working = asyncio.Semaphore(concurrency)
        self._room = asyncio.Semaphore(READ_AHEAD)
        self.events_done = 0

    async def run(self, lines: AsyncIterable[tuple[int, bytes]], reviews_wait: bool = False) -> None:
        """Take numbered lines to their end, and then fire the timers that are left, bar reviews' if those wait."""
        async with asyncio.TaskGroup() as group:
            async for number, line in lines:
                await self._room.acquire()
                entry = intake.read(line, {"line": number}, datetime.now(UTC), self._policies)
                if isinstance(entry, PauseEntry):
                    await self._pause_or_resume(entry)
                    continue
                address = entry.tenant, entry.contact
                if address not in self._backlog:
                    self._backlog[address] = deque()
                    self._playing[address] = group.create_task(self._play(address))
                self._backlog[address].append(entry)
        async with asyncio.TaskGroup() as group:
            for address in filter(self._partition.next_timer, self._clocks):
                group.create_task(self._play_out(address, reviews_wait))

    @property
    def paused_turns(self) -> int:
        """Once `run` has returned, nothing else leaves a turn in a queue."""
        return self._partition.waiting

    async def _play(self, address: Address) -> None:
        async with self._working:
            while self._backlog[address]:
                entry = self._backlog[address].popleft()
                clock = self._clocks.get(address)
                at = entry.event.at if isinstance(entry, Received) else None
                at = at or (clock + timedelta(milliseconds=1) if clock else datetime.now(UTC))
                await self._fire_timers(address, at)
                await self._settle(address, entry.encode(), at)
                self._room.release()
                self.events_done += 1
            del self._backlog[address], self._playing[address]

    async def _pause_or_resume(self, entry: PauseEntry) -> None:
        """It waits for every earlier line, and sets the clock of its tenant's contacts."""
        await asyncio.gather(*self._playing.values())
        clocks = {address: clock for address, clock in self._clocks.items() if address[0] == entry.tenant}
        at = entry.event.at = entry.event.at or max(clocks.values(), default=EARLIEST)
        for address in clocks:
            await self._fire_timers(address, at)
            self._clocks[address] = max(at, self._clocks[address])
        await self._settle((entry.tenant, ""), entry.encode(), at)
        self._room.release()
        self.events_done += 1

    async def _play_out(self, address: Address, reviews_wait: bool) -> None:
        async with self._working:
            while due := Records(self._store, key_of(*address)).load(Agenda).next_timer:
                await self._fire_timers(address, due)
            if not reviews_wait:
                await self._fire_timers(address, datetime.max.replace(tzinfo=UTC))

    async def _fire_timers(self, address: Address, until: datetime) -> None:
        while (due := self._partition.next_timer(address)) and due <= until:
            await self._settle(address, Tick(tenant=address[0], contact=address[1], at=due).encode(), due)

    async def _settle(self, address: Address, record: bytes, at: datetime) -> None:
        """Apply a record, and all that follows from it."""
        now = self._clocks[address] = max(at, self._clocks.get(address, at))
        log = deque([record])
        while log:
            self._partition.apply(log.popleft(), now, key_of(*address))
            effects = self._partition.take_effects()
            self._store.write(effects.changes)
            for output in effects.outputs:
                self._emit(output)
            for order in effects.orders:
                result = await self._clients.tools.call(self._policies.of(order.tenant).tools[order.tool], order)
                log.append(result.encode())
            for hand_off in effects.hand_offs:
                log.append(await self._round_the_ring(hand_off))

    async def _round_the_ring(self, envelope: Envelope) -> bytes:
        while envelope.topic != LOG:
            lap = Lap.model_validate_json(envelope.value or b"")
            envelope = await run_stage(envelope.topic, lap, self._policies, self._clients)
        return envelope.value or b""
