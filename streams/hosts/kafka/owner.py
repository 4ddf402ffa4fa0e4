"""Owning one partition of the contact log: recover its state, then apply its entries in batches for `commit.py`."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

import structlog
from aiokafka import TopicPartition

from schemas.ring import Order
from streams.hosts.kafka import connect, losses
from streams.hosts.kafka.commit import Committer
from streams.hosts.kafka.outbox import TASK_PATIENCE_SECONDS
from streams.hosts.kafka.renewal import Watchdog
from streams.hosts.kafka.shared import Shared
from streams.hosts.kafka.store import Checkpoint, DiskStore
from streams.state.scheduling.partition import Partition
from streams.topology import CHANGELOG, LOG, Envelope

BATCH = 50
# A commit takes many turns of the event loop. If each were long, an order could expire before its tool was called.
RECORDS_AT_A_TIME = 3
POLL_SECONDS, IDLE_POLL_SECONDS = 0.1, 0.5
# How long a change may wait to share a later transaction, if no output or order waits with it.
LINGER_SECONDS = 0.5
# An output waits if it is not for a customer who wrote in, or under a backlog, where fewer commits get through sooner.
OUTPUT_LINGER_SECONDS = 0.25
SWEEP_SECONDS, SWEEP_RECORDS, MOST_SWEPT = 0.5, 5, 200
SECONDS_BETWEEN_ROUNDS = 3600
SURVEY_SECONDS = 30
RESTORE_WAIT_MS = 5  # A fetch at a partition's end holds up every request behind it.

log = structlog.get_logger()


@dataclass
class Owner:
    number: int
    shared: Shared
    carry_out: Callable[[Order], None]
    leaving: bool = False
    partition: Partition | None = None
    """None until it is restored."""
    committed: int | None = None
    lag: int = 0

    def __post_init__(self) -> None:
        self.name = f"partition {self.number}"
        self.place = TopicPartition(self.shared.settings.named(LOG), self.number)
        self._changelog = TopicPartition(self.shared.settings.named(CHANGELOG), self.number)
        self._next_sweep, self._created = 0.0, 0

    async def serve(self) -> None:
        """Until told to leave. After any error, nothing in memory may be used again: call this anew."""
        settings, health, started = self.shared.settings, self.shared.health, time.monotonic()
        with closing(DiskStore(settings.copy_of(self.number))) as store:
            # Starting the producer fences the last owner, and settles its open transaction.
            async with (
                connect.producer(settings, settings.named(f"state-{self.number}")) as producer,
                connect.consumer(settings, may_skip=False) as consumer,
            ):
                survey = await self._restore(store)
                checkpoint, partition = survey.checkpoint, self._index(store)
                self.partition, self.committed = partition, checkpoint.offset if survey.is_stored else None
                committer = Committer(self.number, self.shared, producer, store, self.carry_out, self.committed)
                if not survey.is_stored:  # So the changelog knows its topics before anything is sent.
                    await committer.commit(partition.take_effects(), checkpoint)
                self._watchdog = Watchdog(health)
                consumer.assign([self.place])
                consumer.seek(self.place, checkpoint.offset)
                seconds = round(time.monotonic() - started, 3)
                log.info("partition restored", partition=self.number, offset=checkpoint.offset, seconds=seconds)
                while not self.leaving:
                    health.beat(self.name)
                    await self._gather(consumer, partition, checkpoint, committer)
                    effects = partition.take_effects()
                    await committer.commit(effects, checkpoint)
                    self.committed = committer.committed
                    self._created += effects.created

    async def _restore(self, store: DiskStore) -> losses.Survey:
        """The local copy is not touched until the topics are known to be the right ones, and whole."""
        shared = self.shared
        async with connect.consumer(shared.settings, fetch_wait_ms=RESTORE_WAIT_MS) as reader:
            async with asyncio.timeout(SURVEY_SECONDS):
                survey = await losses.of_partition(
                    shared.settings, reader, self.number, shared.partitions, store.bookmark
                )
            if survey.losses:
                raise losses.Loss(*survey.losses)
            await store.restore(reader, self._changelog, lambda: shared.health.beat(self.name, ready=False))
        return survey

    def _index(self, store: DiskStore) -> Partition:
        settings = self.shared.settings
        tasks = settings.tasks_per_second or 2 * settings.bulk_events_per_second
        paces = (each / self.shared.partitions for each in (tasks, settings.tenant_replies_per_second or math.inf))
        return Partition(store, self.shared.policies, lambda: token_hex(8), settings.turns_per_partition, *paces)

    async def _gather(self, consumer: Any, partition: Partition, checkpoint: Checkpoint, committer: Committer) -> None:
        """Apply batches until someone waits for the commit, or the first of them has waited long enough."""
        effects, first = partition.effects, None
        while not self.leaving:
            seconds = POLL_SECONDS if first or partition.needs_the_clock(datetime.now(UTC)) else IDLE_POLL_SECONDS
            records = (await consumer.getmany(timeout_ms=seconds * 1000, max_records=BATCH)).get(self.place, [])
            self._watchdog.check(consumer, busy=bool(records))
            await self._apply(records, partition, checkpoint)
            now = datetime.now(UTC)
            partition.admit(now)
            if time.monotonic() >= self._next_sweep:
                self._sweep(partition, checkpoint, now)
            self.lag = max((consumer.highwater(self.place) or 0) - checkpoint.offset, 0) if checkpoint.offset else 0
            effects.hand_offs += [Envelope(LOG, tick.key, tick.encode()) for tick in partition.due(now, BATCH)]
            hurry, effects.for_a_customer = effects.for_a_customer and not effects.ring_is_slow, False
            first = first or (time.monotonic() if records or effects.hand_offs else None)
            if effects.hand_offs or hurry:  # Even with nothing to add, it ends the wait of earlier ones.
                patience = 0 if hurry else TASK_PATIENCE_SECONDS
                committer.handed_on.append(self.shared.outbox.put(effects.hand_offs, patience))
                effects.hand_offs.clear()
            linger = LINGER_SECONDS if not effects.outputs else 0 if hurry else OUTPUT_LINGER_SECONDS
            if effects.orders or effects.is_awaited or not first or time.monotonic() >= first + linger:
                return

    async def _apply(self, records: list[Any], partition: Partition, checkpoint: Checkpoint) -> None:
        for number, record in enumerate(records, 1):
            partition.apply(record.value or b"", datetime.now(UTC), record.key)
            checkpoint.offset = record.offset + 1
            if not number % RECORDS_AT_A_TIME:
                await asyncio.sleep(0)

    def _sweep(self, partition: Partition, checkpoint: Checkpoint, now: datetime) -> None:
        """A little faster than state grows, so that a round always ends."""
        most, self._created = min(SWEEP_RECORDS + self._created, MOST_SWEPT), 0
        checkpoint.swept = partition.sweep(checkpoint.swept, most, now)
        self._next_sweep = time.monotonic() + (SWEEP_SECONDS if checkpoint.swept else SECONDS_BETWEEN_ROUNDS)
