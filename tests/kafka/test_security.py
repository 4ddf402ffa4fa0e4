"""Every Kafka client of Turngate, on a broker that asks for TLS, passwords and ACLs."""

import base64
import json
import subprocess
import sys
import time
from contextlib import closing

import pytest
from aiohttp import web

from streams.topology import RING, TOPICS
from tests.console.support import ENVIRONMENT, REVIEWERS, Visitor, running
from tests.deploy.secure_kafka import PASSWORD, running_secure_kafka
from tests.deploy.support import program
from tests.notifier.stand_in import SECRET, StandIn
from tests.support.cluster import Cluster, turngate
from tests.support.records import PHONE, decide, message
from tests.support.serving import in_a_thread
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


def token(scope):
    claims = {"sub": "root", "scope": scope, "iat": int(time.time()), "exp": int(time.time()) + 3600}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims))
    return b".".join((*parts, b"")).decode()


def test_a_worker_signs_in_with_a_token_that_it_fetches_or_reads(kafka, cluster, world):
    grants = []

    async def grant(request):
        grants.append(dict(await request.post()))
        if request.headers["Authorization"] != f"Basic {base64.b64encode(f'root:{PASSWORD}'.encode()).decode()}":
            return web.json_response({"error": "invalid_client"}, status=401)
        return web.json_response({"access_token": token(grants[-1]["scope"]), "expires_in": 3600})

    app, file = web.Application(), cluster.folder / "token"
    app.router.add_post("/token", grant)
    world.write_policy(cluster.policy)
    cluster.create_topics(partitions=1)
    with in_a_thread(app) as (url, _):
        fetched = kafka.settings("SASL_SSL", "OAUTHBEARER") | {"TURNGATE_SASL_TOKEN_URL": f"{url}/token"}
        cluster.start(**fetched, TURNGATE_SASL_SCOPE="kafka", TURNGATE_SASL_EXTENSIONS="logicalCluster=lkc-1")
        cluster.publish(message("m1"))
        assert cluster.wait_for_audits(1).endings == ["m1 SENT"]
        assert grants == [{"grant_type": "client_credentials", "scope": "kafka"}]
        refused = command(cluster, fetched | {"TURNGATE_SASL_PASSWORD": "wrong"}, "tail", "audit")
        assert refused.stderr == "TURNGATE_SASL_TOKEN_URL gave no token (HTTP 401).\n"

    from_file = fetched | {"TURNGATE_SASL_TOKEN_URL": "", "TURNGATE_SASL_TOKEN_FILE": str(file)}
    for scope, said in (("kafka", '"SENT"'), ("mail", "refused the token")):
        file.write_text(f"{token(scope)}\n")
        done = command(cluster, from_file, "tail", "audit")
        assert said in done.stdout + done.stderr, done.stderr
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
    blind = command(cluster, user("notifier"), "review", "list")
    assert (blind.returncode, "may not read the decisions topic" in blind.stderr) == (0, True), blind.stderr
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
