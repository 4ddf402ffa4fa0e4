import asyncio

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from streams.hosts.kafka import topics
from streams.hosts.kafka.settings import Settings
from streams.topology import TOPICS
from tests.support.records import message


@pytest.fixture
def admin(cluster, world):
    world.write_policy(cluster.policy)
    return AdminClient({"bootstrap.servers": cluster.servers})


def refusal(cluster):
    done = cluster.command("worker", "--policy", cluster.policy)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def grow(admin, cluster, *names):
    for done in admin.create_partitions([NewPartitions(cluster.topic(name), 5) for name in names]).values():
        done.result()


def test_a_worker_names_missing_topics_and_exits(cluster, admin):
    said = refusal(cluster)
    assert cluster.topic("inbound") in said
    assert "turngate topics create" in said


def test_create_makes_only_what_is_missing_and_keeps_the_partition_count(cluster, admin):
    cluster.create_topics()
    admin.delete_topics([cluster.topic("verify")])[cluster.topic("verify")].result()

    lines = cluster.command("topics", "create").stdout.splitlines()

    assert [line for line in lines if line.startswith("created")] == [f"created {cluster.topic('verify')}"]
    found = admin.list_topics().topics
    assert {len(found[cluster.topic(name)].partitions) for name in TOPICS} == {3}
    assert "can't change" in cluster.command("topics", "create", "--partitions", "4").stderr


def test_a_worker_refuses_unequal_partition_counts(cluster, admin):
    cluster.create_topics()
    grow(admin, cluster, "changelog")
    assert f"{cluster.topic('changelog')} has 5" in refusal(cluster)


def test_a_worker_refuses_a_changelog_that_would_expire(cluster, admin):
    cluster.create_topics()
    expire = ConfigEntry("cleanup.policy", "compact,delete", incremental_operation=AlterConfigOpType.SET)
    changelog = ConfigResource("topic", cluster.topic("changelog"), incremental_configs=[expire])
    admin.incremental_alter_configs([changelog])[changelog].result()
    assert "must have cleanup.policy=compact" in refusal(cluster)


def test_a_worker_refuses_state_that_was_written_with_fewer_partitions(cluster, admin):
    cluster.create_topics()
    worker = cluster.start("intake", "state")
    cluster.publish(message("m1", "STOP"))
    cluster.wait_for_audits(1)
    cluster.stop(worker)
    grow(admin, cluster, *TOPICS)
    assert "written with 3" in refusal(cluster)


def test_creating_waits_until_the_brokers_have_heard_of_the_topics(broker, cluster, monkeypatch):
    settings, really = Settings(bootstrap_servers=broker, topic_prefix=cluster.prefix), topics._partition_counts
    asyncio.run(topics.create(settings, 2, None))
    stale = [{}, {}]

    async def behind(*arguments):
        return stale.pop() if stale else await really(*arguments)

    monkeypatch.setattr(topics, "_partition_counts", behind)
    assert (asyncio.run(topics.check_new(settings)), stale) == (2, [])
