"""Every Kafka client of Turngate, on a broker that asks for TLS, passwords and ACLs."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from streams.topology import RING, TOPICS
from tests.console.support import ENVIRONMENT, REVIEWERS, Visitor, running
from tests.deploy.secure_kafka import PASSWORD, running_secure_kafka
from tests.deploy.support import program
from tests.notifier.stand_in import SECRET, StandIn
from tests.support.cluster import Cluster, turngate
from tests.support.records import PHONE, decide, message
from tests.support.world import calls


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    program("java"), program("mvn")
    with running_secure_kafka(tmp_path_factory.mktemp("certificates")) as started:
        yield started


@pytest.fixture
def cluster(kafka, tmp_path):
    """It watches through the plaintext listener."""
    with closing(Cluster(kafka.address, tmp_path)) as cluster:
        yield cluster


def command(cluster, settings, *arguments, events=()):
    return turngate(*arguments, env=cluster.environment | settings, input="\n".join(map(json.dumps, events)))


def start_notifier(cluster, settings, url):
    environment = cluster.environment | settings | {"TURNGATE_WEBHOOK_URL": url, "TURNGATE_WEBHOOK_SECRET": SECRET}
    arguments = [sys.executable, "-m", "turngate", "notifier", "--policy", cluster.policy]
    with (cluster.folder / "notifier.log").open("w") as log:
        cluster.workers.append(
            subprocess.Popen(arguments, env=environment | {"TURNGATE_TELEGRAM_TOKEN": ""}, stderr=log)
        )


def logs(cluster):
    return "".join(log.read_text() for log in cluster.folder.glob("*.log"))


@pytest.mark.parametrize(("protocol", "mechanism"), [("SSL", None), ("SASL_PLAINTEXT", "PLAIN")])
def test_a_worker_answers(protocol, mechanism, kafka, cluster, world):
    world.write_policy(cluster.policy)
    cluster.environment |= kafka.settings(protocol, mechanism)
    cluster.create_topics(partitions=1)
    cluster.start()
    cluster.publish(message("m1"))
    assert cluster.wait_for_audits(1).endings == ["m1 SENT"]
    assert PASSWORD not in logs(cluster)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_the_other_mechanisms_work_over_tls(mechanism, kafka, cluster):
    done = command(cluster, kafka.settings("SASL_SSL", mechanism), "topics", "create", "--partitions", "1")
    assert (done.returncode, done.stdout.count("created")) == (0, len(TOPICS)), done.stderr


def test_the_strimzi_users_can_do_their_jobs_and_not_each_other_s(kafka, cluster, world):
    def user(name):
        return kafka.settings("SASL_SSL", "SCRAM-SHA-512", f"turngate-{name}")

    def toolbox(*arguments):
        done = command(cluster, user("toolbox"), *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    cluster.prefix = cluster.environment["TURNGATE_TOPIC_PREFIX"] = "turngate"
    world.write_policy(cluster.policy, tools={"refund": {"risk": "red"}}, reviewers=REVIEWERS)
    world.model = {"m1": [calls("refund"), "Thanks for waiting."]}
    cluster.create_topics(partitions=1)
    cluster.start("intake", **user("intake"))
    cluster.start("state", **user("state"), TURNGATE_INSTANCE_ID="turngate-state-0")
    cluster.start(*RING, **user("ring"))
    console = cluster.folder / "console.log", "console", "--policy", cluster.policy
    with (
        StandIn([]).served() as receiver,
        running(*console, environment=cluster.environment | ENVIRONMENT | user("console")) as console,
    ):
        start_notifier(cluster, user("notifier"), f"{receiver.url}/hook")
        assert command(cluster, user("toolbox"), "publish", "-", "--bulk", events=[message("m1")]).returncode == 0
        cluster.publish(b"unreadable")
        cluster.wait_for(lambda: receiver.hooks and cluster.outputs["dead-letter"])
        assert "refund" in toolbox("review", "list")
        visitor = Visitor(console.url).sign_in("finance")
        visitor.decide(visitor.open().rows[0], "approve")
        assert cluster.wait_for_audits(1).endings == ["m1 SENT"]

    assert "SENT" in toolbox("trace", PHONE)
    assert "Thanks for waiting." in command(cluster, user("platform"), "tail", "outbound").stdout
    for worker in cluster.workers:
        worker.terminate()
    for worker in list(cluster.workers):
        cluster.stop(worker)
    assert [text for text in (PASSWORD, "Authorization", "may not") if text in logs(cluster)] == [], logs(cluster)
    stored = kafka.contents()
    assert b"Thanks for waiting." in stored and PASSWORD.encode() not in stored

    for name, *arguments in [("ring", "publish", "-"), ("platform", "publish", "-"), ("console", "tail", "audit")]:
        done = command(cluster, user(name), *arguments, events=[decide("m1/1")])
        assert done.returncode == 1 and "ACL" in done.stderr and f"turngate-{name}" in done.stderr, done.stderr
    done = command(cluster, user("intake"), "worker", "agent", "--policy", cluster.policy)
    assert done.returncode == 1 and "ACL" in done.stderr.splitlines()[-1], done.stderr


@pytest.mark.parametrize(
    ("protocol", "mechanism", "wrong", "cause"),
    [
        ("SASL_SSL", "PLAIN", {"TURNGATE_SASL_PASSWORD": f"not-{PASSWORD}"}, "password"),
        ("SASL_SSL", "SCRAM-SHA-256", {"TURNGATE_SASL_PASSWORD": f"not-{PASSWORD}"}, "password"),
        ("SASL_SSL", "PLAIN", {"TURNGATE_SSL_CA_FILE": "stranger.crt"}, "is not trusted"),
        (
            "SSL",
            None,
            {"TURNGATE_SSL_CERT_FILE": "stranger.crt", "TURNGATE_SSL_KEY_FILE": "stranger.key"},
            "client certificate",
        ),
    ],
)
def test_a_worker_that_is_not_let_in_says_why(protocol, mechanism, wrong, cause, kafka, cluster, world):
    environment = cluster.environment | kafka.settings(protocol, mechanism) | wrong
    done = turngate("worker", "--policy", world.write_policy(cluster.policy), env=environment, cwd=kafka.folder)
    said = done.stdout + done.stderr
    assert (done.returncode, PASSWORD in said, "Traceback" in said) == (1, False, False), said
    assert cause in said.splitlines()[-1].lower()
