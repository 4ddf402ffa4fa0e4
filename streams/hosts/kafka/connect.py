"""Every aiokafka client is made here, with the defaults that would lose or delay records overridden."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError, GroupCoordinatorNotAvailableError, KafkaError
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from schemas import limits
from streams.hosts.kafka import mends
from streams.hosts.kafka.settings import Settings
from streams.topology import Envelope

TRANSACTION_TIMEOUT_MS = 20_000
CLOSE_SECONDS = 5
# A consumer that asks a former leader for its start offset never asks who leads now, until its metadata is this old.
METADATA_AGE_MS = 10_000
# A request to a frozen broker is given up after this long. A group's members wait longer, as a rebalance may.
REQUEST_MS, GROUP_REQUEST_MS = 20_000, 40_000

mends.apply()


def _common(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.servers,
        "client_id": "turngate",
        "security_protocol": settings.security_protocol,
        "ssl_context": settings.ssl_context,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.password,
        "sasl_oauth_token_provider": settings.tokens,
    }


@asynccontextmanager
async def _started(client: Any, close: Any) -> AsyncIterator[Any]:
    try:
        await client.start()
        yield client
    finally:
        # With the broker gone, a producer tries for ever to flush, and a consumer leaks a CancelledError.
        await asyncio.gather(asyncio.wait_for(close(), CLOSE_SECONDS), return_exceptions=True)


def admin(settings: Settings) -> Any:
    client = AIOKafkaAdminClient(**_common(settings), request_timeout_ms=15_000)
    return _started(client, client.close)


def producer(settings: Settings, transactional_id: str | None = None, patient: bool = False) -> Any:
    """A `patient` one keeps a record for as long as its partition has no leader. Any other then fails."""
    client = AIOKafkaProducer(
        **_common(settings),
        enable_idempotence=True,
        transactional_id=transactional_id,
        transaction_timeout_ms=TRANSACTION_TIMEOUT_MS,
        max_request_size=limits.RECORD_BYTES,
        max_batch_size=256 * limits.KIB,
        compression_type="lz4",
        retry_backoff_ms=50,
        request_timeout_ms=REQUEST_MS,
    )
    if patient:
        client._message_accumulator._batch_ttl = math.inf

    async def close() -> None:
        try:
            await client.stop()
        finally:
            await client._sender.close()
            await client.client.close()

    return _started(client, close)


def consumer(
    settings: Settings,
    group: str | None = None,
    instance_id: str | None = None,
    fetch_wait_ms: int = 500,
    may_skip: bool = True,
) -> Any:
    """Unless it `may_skip`, it raises at an offset that the partition no longer has."""
    session_ms = int(settings.session_timeout_seconds * 1000)
    client = AIOKafkaConsumer(
        **_common(settings),
        group_id=group and settings.named(group),
        group_instance_id=instance_id,
        fetch_max_wait_ms=fetch_wait_ms,
        isolation_level="read_committed",
        auto_offset_reset="earliest" if may_skip else "none",
        metadata_max_age_ms=METADATA_AGE_MS,
        request_timeout_ms=GROUP_REQUEST_MS if group else REQUEST_MS,
        enable_auto_commit=False,
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=min(session_ms // 4, 1000),
        rebalance_timeout_ms=30_000,
    )
    return _started(client, client.stop)


async def check_group(settings: Settings, group: str) -> None:
    """Raises if the ACLs don't let this client use the group."""
    async with admin(settings) as client:
        try:
            await client.find_coordinator(settings.named(group))
        except GroupAuthorizationFailedError:
            raise GroupAuthorizationFailedError(settings.named(group)) from None
        except KafkaError:  # A new cluster has no coordinator yet.
            pass


@retry(
    retry=retry_if_exception(lambda error: getattr(error, "retriable", False)),
    stop=stop_after_delay(30),
    wait=wait_fixed(0.2),
    reraise=True,
)
async def group_offsets(admin: Any, settings: Settings, group: str, places: list[Any]) -> dict[Any, Any]:
    """By partition, the offset and its metadata. The offset is -1 if the group has none."""
    if not (marks := await admin.list_consumer_group_offsets(settings.named(group), partitions=places)):
        raise GroupCoordinatorNotAvailableError  # aiokafka drops the error of a coordinator that is loading.
    return dict(marks)


class ProducerBroken(Exception):
    """The worker's shared producer failed. Its sequence numbers can't be trusted again, so the worker exits."""

    def __str__(self) -> str:
        return f"Could not write to Kafka: {self.args[0]!r}"


async def hand_on(client: Any, settings: Settings, envelopes: Iterable[Envelope]) -> None:
    """Send outside any transaction, and wait until Kafka has it all."""
    try:
        await acknowledged(await send(client, settings, envelopes))
    except KafkaError as error:
        raise ProducerBroken(error) from error


async def send(
    client: Any, settings: Settings, envelopes: Iterable[Envelope], partition: int | None = None
) -> list[asyncio.Future[Any]]:
    """Start sending, in order. Await them before a commit: aiokafka would commit a transaction whose send failed."""
    return [
        await client.send(
            settings.named(each.topic),
            each.value,
            each.key,
            each.partition if partition is None else partition,
            headers=[("traceparent", each.traceparent.encode())] if each.traceparent else None,
        )
        for each in envelopes
    ]


async def acknowledged(sent: list[asyncio.Future[Any]]) -> None:
    for future in sent:
        await future


async def positions(client: Any) -> dict[Any, int]:
    """Of the partitions that a consumer has fetched from. It may leave them out during a rebalance."""
    with suppress(KafkaError, TimeoutError, AssertionError):
        async with asyncio.timeout(1):
            return {at: await client.position(at) for at in client.assignment() if client.highwater(at) is not None}
    return {}


async def is_behind(client: Any, ends: dict[Any, int]) -> bool:
    """Whether a consumer has yet to reach these end offsets."""
    return any([await client.position(place) < end for place, end in ends.items()])
