"""The reviews as the review topic has them, and deciding one. The console, `review` and the notifier share it.

A queue holds nothing that the topic doesn't, so any number of them can run.
"""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal
from uuid import uuid4

from aiokafka.errors import KafkaError, TopicAuthorizationFailedError
from pydantic import ValidationError
from pydantic_core import from_json

from schemas import limits
from schemas.base import Json
from schemas.events import Decision
from schemas.outputs import Review
from schemas.ring import key_of
from streams.errors import UserError
from streams.hosts.kafka import connect, topics
from streams.hosts.kafka.settings import Settings
from streams.topology import Envelope
from turngate.reviews.decisions import Decisions, Stored
from turngate.reviews.items import EDITABLE, Closed
from turngate.reviews.items import Item as Item

CLOSED_KEPT = 5000
HISTORY_KEPT = 50_000
ANSWER_SECONDS = 10
PROBE_SECONDS = 5
PATIENCE_SECONDS = 25
"""How long a person is kept waiting for Kafka, whose producer retries for ever."""
UNCONFIRMED = "Kafka did not confirm the decision, so it may or may not count. Look at the review again."

log = logging.getLogger("turngate")


@dataclass(frozen=True)
class Outcome:
    """`lost` if something else closed the review first, and `pending` if `state` has not answered yet."""

    result: Literal["won", "lost", "refused", "pending"]
    review: Review
    id: str = ""
    """Of the decision."""
    ahead: Stored | None = None
    """An earlier decision that is waiting too."""

    @property
    def sentence(self) -> str:
        r = self.review
        status = "acknowledged" if r.kind == "alert" and r.reviewer else r.status
        if self.ahead:
            return (
                f"The decision on {r.review} is stored behind one by {self.ahead.reviewer}, to {self.ahead.decision}. "
                "That one is waiting, and will win unless the gates refuse it."
            )
        return {
            "won": f"{r.review} is {status}.",
            "lost": f"{r.review} was already {status}{f' by {r.reviewer}' if r.reviewer else ''}. Nothing changed.",
            "refused": f"{r.review} is still open. {r.refused}",
            "pending": f"The decision on {r.review} is stored, and the pipeline has not applied it yet.",
        }[self.result]


class ReviewQueue:
    def __init__(self, publish: Callable[[Decision], Awaitable[None]], closed_kept: int = CLOSED_KEPT) -> None:
        self.open: dict[str, Item] = {}
        self.closed = Closed(closed_kept)
        self.decisions = Decisions(self.find)
        self.listeners: list[Callable[[Item], None]] = [self.decisions.see]
        """Called with each change."""
        self.on_dropped: Callable[[Item], None] = lambda _: None
        """Called with each closed review that is no longer kept."""
        self.heard_at: float | None = None
        """When Kafka last answered, on the monotonic clock. None for a queue that is not on Kafka."""
        self._publish = publish

    @property
    def is_cut_off(self) -> bool:
        return self.heard_at is not None and time.monotonic() - self.heard_at > 3 * PROBE_SECONDS

    def apply(self, raw: bytes | None) -> None:
        if raw is None:
            return
        try:
            item = Item.of(raw)
        except ValidationError:
            log.warning("skipped a record that is no review")
            return
        self.add(item)

    def add(self, item: Item) -> None:
        if item.status == "open":
            self.closed.pop(item.handle, None)
            self.open[item.handle] = item
        else:
            self.open.pop(item.handle, None)
            item = self.closed.keep(item)
        for listener in self.listeners:
            listener(item)
        for dropped in self.closed.trim():
            self.on_dropped(dropped)

    def forget_the_old(self) -> None:
        """Stray decisions, and reviews that closed so long ago that `state` can no longer erase their words."""
        self.decisions.forget_strays()
        for dropped in self.closed.expire(datetime.now(UTC) - limits.CLOSED_REVIEW_HORIZON):
            self.on_dropped(dropped)

    def find(self, handle: str) -> Item | None:
        return self.open.get(handle) or self.closed.get(handle)

    async def submit(self, item: Item, reviewer: str, decision: str, **values: Any) -> Decision:
        """Publish a decision, with any other fields of the event as `values`. Raises ValidationError on bad ones."""
        event = _event(item, reviewer, decision, values)
        await self._store(item, event)
        return event

    async def _store(self, item: Item, event: Decision) -> None:
        await self._publish(event)
        self.decisions.note(item.handle, event, datetime.now(UTC))

    async def decide(self, item: Item, reviewer: str, decision: str, **values: Any) -> Outcome:
        """Publish a decision, and wait to see what came of it."""
        event, answered = _event(item, reviewer, decision, values), asyncio.Event()
        latest = (self.find(item.handle) or item).review

        def listen(changed: Item) -> None:
            nonlocal latest
            if changed.handle == item.handle and not answered.is_set():
                latest = changed.review
                if latest.status != "open" or latest.decision_id == event.id:
                    answered.set()

        if latest.status == "open":
            self.listeners.append(listen)
            try:
                await self._store(item, event)
                with suppress(TimeoutError):
                    await asyncio.wait_for(answered.wait(), ANSWER_SECONDS)
            finally:
                self.listeners.remove(listen)
        if latest.status != "open":
            return Outcome("won" if latest.decision_id == event.id else "lost", latest, event.id)
        if answered.is_set():
            return Outcome("refused", latest, event.id)
        first = next(iter(self.decisions.waiting(item)), None)
        return Outcome("pending", latest, event.id, first if first and first.id != event.id else None)


