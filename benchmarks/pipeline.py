"""CPU a turn, against plain Faust apps that only forward the same records, and the bytes that a turn writes."""

from statistics import mean

from benchmarks import kafka, routes, seeding, sizes
from benchmarks.backlog import drain
from benchmarks.chain import say
from benchmarks.plain_chain import PlainChain
from benchmarks.report import Goal, Report
from benchmarks.turngate_chain import TurngateChain
from streams.topology import CHANGELOG

WRITTEN = ("inbound", *routes.PASSED, CHANGELOG, "audit")


def run(quick: bool) -> Report:
    size = sizes.chosen(quick)
    with kafka.broker() as servers:
        templates = seeding.converse(servers)
        with TurngateChain(servers) as turngate:
            source = seeding.seed(turngate, templates, size.warm_up_turns + size.pipeline_turns)
            warm_up, turns = source.take(size.warm_up_turns), source.take(size.pipeline_turns)
            turngate.start()
            drain(turngate, warm_up)
            starts = {topic: turngate.topics.ends(topic) for topic in WRITTEN}
            say(f"Turngate: {len(turns):,} turns")
            ours = drain(turngate, turns)
            written = {topic: turngate.topics.read(topic, starts[topic]) for topic in WRITTEN}
        sample = routes.of(turns[: sizes.SAMPLED_ROUTES], written)
        with PlainChain(servers, sample) as plain:
            plain.start()
            drain(plain, warm_up)
            say(f"plain Faust: {len(turns):,} turns")
            theirs = drain(plain, turns)

    figures = {"turns": len(turns), "hops_per_turn": mean(map(len, sample))}
    figures |= ours.figures("turngate") | theirs.figures("plain")
    for name, by_topic in (
        ("raw_bytes_per_turn", {topic: each.raw_bytes for topic, each in written.items()}),
        ("wire_bytes_per_turn", {topic: each.wire_bytes for topic, each in written.items()}),
    ):
        figures[name] = sum(by_topic.values()) / len(turns)
        figures |= {f"{name}.{topic}": total / len(turns) for topic, total in by_topic.items()}
    goals = [
        Goal("CPU a turn, against plain Faust (ratio)", ours.total_cpu_ms / theirs.total_cpu_ms, 0.7),
        Goal("turns a second a core (aim)", 1000 / ours.total_cpu_ms, 500, at_least=True),
    ]
    return Report(goals, figures)
