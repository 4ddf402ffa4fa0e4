"""From inbound to committed outbound at a steady rate: against the plain Faust chain, and during a campaign."""

import math
from collections.abc import Sequence

from benchmarks import kafka, routes, seeding, sizes
from benchmarks.backlog import drain
from benchmarks.chain import say
from benchmarks.open_loop import pace
from benchmarks.plain_chain import PlainChain
from benchmarks.report import Goal, Report
from benchmarks.turngate_chain import TurngateChain
from streams.hosts.kafka.settings import Settings

LEAST_SHARE_OF_BULK_RATE = 0.25  # Tasks give way to replies, so a busy machine has fewer.
LONGEST_BULK_PAUSE_SECONDS = 4


def run(quick: bool) -> Report:
    size = sizes.chosen(quick)
    count = (size.warm_up_seconds + size.latency_seconds) * sizes.LIVE_TURNS_PER_SECOND
    with kafka.broker() as servers:
        templates = seeding.converse(servers)
        with TurngateChain(servers) as turngate:
            source = seeding.seed(turngate, templates, size.warm_up_turns + 2 * count + size.bulk_tasks)
            warm_up, turns, later = source.take(size.warm_up_turns), source.take(count), source.take(count)
            tasks = source.take(size.bulk_tasks, "t")
            turngate.start()
            drain(turngate, warm_up)
            turngate.settle()
            say(f"Turngate: {count:,} turns on a schedule")
            idle = pace(turngate, turns, size.warm_up_seconds)
            turngate.check(turns)
            written = {topic: turngate.topics.read(topic, [0] * sizes.PARTITIONS) for topic in routes.PASSED}

            say(f"Turngate: the same, with {len(tasks):,} tasks on bulk")
            turngate.publish(turngate.encode(tasks), "bulk")
            turngate.wait_for("tasks", turngate.finished, 1)
            busy = pace(turngate, later, size.warm_up_seconds)
            turngate.check(later, under_way=tasks)
        with PlainChain(servers, routes.of(turns[: sizes.SAMPLED_ROUTES], written)) as plain:
            plain.start()
            drain(plain, warm_up)
            say(f"plain Faust: {count:,} turns on a schedule")
            theirs = pace(plain, turns, size.warm_up_seconds)
            plain.check(turns)

    slowing, rate = busy.p99 / idle.p99, Settings().bulk_events_per_second
    if not is_draining(busy.others_each_second, rate):
        say(f"MISSED: tasks should drain at {rate:g} a second, but each second's count was {busy.others_each_second}")
        slowing = math.nan
    goals = [
        Goal("p99, against plain Faust (ratio)", idle.p99 / theirs.p99, 2),
        Goal("p99 in ms (aim)", idle.p99, 100),
        Goal(f"p99 while {len(tasks):,} tasks drain from bulk, against idle (ratio)", slowing, 2),
    ]
    figures = {
        "turns": len(idle.milliseconds),
        **idle.figures("turngate"),
        "turngate.cpu_ms_per_turn": idle.cpu_ms,
        **theirs.figures("plain"),
        "plain.cpu_ms_per_turn": theirs.cpu_ms,
        **busy.figures("with_bulk"),
        "with_bulk.tasks_drained": sum(busy.others_each_second),
        "with_bulk.tasks_per_second": sum(busy.others_each_second) / size.latency_seconds,
    }
    return Report(goals, figures)


def is_draining(each_second: Sequence[int], rate: float) -> bool:
    """A campaign that stands still delays nobody, and proves nothing."""
    span = LONGEST_BULK_PAUSE_SECONDS + 1
    paused = any(not any(each_second[at : at + span]) for at in range(len(each_second) - span + 1))
    return not paused and sum(each_second) >= LEAST_SHARE_OF_BULK_RATE * rate * len(each_second)
