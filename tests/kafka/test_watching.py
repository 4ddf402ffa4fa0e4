"""What a worker shows of itself, and how `bulk` gives way."""

import asyncio
import json
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streams.hosts.kafka import health
from streams.hosts.kafka.store import DiskStore
from tests.support.broker import free_port
from tests.support.records import event, message, task
from tests.support.world import Held, Http, calls


def get(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as page:
            return page.status, page.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""


def metric(port, name, **labels):
    samples = (each for family in text_string_to_metric_families(get(port, "/metrics")[1]) for each in family.samples)
    return sum(
        each.value for each in samples if each.name == f"turngate_{name}" and labels.items() <= each.labels.items()
    )


@pytest.fixture
def port():
    return free_port()


def test_metrics_count_what_happened_and_logs_hold_no_text(cluster, world, port):
    cluster.environment["CRM_TOKEN"] = token = "very/secret-token"
    tools = {"book": {"risk": "green", "headers": {"Authorization": "Bearer ${CRM_TOKEN}"}}, "pay": {}}
    world.write_policy(cluster.policy, tools=tools, gates={"ai_tells": {"mode": "shadow", "phrases": ["kindly"]}})
    counted = {"choices": [{"message": {"content": "Kindly wait."}}], "usage": {"prompt_tokens": 70}}
    world.model = {
        "shadow": [Http(200, counted)],
        "book": [calls("book"), calls("made-up"), "Sorry, I couldn't book that."],
        "held": [calls("pay")],
        "down": [Http(400)],
        "slow": [Held("Never.")],
    }
    world.tools = {"book": [Http(403, {"error": f"{token} may not book"})]}
    cluster.create_topics()
    worker = cluster.start(TURNGATE_METRICS_PORT=str(port))
    cluster.publish(event("contact", contact="out", opted_out=True), b"Private words")
    cluster.publish(*(message(name, "Private words", contact=name) for name in (*world.model, "out")))
    cluster.publish(message("behind", contact="slow"))
    outputs = cluster.wait_for_audits(4)
    cluster.wait_for(lambda: metric(port, "oldest_review_age_seconds") and metric(port, "turns_in_flight") == 2)

    for name, labels, value in [
        ("turns_total", {"status": "FAILED", "reason": "MODEL_UNAVAILABLE"}, 1),
        ("verdicts_total", {"gate": "ai_tells", "verdict": "redraft", "mode": "shadow"}, 1),
        ("verdicts_total", {"gate": "opt_out", "verdict": "block", "mode": "enforce"}, 1),
        ("actions_total", {"tool": "book", "outcome": "failed"}, 1),
        ("actions_total", {"tool": "(other)", "outcome": "refused"}, 1),
        ("model_calls_saved_total", {}, 1),
        ("model_calls_total", {"role": "agent", "outcome": "ok"}, 5),
        ("model_calls_total", {"outcome": "error"}, 1),
        ("model_tokens_total", {"kind": "prompt"}, 70),
        ("unreadable_events_total", {"reason": "MALFORMED_EVENT"}, 1),
        ("reply_seconds_count", {}, 3),
        ("turns_in_flight", {"state": "waiting"}, 1),
        ("open_reviews", {}, 1),
        ("partitions", {"state": "ready"}, 3),
    ]:
        assert metric(port, name, **labels) == value, (name, labels)
    assert get(port, "/livez")[0] == get(port, "/readyz")[0] == 200
    lines = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert [line["turn"] for line in lines if line["event"] == "turn failed"] == ["down"]
    assert "Private" not in worker.log.read_text()
    told = world.prompts["book"][1].body["messages"][-1]["content"]
    assert "may not book" in told
    assert token not in told + str(outputs.topics)


def test_a_worker_is_not_ready_until_its_partitions_are_restored(cluster, world, port):
    world.write_policy(cluster.policy)
    cluster.create_topics(partitions=1)
    in_the_way = DiskStore(cluster.folder / "disk" / cluster.prefix / "0")
    cluster.start("state", state_dir="disk", TURNGATE_METRICS_PORT=str(port), TURNGATE_INSTANCE_ID="state-0")
    cluster.wait_for(
        lambda: metric(port, "partitions", state="restoring") and metric(port, "partition_recoveries_total")
    )
    assert (get(port, "/readyz"), get(port, "/livez")[0]) == ((503, "not ready: partition 0\n"), 200)

    in_the_way.close()
    cluster.wait_for(lambda: get(port, "/readyz")[0] == 200)


def test_liveness_fails_for_a_part_that_has_gone_quiet_or_keeps_starting_over(port, monkeypatch):
    now = 0
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: now))
    worker = health.Health()
    for part in ("agent", "verify", "partition 1", "partition 2"):
        worker.beat(part)
    now = health.STUCK_SECONDS + 1
    worker.beat("verify")
    worker.expect("partition 1")
    worker.forget("partition 2")

    async def ask():
        async with worker.served("127.0.0.1", port):
            return await asyncio.to_thread(get, port, "/livez")

    assert asyncio.run(ask()) == (503, "stuck: agent, partition 1\n")


def test_bulk_waits_while_turns_pile_up_and_a_stop_does_not(cluster, world, port):
    world.write_policy(cluster.policy, tasks={"news": {"risk": "green", "purpose": "transactional"}})
    world.model = {"t": [slow := Held("Here is the news.")]}
    cluster.create_topics(partitions=1)
    cluster.publish(*(task("t", "news", contact=f"reader-{number}") for number in range(600)), topic="bulk")
    cluster.start(
        TURNGATE_METRICS_PORT=str(port), TURNGATE_TURNS_PER_PARTITION="20", TURNGATE_BULK_EVENTS_PER_SECOND="150"
    )
    cluster.wait_for(lambda: metric(port, "turns_in_flight", state="waiting") > 100 and metric(port, "bulk_paused"))
    cluster.publish(message("stop", "STOP", contact="reader-599"), message("live"))
    outputs = cluster.wait_for_audits(2)
    assert sorted(outputs.endings) == ["live SENT", "stop HANDLED"]
    assert metric(port, "lag_records", stage="intake-bulk") > 0

    slow.release.set()
    assert cluster.wait_for_audits(602).endings.count("t SENT") == 599
