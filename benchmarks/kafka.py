"""The broker, and the harness's own clients. They use librdkafka, which costs the shared cores little."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from benchmarks.report import VoidRun
from benchmarks.sizes import PARTITIONS, PATIENCE_SECONDS
from tests.support import broker as untyped

test_broker: Any = untyped


@contextmanager
def broker() -> Iterator[str]:
    """Yields the bootstrap servers."""
    if named := os.environ.get("TURNGATE_TEST_BOOTSTRAP_SERVERS"):
        yield named
    elif test_broker.can_start():
        with test_broker.running_broker() as started:
            yield started.address
    else:
        raise VoidRun("No Kafka: install Java 17 and Maven, or set TURNGATE_TEST_BOOTSTRAP_SERVERS.")


@dataclass(frozen=True)
class Written:
    """A stretch of one topic."""

    records: list[tuple[bytes, bytes | None]]
    wire_bytes: int
    """As the broker serves it: compressed, with batch headers and transaction markers."""

    @property
    def raw_bytes(self) -> int:
        return sum(len(key) + len(value or b"") for key, value in self.records)


class Topics:
    """The topics under one fresh prefix, by their short names."""

    def __init__(self, servers: str) -> None:
        self.servers, self.prefix = servers, f"benchmark-{token_hex(4)}"
        self._common: dict[str, Any] = {"bootstrap.servers": servers, "socket.nagle.disable": True, "log_level": 2}
        self.admin = AdminClient(self._common)
        self._asker = self.consumer({})

    def named(self, topic: str) -> str:
        return f"{self.prefix}.{topic}"

    def writer(self, in_bulk: bool = False) -> "Writer":
        batching = {"linger.ms": 100, "compression.type": "lz4"} if in_bulk else {"linger.ms": 0}
        return Writer(self, Producer({**self._common, "enable.idempotence": True, **batching}))

    def consumer(self, starts: dict[str, list[int]], **settings: Any) -> Consumer:
        reading = {"isolation.level": "read_committed", "fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 10}
        consumer = Consumer(
            {**self._common, "group.id": self.prefix, "enable.auto.commit": False, **reading, **settings}
        )
        consumer.assign(
            [TopicPartition(self.named(topic), *place) for topic in starts for place in enumerate(starts[topic])]
        )
        return consumer

    def ends(self, topic: str) -> list[int]:
        places = [TopicPartition(self.named(topic), number) for number in range(PARTITIONS)]
        return [self._asker.get_watermark_offsets(place, timeout=PATIENCE_SECONDS)[1] for place in places]

    def read(self, topic: str, starts: list[int]) -> Written:
        """From these offsets to the end."""
        records: list[tuple[bytes, bytes | None]] = []
        received: list[int] = []
        settings = {
            "enable.partition.eof": True,
            "statistics.interval.ms": 50,
            "stats_cb": lambda text: received.append(orjson.loads(text)["rx_bytes"]),
        }
        unfinished, deadline = set(range(PARTITIONS)), time.monotonic() + PATIENCE_SECONDS
        with closing(self.consumer({topic: starts}, **settings)) as consumer:
            while unfinished:
                if time.monotonic() > deadline:
                    raise VoidRun(f"Could not read {topic} to its end.")
                for record in consumer.consume(5000, 0.05):
                    if not (error := record.error()):
                        records.append((record.key() or b"", record.value()))
                    elif error.code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(record.partition())
            received.clear()
            while not received:
                consumer.poll(0.05)
        return Written(records, received[-1])

    def delete(self) -> None:
        self._asker.close()
        if names := [name for name in self.admin.list_topics(timeout=30).topics if name.startswith(self.prefix)]:
            for deleted in self.admin.delete_topics(names).values():
                deleted.result()


class Writer:
    def __init__(self, topics: Topics, producer: Producer) -> None:
        self._topics, self._producer = topics, producer

    def send(self, topic: str, key: bytes, value: bytes, partition: int = -1) -> None:
        while True:
            try:
                return self._producer.produce(self._topics.named(topic), value, key, partition)
            except BufferError:
                self._producer.poll(0.05)

    def flush(self) -> None:
        if self._producer.flush(PATIENCE_SECONDS):
            raise VoidRun("The broker did not take the load.")
