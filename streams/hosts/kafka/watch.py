"""A worker's own look at Kafka: whether it is well, whether the topics are the same, and what is about to expire."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from typing import Any

from aiokafka import TopicPartition
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError

from streams import metrics
from streams.hosts.kafka import connect, losses, topic_ids, topics
from streams.hosts.kafka.renewal import FORBIDDEN
from streams.hosts.kafka.settings import Settings
from streams.hosts.kafka.shared import Shared
from streams.hosts.kafka.topics import TopicError
from streams.topology import INPUTS, LOG

EVERY_SECONDS = 4
LOOKS_BETWEEN_COUNTS = 15
LOOKS_UNTIL_MISSING = 3  # A broker hears of a new topic a moment after the others.
GROUPS: dict[str, dict[str, tuple[str, ...]]] = {"intake": INPUTS, "state": {"state": (LOG,)}}


async def check_inputs(stages: list[str], settings: Settings) -> None:
    """A `state` worker looks too, if its ACLs let it: a turn that was waiting must not pass a STOP that was lost."""
    for group in INPUTS if {"intake", "state"} & set(stages) else ():
        with suppress(*() if "intake" in stages else FORBIDDEN):
            await losses.check_inputs(settings, group)


class Watch:
    def __init__(self, shared: Shared, stages: list[str]) -> None:
        self._shared, self._settings, self._stages = shared, shared.settings, stages
        self._groups = {group: names for stage in stages for group, names in GROUPS.get(stage, {}).items()}
        self._ids: dict[str, str] = {}
        self._missing = 0

    async def serve(self) -> None:
        """Until it is cancelled, or a topic changes: the clients' offsets would then mean other records."""
        while True:
            with suppress(KafkaError, TimeoutError):
                async with connect.admin(self._settings) as admin, connect.consumer(self._settings) as reader:
                    for look in count():
                        async with asyncio.timeout(2 * EVERY_SECONDS):
                            await self._look(admin, reader)
                        if not look % LOOKS_BETWEEN_COUNTS:
                            with suppress(KafkaError, TimeoutError, TopicError):
                                await asyncio.wait_for(self._count_old_records(admin, reader), EVERY_SECONDS)
                        if look % LOOKS_BETWEEN_COUNTS == 1 and "intake" not in self._stages:
                            with suppress(KafkaError, TimeoutError):
                                await asyncio.wait_for(check_inputs(self._stages, self._settings), EVERY_SECONDS)
                        await asyncio.sleep(EVERY_SECONDS)
            self._shared.health.saw_kafka(well=False)
            await asyncio.sleep(1)

    async def _look(self, admin: Any, reader: Any) -> None:
        found = await topic_ids.describe(admin, self._settings)
        self._ids = found.ids | self._ids
        changed = [name for name in self._ids if found.ids.get(name) != self._ids[name]]
        self._missing = self._missing + 1 if changed else 0
        if found.ids.keys() & changed or self._missing >= LOOKS_UNTIL_MISSING:
            raise TopicError(
                f"Deleted or replaced while this worker ran: {', '.join(map(self._settings.named, changed))}. "
                "`turngate topics accept-loss --dry-run` says what is lost."
            )
        if not changed:  # Metadata can name leaders that are dead.
            await reader.end_offsets(
                [TopicPartition(self._settings.named(LOG), n) for n in range(self._shared.partitions)]
            )
        self._shared.health.saw_kafka(well=found.in_sync)

    async def _count_old_records(self, admin: Any, reader: Any) -> None:
        """Those that are unread after half of their topic's retention."""
        for group, topic in ((group, topic) for group, names in self._groups.items() for topic in names):
            name = self._settings.named(topic)
            (answer,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
            retention = next((int(each[1]) for each in answer.resources[0][4] if each[0] == "retention.ms"), -1)
            places = await topics.require(self._settings, topic)
            half = max(int(time.time() * 1000) - retention // 2, 0) if retention >= 0 else 0
            ends, young = await reader.end_offsets(places), await reader.offsets_for_times(dict.fromkeys(places, half))
            marks = await connect.group_offsets(admin, self._settings, group, places)
            old = [(young[at].offset if young[at] else ends[at]) - max(marks[at].offset, 0) for at in places]
            metrics.NEAR_EXPIRY.labels(topic).set(sum(max(each, 0) for each in old))
