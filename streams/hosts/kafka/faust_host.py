"""A stage of the ring as a Faust app, in its own consumer group.

Faust would acknowledge an event whose handler failed, and commit past events that are still running. So its own
acknowledgements are off, and `Progress` commits only each partition's finished prefix. Replays are harmless: `state`
accepts one answer for each ticket.
"""

import asyncio
import tempfile
from collections import OrderedDict, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import faust
import structlog
from aiokafka.errors import KafkaError
from faust.auth import OAuthCredentials
from faust.exceptions import ConsumerNotStarted
from faust.types import TP
from faust.types.auth import CredentialsT
from pydantic import ValidationError

from schemas.ring import Lap
from streams import metrics
from streams.hosts.kafka import connect
from streams.hosts.kafka.outbox import TASK_PATIENCE_SECONDS
from streams.hosts.kafka.renewal import Stalled, Watchdog, renewing
from streams.hosts.kafka.settings import Settings
from streams.hosts.kafka.shared import Shared
from streams.stages import NEXT, outcome, step
from streams.topology import Envelope

MOST_RUNNING = 20_000
COMMIT_SECONDS = 1
DRAIN_SECONDS = 20
WATCH_SECONDS = 2
BUSY_LAPS = 500
QUEUE_SECONDS = 0.2
MOST_PATIENCE_SECONDS = 0.1

log = structlog.get_logger()


class Progress:
    """The offsets that may be committed: those before a partition's first unfinished record."""

    def __init__(self) -> None:
        self._unfinished: dict[TP, OrderedDict[int, None]] = defaultdict(OrderedDict)
        self.next: dict[TP, int] = {}
        self._committed: dict[TP, int] = {}

    def start(self, place: TP, offset: int) -> bool:
        """False for a record that has been started before."""
        if offset < self.next.get(place, 0):
            return False
        self._unfinished[place][offset] = None
        self.next[place] = offset + 1
        return True

    def finish(self, place: TP, offset: int) -> None:
        del self._unfinished[place][offset]

    def take_new(self) -> dict[TP, int]:
        offsets = {place: next(iter(self._unfinished[place]), after) for place, after in self.next.items()}
        new, self._committed = dict(offsets.items() - self._committed.items()), offsets
        return new


