"""A console on the real stages and gates, in one process, with a worker that a test can stop."""

import asyncio
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count

from streams.clients import open_clients
from streams.hosts.local import LocalHost
from streams.policies import loading
from tests.console.support import ENVIRONMENT, REVIEWERS, serving
from tests.support.records import Outputs, as_bytes
from turngate.reviews.console import server, sign_in
from turngate.reviews.queue import ReviewQueue


class Pipeline:
    def __init__(self, policies):
        self.queue, self.outputs, self.url = ReviewQueue(self._publish), Outputs(), None
        self._policies, self._events, self._sent = policies, asyncio.Queue(), 0
        self._working, self._host, self._loop = asyncio.Event(), None, None
        self._working.set()

    def publish(self, *events):
        """Returns once these, and all earlier ones, have been applied."""

        async def publish():
            self._working.set()
            for event in events:
                self._put(event)
            while not self._host or self._host.events_done < self._sent:  # noqa: ASYNC110 - the host gives no signal.
                await asyncio.sleep(0.01)

        asyncio.run_coroutine_threadsafe(publish(), self._loop).result(60)

    def stop_the_worker(self):
        """Until the next `publish`."""
        self._loop.call_soon_threadsafe(self._working.clear)

    def link(self, review):
        (handle,) = [
            item.handle for item in (self.queue.open | self.queue.closed).values() if item.review.review == review
        ]
        return f"{self.url}/reviews/{handle}"

    def _put(self, event):
        self._sent += 1
        self._events.put_nowait({**event, "at": datetime.now(UTC).isoformat()})

    async def _publish(self, decision):
        self._put(decision.model_dump(mode="json"))

    def _emit(self, envelope):
        self.outputs.add(envelope.topic, envelope.value)
        if envelope.topic == "review":
            self.queue.apply(envelope.value)

    async def _work(self, _):
        async def lines():
            for number in count(1):
                event = await self._events.get()
                await self._working.wait()
                yield number, as_bytes(event)

        async with open_clients() as clients:
            self._host = LocalHost(self._policies, clients, self._emit)
            working = asyncio.create_task(self._host.run(lines()))
            yield
            working.cancel()
            with suppress(asyncio.CancelledError):
                await working


@contextmanager
def pipeline_of(world, path, **policy):
    policies = loading.load(world.write_policy(path, reviewers=REVIEWERS, **policy))
    pipeline = Pipeline(policies)
    app = server.application(
        pipeline.queue, sign_in.choose(policies.reviewers, "127.0.0.1", None, ENVIRONMENT), policies
    )
    app.cleanup_ctx.append(pipeline._work)
    with serving(app) as (pipeline.url, pipeline._loop):
        yield pipeline
