"""One reader of the review topic for the queue and every announcer, and their offsets in Kafka."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

import structlog
from aiokafka.errors import KafkaError
from pydantic import ValidationError

from streams.hosts.kafka import connect, topics
from streams.hosts.kafka.settings import Settings
from turngate.reviews.notifier.announcer import Announcer, Destination, Offsets
from turngate.reviews.queue import Item, ReviewQueue, following, publish

log = structlog.get_logger()


class Feed:
    def __init__(self, queue: ReviewQueue, announcers: list[Announcer]) -> None:
        self.queue, self.announcers = queue, announcers

    def apply(self, raw: bytes | None, partition: int, offset: int) -> None:
        if raw is None:
            return
        try:
            item = Item.of(raw)
        except ValidationError:
            log.warning("unreadable review skipped", partition=partition, offset=offset)
            return
        before = self.queue.open.get(item.handle)
        is_news = not before or bool(item.review.escalated_at and not before.review.escalated_at)
        self.queue.add(item)
        for announcer in self.announcers:
            announcer.see(item, is_news, partition, offset)


@asynccontextmanager
async def on_kafka(settings: Settings, destinations: list[Destination]) -> AsyncIterator[Feed]:
    """A feed that follows the topic, once it has read to its end so that nothing already closed is announced."""
    places = await topics.require(settings, "review", "decisions")
    async with connect.producer(settings) as producer, connect.consumer(settings) as reader, AsyncExitStack() as stack:
        queue, announcers = ReviewQueue(partial(publish, producer, settings)), []
        for destination in destinations:
            group = await stack.enter_async_context(connect.consumer(settings, f"notifier.{destination.name}"))
            announcers.append(await _resume(destination, queue, group, places))
        feed = Feed(queue, announcers)
        async with following(reader, places, lambda record: feed.apply(record.value, record.partition, record.offset)):
            yield feed


async def _resume(destination: Destination, queue: ReviewQueue, group: Any, places: list[Any]) -> Announcer:
    """The group's consumer fetches nothing. It only holds the offsets."""
    group.assign(places)
    group.pause(*places)

    async def save(offsets: Offsets) -> None:
        try:
            await group.commit({places[partition]: offset for partition, offset in offsets.items()})
        except KafkaError as error:
            log.warning("progress not saved", destination=destination.name, why=repr(error))

    return Announcer(destination, queue, {p.partition: await group.committed(p) or 0 for p in places}, save)
