"""Times the console with 50,000 open reviews and as many closed: `python -m tests.console.measure`.

It starts a broker of its own, unless TURNGATE_TEST_BOOTSTRAP_SERVERS names one.
"""

import os
import re
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter

from confluent_kafka import Producer

from schemas.outputs import Review
from schemas.ring import key_of
from tests.console.support import REVIEWERS, Visitor, console_of
from tests.support.broker import running_broker
from tests.support.cluster import Cluster
from tests.support.world import World

REVIEWS, REPEATS = 50_000, 50
TENANTS = ["acme", *(f"tenant-{number}" for number in range(19))]
REASONS = ["APPROVAL_REQUIRED", "UNSOURCED_FACT", "OFF_VOICE"]
SEARCHES = {"a number": "(202)+201-2345", "words": "order+12345", "common words": "openings+next+week+thursday"}
LINE = "Would you like to come in next week? We have openings on Tuesday and on Thursday."


def fill(cluster):
    """Straight onto the review topic: no worker runs."""
    producer, now = Producer({"bootstrap.servers": cluster.servers, "compression.type": "lz4"}), datetime.now(UTC)
    for turn, number in product(("t1", "t2"), range(REVIEWS)):
        about = {"tenant": TENANTS[number % 20], "contact": f"+120220{number:05}", "review": f"{turn}/1"}
        closing = {"status": "rejected", "reviewer": list(REVIEWERS)[number % 2]} if turn == "t1" else {}
        history = [{"who": "customer", "text": f"{LINE} Order {number}, {line}."} for line in range(6)]
        at = now - timedelta(seconds=number)
        record = Review(
            **about,
            **closing,
            turn=turn,
            conversation="default",
            at=at,
            opened_at=at,
            kind="reply",
            reason=REASONS[number % 3],
            detail=LINE,
            urgency="queue" if number % 97 else "immediate",
            shown={"text": LINE, "history": history},
            recommendation=LINE,
            if_unanswered="Nothing is sent.",
        ).encode()
        producer.produce(cluster.topic("review"), record, key_of(*about.values()))
        producer.poll(0)
    assert producer.flush(120) == 0
    print(f"{REVIEWS:,} open and as many closed reviews, of {len(record):,} bytes")


def timed(label, action, repeats=1):
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = action()
        times.append(1000 * (perf_counter() - start))
    print(f"{label:28} median {median(times):8,.0f} ms   slowest {max(times):8,.0f} ms")
    return result


def memory(console):
    print(re.search("VmRSS.*", Path(f"/proc/{console.process.pid}/status").read_text())[0])


def measure(cluster):
    with console_of(cluster) as console:
        visitor = Visitor(timed("start", lambda: console.url)).sign_in("finance")
        queue = timed("first page", visitor.open, REPEATS)
        assert f"{REVIEWS:,} open" in queue.text
        timed("filtered page", lambda: visitor.open("/?tenant=acme&reason=OFF_VOICE"), REPEATS)
        timed("last page", lambda: visitor.open("/?page=1000"), REPEATS)
        timed("one review", lambda: visitor.open(f"/reviews/{queue.rows[0]}"), REPEATS)
        timed("history", partial(visitor.open, "/history"), REPEATS)
        filtered = "/history?reviewer=finance&decision=rejected&first_day=2020-01-01"
        assert timed("filtered history", partial(visitor.open, filtered), REPEATS).rows
        for path, (name, query) in product(("/", "/history"), SEARCHES.items()):
            assert timed(f"{path} for {name}", partial(visitor.open, f"{path}?q={query}"), REPEATS).rows
        memory(console)
        confirmation = timed("bulk confirmation", lambda: visitor.open(queue.link("/reject")))
        done = timed("publishing every rejection", lambda: visitor.submit(confirmation, reason="Wrong list."))
        assert f"{REVIEWS:,} stored" in done.text
        timed("their result", partial(visitor.open, done.path), 5)
        memory(console)
    assert timed("review list", lambda: cluster.command("review", "list")).stdout.count("\n") == REVIEWS


if __name__ == "__main__":
    with ExitStack() as stack, tempfile.TemporaryDirectory() as folder, World().served() as world:
        servers = os.environ.get("TURNGATE_TEST_BOOTSTRAP_SERVERS") or stack.enter_context(running_broker()).address
        cluster = Cluster(servers, Path(folder))
        world.write_policy(cluster.policy, reviewers=REVIEWERS)
        cluster.create_topics(partitions=12)
        cluster.close()
        fill(cluster)
        measure(cluster)