@dataclass
class FaustHost:
    stage: str
    shared: Shared

    def __post_init__(self) -> None:
        self._progress = Progress()
        self._running: set[asyncio.Task[None]] = set()
        self._room = asyncio.Event()
        self._failure: BaseException | None = None
        self._draining = False
        self._started = 0

    async def serve(self) -> None:
        await connect.check_group(self.shared.settings, self.stage)  # Faust would wait in silence.
        await renewing(self.stage, self.shared, self._serve_one_app)

    async def _serve_one_app(self) -> None:
        stopping = self.shared.stopping
        with tempfile.TemporaryDirectory() as folder:  # Faust insists on one, and leaves it empty.
            app = self._app = self._build(folder)
            starting, watching = asyncio.create_task(app.start()), asyncio.create_task(self._watch())
            try:
                while not stopping.is_set():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stopping.wait(), COMMIT_SECONDS)
                    if self._failure:
                        raise self._failure
                    ended = (task.exception() for task in (starting, watching) if task.done())
                    if crash := app.crash_reason or next(filter(None, ended), None):
                        raise crash if isinstance(crash, KafkaError | Stalled) else KafkaError(repr(crash))
                    await self._commit()
                self._draining = True
                if self._running:
                    await asyncio.wait(self._running, timeout=DRAIN_SECONDS)
                await self._commit()
            finally:
                self._abandon()
                starting.cancel()
                watching.cancel()
                await _stop(app)

    def _build(self, folder: str) -> faust.App:
        settings = self.shared.settings
        name, session = settings.named(self.stage), settings.session_timeout_seconds
        app = faust.App(
            name,
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_credentials=_credentials(settings),
            loop=asyncio.get_running_loop(),
            datadir=folder,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            consumer_auto_offset_reset="earliest",
            consumer_metadata_max_age_ms=connect.METADATA_AGE_MS,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            stream_buffer_maxsize=MOST_RUNNING,
            broker_session_timeout=session,
            broker_request_timeout=session + 30,
            broker_heartbeat_interval=min(session / 4, 1),
            broker_rebalance_timeout=30,
        )
        app.agent(app.topic(name, acks=False), name=self.stage)(self._agent)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)
        return app

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self.shared.health.beat(self.stage)

    async def _watch(self) -> None:
        """The stage is alive while it starts laps, has none to start, or has no room for more."""
        consumer: Any = self._app.consumer
        watchdog = Watchdog(self.shared.health)
        while True:
            started = self._started
            await asyncio.sleep(WATCH_SECONDS)
            with suppress(KafkaError, AssertionError, ConsumerNotStarted):  # Its partitions have just changed.
                busy = len(self._running) >= MOST_RUNNING or self._started - started >= BUSY_LAPS
                watchdog.check(consumer._thread._ensure_consumer(), busy)
                lag = 0
                for place in consumer.assignment():
                    if end := consumer.highwater(place):  # Without one, asking for the position could wait for ever.
                        lag += max(end - (self._progress.next.get(place) or await consumer.position(place)), 0)
                metrics.LAG.labels(self.stage).set(lag)
                idle = not lag and self._app.consumer_generation_id and not self._app.rebalancing
                if idle or started != self._started or len(self._running) >= MOST_RUNNING:
                    self.shared.health.beat(self.stage)

    async def _agent(self, stream: Any) -> None:
        """The stream's own iterator would go round the event loop for each record, and break up every batch."""
        _skip_tasks_for_each_record(self._app, stream.channel.queue)
        async for event in stream.channel:
            progress, message = self._progress, event.message
            while len(self._running) >= MOST_RUNNING:
                self._room.clear()
                await self._room.wait()
            current = progress is self._progress and message.generation_id == self._app.consumer_generation_id
            if current and not self._draining and progress.start(message.tp, message.offset):
                task = asyncio.create_task(self._handle(message, progress))
                self._running.add(task)
                self._started += 1
                task.add_done_callback(self._on_done)

    async def _handle(self, message: Any, progress: Progress) -> None:
        if sending := await self._run(message):  # Apart, so that only the lap's bytes are held while they wait.
            await sending
        progress.finish(message.tp, message.offset)

    async def _run(self, message: Any) -> asyncio.Future[None] | None:
        """A lap that is dropped is not lost: `state` ends its turn at the deadline."""
        try:
            lap = Lap.model_validate_json(message.value or b"")
        except ValidationError:
            log.error("dropped a record that is no lap", stage=self.stage, offset=message.offset)
            return None
        seconds = (lap.deadline - datetime.now(UTC)).total_seconds() if lap.deadline else 0
        queued = self.shared.policies.of(lap.tenant).agent.deadline_seconds - seconds - lap.worked
        if seconds > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    following = await self._through_the_chain(lap)
                return self.shared.outbox.put([following], self._patience(lap, queued))
        log.warning("dropped a lap that is past its deadline", stage=self.stage, turn=lap.turn.id)
        return None

    async def _through_the_chain(self, lap: Lap) -> Envelope:
        """This stage, and each next one that is chained to it."""
        shared, stage = self.shared, self.stage
        while True:
            lap.now, worked = datetime.now(UTC), lap.worked
            passed = await step(stage, lap, shared.policies, shared.clients)
            metrics.STAGE_SECONDS.labels(stage).observe(lap.worked - worked)
            if not (passed and NEXT.get(stage) in shared.chained):
                return outcome(stage, lap, passed, shared.policies)
            stage = NEXT[stage]

    def _patience(self, lap: Lap, queued: float) -> float:
        """With no queue, a reply goes on at once. One that has queued can spare a little more, to share a request."""
        if queued < QUEUE_SECONDS:
            return 0 if lap.turn.is_reply else TASK_PATIENCE_SECONDS
        return min(queued / 5, MOST_PATIENCE_SECONDS)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._room.set()
        if not task.cancelled():
            self._failure = self._failure or task.exception()  # The worker exits, with this record uncommitted.

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        """Waiting for the slowest model call would hold up the whole group, so unfinished work is done again."""
        await self._commit()
        self._abandon()

    def _abandon(self) -> None:
        self._progress = Progress()
        for task in self._running:
            task.cancel()

    async def _commit(self) -> None:
        if offsets := self._progress.take_new():
            consumer: Any = self._app.consumer
            with suppress(TimeoutError):  # The commit goes on in Faust's thread.
                await asyncio.wait_for(asyncio.shield(consumer._commit(offsets)), connect.CLOSE_SECONDS)


async def _stop(app: faust.App) -> None:
    """If Faust can't stop in time, its consumer is still closed, or it would keep its partitions from the next one."""
    consumer: Any = app.consumer
    thread = consumer._thread
    await asyncio.gather(asyncio.wait_for(app.stop(), connect.CLOSE_SECONDS), return_exceptions=True)
    if thread._consumer and thread.thread_loop.is_running():
        asyncio.run_coroutine_threadsafe(thread._consumer._client.close(), thread.thread_loop)


def _credentials(settings: Settings) -> CredentialsT | None:
    if settings.tokens:
        return OAuthCredentials(oauth_cb=settings.tokens, ssl_context=settings.ssl_context)
    if not settings.uses_sasl:
        return faust.SSLCredentials(settings.ssl_context) if settings.ssl_context else None
    return faust.SASLCredentials(
        username=settings.sasl_username,
        password=settings.password,
        ssl_context=settings.ssl_context,
        mechanism=settings.sasl_mechanism,
    )


def _skip_tasks_for_each_record(app: faust.App, buffer: Any) -> None:
    """Faust makes four tasks to put one record in the buffer, in case that blocks. It is asked to only when it may."""
    consumer: Any = app.consumer
    wait_first = consumer.wait_first

    async def put(*waits: Any, **options: Any) -> Any:
        if len(waits) != 2 or not (consumer.flow_active and app.flow_control.is_active()) or buffer.full():
            return await wait_first(*waits, **options)
        putting, suspended = waits  # Only the fetch loop waits for two things.
        suspended.close()
        return await putting

    consumer.wait_first = put
