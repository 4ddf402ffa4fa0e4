"""Making the topics, and checking them before a worker starts."""

from typing import Any

from aiokafka import TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from streams.hosts.kafka import connect
from streams.hosts.kafka.settings import Settings
from streams.topology import CHANGELOG, TOPICS

DEFAULT_PARTITIONS = 12
KEYED = [name for name, topic in TOPICS.items() if topic.role != "input"]


class TopicError(Exception):
    """The topics are not as Turngate needs them, and running on would lose something."""


class TopicsMissing(TopicError):
    pass


async def create(settings: Settings, partitions: int | None, replication: int | None) -> dict[str, bool]:
    """Make the topics that are missing, and leave the others alone. Returns whether each was made."""
    async with connect.admin(settings) as admin:
        counts = await _partition_counts(admin, settings)
        fixed = _common_count(settings, counts)
        if fixed and partitions not in (None, fixed):
            raise TopicError(f"The topics have {fixed} partitions, and that can't change: state is tied to it.")
        replication = replication or min(3, len((await admin.describe_cluster())["brokers"]))
        safety = {"min.insync.replicas": str(min(2, max(1, replication - 1)))}
        new = [
            NewTopic(
                settings.named(name),
                partitions or fixed or DEFAULT_PARTITIONS,
                replication,
                topic_configs={**topic.config, **safety},
            )
            for name, topic in TOPICS.items()
            if name not in counts
        ]
        for name, code, message in (await admin.create_topics(new)).topic_errors if new else []:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise TopicError(f"Could not create {name}: {message or for_code(code).__name__}")
    return {settings.named(name): name not in counts for name in TOPICS}


async def check(settings: Settings) -> int:
    """Returns the partition count."""
    async with connect.admin(settings) as admin:
        counts = await _present(admin, settings, list(TOPICS))
        partitions = _common_count(settings, counts)
        await _check_settings(admin, settings)
    assert partitions
    return partitions


@retry(retry=retry_if_exception_type(TopicsMissing), stop=stop_after_delay(20), wait=wait_fixed(0.2), reraise=True)
async def check_new(settings: Settings) -> int:
    """Brokers hear of a topic a moment after the controller has made it."""
    return await check(settings)


async def require(settings: Settings, name: str, *others: str) -> list[TopicPartition]:
    """Checks that the topics exist, and returns the partitions of the first."""
    async with connect.admin(settings) as admin:
        counts = await _present(admin, settings, [name, *others])
    return [TopicPartition(settings.named(name), number) for number in range(counts[name])]


async def _present(admin: Any, settings: Settings, names: list[str]) -> dict[str, int]:
    counts = await _partition_counts(admin, settings)
    if missing := [settings.named(name) for name in names if name not in counts]:
        raise TopicsMissing(f"These topics are missing: {', '.join(missing)}. Run `turngate topics create`.")
    return counts


async def _partition_counts(admin: Any, settings: Settings) -> dict[str, int]:
    # All topics are listed, since asking for one by name can make a broker create it with the wrong settings.
    found = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
    return {name: found[settings.named(name)] for name in TOPICS if settings.named(name) in found}


def _common_count(settings: Settings, counts: dict[str, int]) -> int | None:
    """Input topics may have any count, as `intake` re-keys what it reads."""
    keyed = {settings.named(name): counts[name] for name in KEYED if name in counts}
    if len(set(keyed.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in keyed.items())
        raise TopicError(f"These topics must have equal partition counts, but {listed}.")
    return next(iter(keyed.values()), None)


async def _check_settings(admin: Any, settings: Settings) -> None:
    """For topics made by other means: the two settings whose defaults lose state or stop a partition."""
    wanted = {settings.named(name): TOPICS[name].config for name in KEYED}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in wanted]
    for response in await admin.describe_configs(resources):
        for code, message, _, name, entries in response.resources:
            if code:
                kind = TopicsMissing if code == UnknownTopicOrPartitionError.errno else TopicError
                raise kind(f"Could not read the settings of {name}: {message or for_code(code).__name__}")
            config, need = {entry[0]: entry[1] for entry in entries}, wanted[name]
            must_match = name == settings.named(CHANGELOG) or need["cleanup.policy"] == "delete"
            if must_match and config["cleanup.policy"] != need["cleanup.policy"]:
                raise TopicError(f"{name} must have cleanup.policy={need['cleanup.policy']}.")
            if int(config["max.message.bytes"]) < int(need["max.message.bytes"]):
                raise TopicError(f"{name} must have max.message.bytes of {need['max.message.bytes']} or more.")