def checked(item: Item, reviewer: str, decision: str, **given: object) -> dict[str, Any]:
    """What a person typed, as a decision's values. Raises UserError where `state` would only ignore the decision."""
    values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    values["reason"] = values.get("reason", "").strip() or None
    if item.owner not in (None, reviewer):
        raise UserError(f"Only {item.owner} can decide this review.")
    if decision != "approve" and item.kind == "alert":
        raise UserError("An alert holds nothing to reject or edit. Approve it, to acknowledge it.")
    if decision == "reject" and item.kind == "workflow" and not values["reason"]:
        raise UserError("Give a reason. The agent revises the values from it.")
    if decision == "edit" and item.kind not in EDITABLE:
        raise UserError("Only reply and action reviews can be edited.")
    if decision == "edit" and values.keys() - {"reason", "confirms"} != {EDITABLE[item.kind]}:
        raise UserError(f"An edit of this {item.kind} review changes its {EDITABLE[item.kind]}, and nothing else.")
    if isinstance(values.get("arguments"), str):
        values["arguments"] = _object(values["arguments"])
    try:
        _event(item, reviewer, decision, values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    return values


def json_value(text: str) -> Any:
    """Raises ValueError."""
    value = from_json(text.encode())
    json.dumps(value, allow_nan=False)
    return value


def _object(text: str) -> Json:
    try:
        value = json_value(text)
    except ValueError as error:
        raise UserError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise UserError('The arguments must be a JSON object, such as {"amount": 40}.')
    return value


def _event(item: Item, reviewer: str, decision: str, values: dict[str, Any]) -> Decision:
    about = item.review.model_dump(include={"tenant", "contact", "review"})
    return Decision.model_validate({"id": uuid4().hex, **values, **about, "reviewer": reviewer, "decision": decision})


async def publish(producer: Any, settings: Settings, event: Decision) -> None:
    envelope = Envelope("decisions", key_of(event.tenant, event.contact), event.encode())
    await connect.hand_on(producer, settings, [envelope])


@asynccontextmanager
async def following(consumer: Any, places: list[Any], take: Callable[[Any], None]) -> AsyncIterator[None]:
    """Give `take` every record up to the topic's end, and then each new one for as long as the block runs."""

    async def read() -> None:
        for records in (await consumer.getmany(timeout_ms=200, max_records=1000)).values():
            for record in records:
                take(record)

    async def follow() -> None:
        while True:
            await read()
            await asyncio.sleep(0)

    consumer.assign(places)
    ends = await consumer.end_offsets(places)
    while await connect.is_behind(consumer, ends):
        await read()
    async with asyncio.TaskGroup() as group:
        task = group.create_task(follow())
        yield
        task.cancel()


@asynccontextmanager
async def on_kafka(settings: Settings, region_of: Callable[[str], str] = lambda _: "US") -> AsyncIterator[ReviewQueue]:
    """A queue that has read both topics to their ends, and follows them. A tenant's region is that of its numbers."""
    places = await topics.require(settings, "review", "decisions")
    async with connect.producer(settings) as producer, connect.consumer(settings) as consumer:

        async def probe() -> None:
            """A consumer that has lost its broker looks just like one on a quiet topic."""
            while True:
                queue.forget_the_old()
                with suppress(KafkaError):
                    await consumer.end_offsets(places)
                    queue.heard_at = time.monotonic()
                await asyncio.sleep(PROBE_SECONDS)

        queue, caught_up = ReviewQueue(partial(publish, producer, settings), HISTORY_KEPT), asyncio.Event()
        async with following(consumer, places, lambda record: queue.apply(record.value)), asyncio.TaskGroup() as group:
            reading = _read_decisions(settings, queue.decisions, region_of, caught_up)
            tasks = [group.create_task(probe()), group.create_task(reading)]
            await caught_up.wait()
            yield queue
            for task in tasks:
                task.cancel()


async def _read_decisions(
    settings: Settings, decisions: Decisions, region_of: Callable[[str], str], caught_up: asyncio.Event
) -> None:
    """Until it is cancelled."""

    def take(record: Any) -> None:
        decisions.read(record.value, datetime.fromtimestamp(record.timestamp / 1000, UTC), region_of)

    places = await topics.require(settings, "decisions")
    try:
        async with connect.consumer(settings) as consumer, following(consumer, places, take):
            caught_up.set()
            await asyncio.Future()
    except* TopicAuthorizationFailedError:
        log.warning("stored decisions and pauses can't be shown, as this client may not read the decisions topic")
        decisions.is_readable = False
        caught_up.set()
