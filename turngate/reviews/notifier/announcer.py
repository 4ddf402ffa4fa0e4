"""Delivers to one destination, and keeps that destination's place in the review topic."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Protocol

import structlog

from turngate.reviews.notifier import metrics
from turngate.reviews.notifier.schedule import Schedule
from turngate.reviews.queue import Item, ReviewQueue

log = structlog.get_logger()

TICK_SECONDS = 0.25
SAVE_SECONDS = 60
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0

Offsets = dict[int, int]


class Undelivered(Exception):
    """Its text is logged, so it holds no secret and no customer's text."""

    def __init__(self, why: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(why)
        self.status, self.retry_after = status, retry_after


class Destination(Protocol):
    name: str

    def wants(self, item: Item) -> bool: ...
    async def send_review(self, item: Item) -> None: ...
    async def send_summary(self, items: list[Item]) -> None: ...


async def back_off(failures: int, error: Undelivered) -> None:
    longest = min(FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 20), LONGEST_RETRY_SECONDS)
    await asyncio.sleep(max(error.retry_after, random.uniform(longest / 2, longest)))


class Announcer:
    def __init__(
        self, destination: Destination, queue: ReviewQueue, saved: Offsets, save: Callable[[Offsets], Awaitable[None]]
    ) -> None:
        self._destination, self._queue, self._save = destination, queue, save
        self._read_to = dict(saved)
        self._untold: dict[str, tuple[int, int]] = {}
        self._schedule, self._summary_first = Schedule(), False
        self._delivered, self._failed = (metrics.DELIVERIES.labels(destination.name, each) for each in ("ok", "error"))
        metrics.OWED.labels(destination.name).set_function(lambda: len(self._untold))

    def see(self, item: Item, is_news: bool, partition: int, offset: int) -> None:
        """Take a review's record. `is_news` marks the first that the topic still has, and its escalation."""
        if offset < self._read_to.get(partition, 0):
            return
        self._read_to[partition] = offset + 1
        if item.status != "open":
            self._untold.pop(item.handle, None)
            self._schedule.drop(item.handle)
        elif is_news and (item.urgency == "immediate" or item.kind == "workflow") and self._destination.wants(item):
            self._untold.setdefault(item.handle, (partition, offset))
            self._schedule.drop(item.handle)
            self._schedule.add(item, monotonic())

    async def run(self) -> None:
        """Never gives up. Each try starts from what is open then, so a long outage ends in a summary."""
        failures, saved_at = 0, monotonic()
        while True:
            try:
                told = await self._deliver_next()
            except Undelivered as error:
                failures += 1
                self._failed.inc()
                log.warning("not delivered", destination=self._destination.name, why=str(error), failures=failures)
                await back_off(failures, error)
                continue
            # Saving while idle keeps Kafka from expiring the offsets.
            if told or monotonic() - saved_at > SAVE_SECONDS:
                await self._save(self._place())
                failures, saved_at = 0, monotonic()
            if told:
                self._delivered.inc()
                log.info("announced", destination=self._destination.name, reviews=told)
            else:
                await asyncio.sleep(TICK_SECONDS)

    async def _deliver_next(self) -> int:
        """Summaries and single reviews alternate, so that one which keeps failing can't hold up the other."""
        single = self._schedule.next_single(monotonic())
        handles = self._schedule.next_summary(monotonic())
        self._summary_first = not self._summary_first
        if handles and (self._summary_first or not single):
            await self._destination.send_summary([self._queue.open[handle] for handle in handles])
            self._schedule.summarised(handles, monotonic())
        elif single:
            handles = [single]
            self._schedule.tried(single)
            await self._destination.send_review(self._queue.open[single])
            self._schedule.sent(single, monotonic())
        for handle in handles:
            self._untold.pop(handle, None)
        return len(handles)

    def _place(self) -> Offsets:
        """In each partition, the offset of the first review that is not yet announced, or else the end."""
        place = dict(self._read_to)
        for partition, offset in self._untold.values():
            place[partition] = min(place[partition], offset)
        return place
