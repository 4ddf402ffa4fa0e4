"""What the broker itself says: the proof that a fault struck where it was aimed."""

import asyncio
from contextlib import closing, contextmanager

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError as AdminError
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from tests.support.cluster import PATIENCE_SECONDS

PARTITIONS = 4


class Probe:
    def __init__(self, cluster):
        self._cluster = cluster
        # The clients would report each attempt to reach a broker that has been killed.
        self.settings = {"bootstrap.servers": cluster.servers, "log_level": 0, "reconnect.backoff.max.ms": 500}

    def consumer(self, places, committed=True):
        """`places` are topics, each with a partition and the offset to start at."""
        level = "read_committed" if committed else "read_uncommitted"
        options = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 50}
        consumer = Consumer({**self.settings, **options, "group.id": "probe", "isolation.level": level})
        consumer.assign([TopicPartition(self._cluster.topic(topic), *place) for topic, *place in places])
        return consumer

    def read(self, topic, partition, start=OFFSET_BEGINNING, committed=True):
        """To the end of the partition."""
        with closing(self.consumer([(topic, partition, start)], committed)) as consumer:
            while True:
                record = consumer.poll(PATIENCE_SECONDS)
                assert record is not None, f"{topic} could not be read"
                if not record.error():
                    yield record
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    return

    @contextmanager
    def open_transactions(self, topic):
        """Yields a function that gives, by partition, the first offset that is neither committed nor aborted."""
        places = [TopicPartition(self._cluster.topic(topic), number) for number in range(PARTITIONS)]

        def ends(consumer):
            return [consumer.get_watermark_offsets(place, PATIENCE_SECONDS)[1] for place in places]

        def unsettled():
            pairs = enumerate(zip(ends(everything), ends(committed), strict=True))
            return {partition: stable for partition, (written, stable) in pairs if stable < written}

        with closing(self.consumer([], committed=False)) as everything, closing(self.consumer([])) as committed:
            yield unsettled

    def was_aborted(self, topic, partition, offset):
        """For a record whose transaction has ended."""
        there, visible = (next(self.read(topic, partition, offset, committed), None) for committed in (False, True))
        return there.offset() == offset and (visible is None or visible.offset() > offset)

    def members(self, stage):
        """How many workers share a stage's partitions. None during a rebalance."""

        async def describe():
            admin = AIOKafkaAdminClient(bootstrap_servers=self._cluster.servers)
            try:
                await admin.start()
                (response,) = await admin.describe_consumer_groups([self._cluster.topic(stage)])
            finally:
                await admin.close()
            return response.to_object()["groups"][0]

        try:
            group = asyncio.run(describe())
        except AdminError:
            return None
        return len(group["members"]) if group["state"] == "Stable" else None

    def configure(self, topic, settings):
        entries = [ConfigEntry(*pair, incremental_operation=AlterConfigOpType.SET) for pair in settings.items()]
        resource = ConfigResource("topic", self._cluster.topic(topic), incremental_configs=entries)
        admin = AdminClient(self.settings)
        admin.incremental_alter_configs([resource])[resource].result()
