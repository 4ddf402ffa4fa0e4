"""Topics that are deleted, and records that expire unread. The workers stop, and one command lets them go on."""

import asyncio
import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.hosts.kafka import watch
from streams.hosts.kafka.losses import Loss
from streams.hosts.kafka.settings import Settings
from tests.kafka.test_watching import metric
from tests.support.broker import free_port
from tests.support.cluster import Cluster
from tests.support.records import PHONE, TEMPLATES, as_bytes, event, message

STAGES = ("intake", "state")
BLOCKED = "PRE_GATE_BLOCKED CONTACT_OPTED_OUT"


class Installation:
    """One partition. Ann has opted out, and the worker's local copy is in `disk`."""

    def __init__(self, cluster, world):
        self.cluster, self.admin = cluster, AdminClient({"bootstrap.servers": cluster.servers})
        world.write_policy(cluster.policy)
        cluster.create_topics(partitions=1)
        self.worker = cluster.start(*STAGES, state_dir="disk")
        cluster.publish(message("stop", "STOP", contact="ann"))
        cluster.wait_for_audits(1)

    def replace(self, topic):
        name = self.cluster.topic(topic)
        self.admin.delete_topics([name])[name].result()
        self.cluster.wait_for(lambda: name not in self.admin.list_topics(timeout=60).topics)
        assert f"created {name}" in self.cluster.command("topics", "create").stdout

    def expire(self, topic):
        for done in self.admin.delete_records([TopicPartition(self.cluster.topic(topic), 0, OFFSET_END)]).values():
            done.result()

    def end_of(self, topic):
        with closing(Consumer({"bootstrap.servers": self.cluster.servers, "group.id": "probe"})) as probe:
            return probe.get_watermark_offsets(TopicPartition(self.cluster.topic(topic), 0))[1]

    def accept(self, disk, *options):
        self.cluster.environment["TURNGATE_STATE_DIR"] = disk
        done = self.cluster.command("topics", "accept-loss", *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def opted_out(self):
        return [json.loads(line)["contact"] for line in self.cluster.command("opt-outs", "export").stdout.splitlines()]


@pytest.fixture
def it(cluster, world):
    return Installation(cluster, world)


def test_a_replaced_changelog_replays_nothing_and_opt_outs_come_back_from_the_log_and_the_copy(it, cluster):
    it.expire("contact-log")  # So only the copy knows of Ann.
    slow_clock = message("stop", "STOP", contact="bob", at="2020-01-01T00:00:00Z")
    cluster.publish(event("contact", contact="bob", opted_out=False, at="2021-01-01T00:00:00Z"), slow_clock)
    cluster.publish(message("stop", "STOP", contact="cy", at="2020-01-01T00:00:00Z"))
    cluster.publish(message("start", "START", contact="cy"), event("contact", "later", "di", opted_out=True))
    cluster.wait_for_audits(4)
    cluster.stop(it.worker)
    it.replace("changelog")

    for disk in ("disk", "empty"):
        said = cluster.refusal(*STAGES, state_dir=disk)
        assert f"{cluster.topic('changelog')} was replaced" in said and "topics accept-loss" in said
    assert "Opt-outs salvaged: 3." in it.accept("empty")
    assert "is from an earlier" in cluster.refusal("state", state_dir="disk")
    assert "The copy is now" in it.accept("disk")
    cluster.start(state_dir="disk")
    cluster.publish(*(message(name, contact=name) for name in ("ann", "bob", "cy", "di")))

    outputs = cluster.wait_for_audits(8)
    assert sorted(outputs.endings[4:]) == [f"ann {BLOCKED}", f"bob {BLOCKED}", "cy SENT", f"di {BLOCKED}"]
    assert len(outputs.texts) == 5


def test_a_replaced_contact_log_stops_a_running_worker_and_none_of_its_events_is_skipped(it, cluster):
    cluster.workers.remove(it.worker)  # It may exit at any moment.
    try:
        it.replace("contact-log")
    finally:
        cluster.workers.append(it.worker)
    assert "accept-loss" in cluster.last_words(it.worker)
    intake = cluster.start("intake")
    cluster.publish(*(message("stop", "STOP", contact=name) for name in ("bob", "cy")))  # Past the old offset.
    cluster.wait_for(lambda: it.end_of("contact-log") == 2)
    cluster.stop(intake)

    assert f"{cluster.topic('contact-log')} was replaced" in cluster.refusal("state", state_dir="disk")
    it.accept("disk")
    cluster.start("state", state_dir="disk")

    assert cluster.wait_for_audits(3).texts == [TEMPLATES.opt_out] * 3
    assert it.opted_out() == ["ann", "bob", "cy"]


def test_a_stop_that_expired_unread_stops_the_workers_until_that_is_accepted(it, cluster):
    cluster.stop(it.worker)
    cluster.publish(message("lost", "STOP", contact="bob"))
    it.expire("inbound")
    gap = f"Offsets 1 to 1 of {cluster.topic('inbound')}, partition 0, expired"
    assert gap in it.accept("disk", "--dry-run")
    assert gap in cluster.refusal("state", state_dir="disk")
    it.accept("disk")

    intake = cluster.start("intake")
    cluster.publish(message("lost", "STOP", contact="cy"))
    cluster.wait_for(lambda: it.end_of("contact-log") == 2)
    cluster.stop(intake)
    it.expire("contact-log")
    assert f"Offsets 1 to 1 of {cluster.topic('contact-log')}" in cluster.refusal("state", state_dir="disk")
    it.accept("disk")

    cluster.start(*STAGES, state_dir="disk")
    cluster.publish(message("next", "STOP", contact="di"))
    assert cluster.wait_for_audits(2).endings == ["stop HANDLED", "next HANDLED"]


def test_a_running_state_worker_stops_at_a_stop_that_expired_while_intake_was_down(it, cluster, monkeypatch):
    cluster.stop(it.worker)
    monkeypatch.setattr(watch, "EVERY_SECONDS", 1)
    monkeypatch.setattr(watch, "LOOKS_BETWEEN_COUNTS", 2)
    settings, looks = Settings(bootstrap_servers=cluster.servers, topic_prefix=cluster.prefix), asyncio.Queue()
    health = SimpleNamespace(saw_kafka=lambda well: looks.put_nowait(well))

    async def lose_one_meanwhile():
        watching = asyncio.create_task(
            watch.Watch(SimpleNamespace(settings=settings, partitions=1, health=health), ["state"]).serve()
        )
        for _ in range(3):
            await asyncio.wait_for(looks.get(), 60)
        cluster.publish(message("lost", "STOP", contact="bob"))
        it.expire("inbound")
        await asyncio.wait_for(watching, 60)

    with pytest.raises(Loss, match="Offsets 1 to 1"):
        asyncio.run(lose_one_meanwhile())


def test_a_replaced_input_topic_is_noticed_and_an_expired_transaction_marker_is_no_loss(it, cluster):
    producer = Producer({"bootstrap.servers": cluster.servers, "transactional.id": cluster.prefix})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(cluster.topic("inbound"), as_bytes(message("help", "HELP")))
    producer.commit_transaction(60)
    with closing(Consumer({"bootstrap.servers": cluster.servers, "group.id": cluster.topic("intake")})) as group:
        place = TopicPartition(cluster.topic("inbound"), 0, 2)
        cluster.wait_for(lambda: group.committed([place])[0].offset == 3)
        cluster.stop(it.worker)
        group.commit(offsets=[place], asynchronous=False)  # Where the first release would have left it.
    it.expire("inbound")
    worker = cluster.start(*STAGES, state_dir="disk")
    cluster.publish(message("again", "HELP"))
    cluster.wait_for_audits(3)
    cluster.stop(worker)

    it.replace("inbound")
    assert f"{cluster.topic('inbound')} was replaced" in cluster.refusal("state", state_dir="disk")


def test_an_export_has_each_opt_out_in_force_with_its_proof_and_another_installation_imports_it(it, cluster, world):
    cluster.publish(message("m1", "Stop please", contact="(202) 555-0143", channel="whatsapp"))
    cluster.publish(
        message("m2", "STOP", contact="bob", at="2020-01-01T00:00:00Z"), message("m3", "START", contact="bob")
    )
    cluster.wait_for_audits(4)
    exported = cluster.command("opt-outs", "export").stdout
    events = [json.loads(line) for line in exported.splitlines()]
    assert [(each["contact"], each["proof"]) for each in events] == [
        (PHONE, {"at": events[0]["at"], "text": "Stop please", "channel": "whatsapp"}),
        ("ann", {"at": events[1]["at"], "text": "STOP", "channel": "sms"}),
    ]

    with closing(Cluster(cluster.servers, cluster.folder)) as other:
        other.create_topics(partitions=1)
        other.start(*STAGES)
        assert other.command("publish", "-", input=exported).returncode == 0
        done = other.command("opt-outs", "confirm", "-", "--opaque-ids", "--policy", other.policy, input=exported)
        assert done.stdout == "2 of 2 contacts are opted out.\n"


def test_records_that_are_unread_at_half_their_retention_are_counted(cluster, world):
    world.write_policy(cluster.policy)
    cluster.create_topics(partitions=1)
    producer, port = Producer({"bootstrap.servers": cluster.servers}), free_port()
    for days in (5, 4, 3, 0):  # Of the 7 that it keeps. With no `state`, `bulk` is never read.
        producer.produce(
            cluster.topic("bulk"), as_bytes(message("m")), timestamp=int(time.time() - days * 86400) * 1000
        )
    assert producer.flush(60) == 0
    reader = Consumer({"bootstrap.servers": cluster.servers, "group.id": cluster.topic("state")})
    cluster.publish(b"{}", topic="contact-log")
    with closing(reader):
        reader.commit(offsets=[TopicPartition(cluster.topic("contact-log"), 0, 0)], asynchronous=False)
    cluster.start("intake", TURNGATE_METRICS_PORT=str(port))

    cluster.wait_for(lambda: metric(port, "records_near_expiry", topic="bulk"))
    assert metric(port, "records_near_expiry") == 2
