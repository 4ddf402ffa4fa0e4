"""A quiet tenant's latency, when idle and then beside a noisy one."""

from dataclasses import replace

import orjson

from benchmarks import checks, kafka, seeding, sizes
from benchmarks.backlog import drain
from benchmarks.chain import say
from benchmarks.open_loop import Paced, pace
from benchmarks.report import Goal, Report
from benchmarks.turngate_chain import TurngateChain
from benchmarks.workload import Turn

QUIET_TURNS_PER_SECOND = 20
SETTINGS = {"TURNGATE_TURNS_PER_PARTITION": "50", "TURNGATE_TENANT_REPLIES_PER_SECOND": "50"}
# By case: where the noisy tenant's model is at the stub, its topic, and how many turns it publishes at once.
CASES = {
    "rate_limited": ("limited", "inbound", 2000),
    "hanging": ("hanging", "inbound", 2000),
    "campaign": ("v1", "bulk", 10_000),
    "flood": ("v1", "inbound", 10_000),
}


def run(quick: bool) -> Report:
    """Beside each noisy tenant there are two windows: one from when it publishes, and one that follows."""
    size, report = sizes.chosen(quick), Report()
    count = (size.warm_up_seconds + size.latency_seconds) * QUIET_TURNS_PER_SECOND
    with kafka.broker() as servers:
        templates = seeding.converse(servers)
        for case, (path, topic, many) in CASES.items():
            with TurngateChain(servers) as turngate:
                _add_the_noisy_tenant(turngate, path)
                source = seeding.seed(turngate, templates, size.warm_up_turns + 3 * count + many)
                turngate.settings |= SETTINGS
                turngate.start(layout="chained")
                drain(turngate, source.take(size.warm_up_turns))
                idle = _paced(turngate, source.take(count), size.warm_up_seconds)
                noise = source.take(many, "t" if topic == "bulk" else "m")
                turngate.publish(turngate.encode([replace(turn, tenant="noisy") for turn in noise]), topic)
                onset = _paced(turngate, source.take(count), 0)
                busy = _paced(turngate, source.take(count), size.warm_up_seconds)
                for process in turngate.processes.values():
                    process.started.kill()  # A drain would wait for the model.
            say(f"{case}: p99 {idle.p99:.0f} ms when idle, {onset.p99:.0f} ms at its onset, then {busy.p99:.0f} ms")
            report.figures.update(idle.figures(f"{case}.idle") | onset.figures(f"{case}.onset") | busy.figures(case))
            report.figures[f"{case}.noisy_replies_per_second"] = sum(busy.others_each_second) / size.latency_seconds
            for name, p99 in ((case, busy.p99), (f"onset of {case}", onset.p99)):
                report.goals.append(Goal(f"a quiet tenant's p99, {name}, against idle (ratio)", p99 / idle.p99, 2))
    return report


def _add_the_noisy_tenant(turngate: TurngateChain, path: str) -> None:
    file = turngate.folder / "policy.yaml"
    policy = orjson.loads(file.read_bytes())
    noisy = {"agent": {"base_url": policy["agent"]["base_url"].removesuffix("v1") + path}}
    file.write_bytes(orjson.dumps(policy | {"tenants": {"default": {}, "noisy": noisy}}))


def _paced(turngate: TurngateChain, turns: list[Turn], warm_up_seconds: int) -> Paced:
    """Only the quiet tenant's outputs are checked."""
    paced, ids = pace(turngate, turns, warm_up_seconds, QUIET_TURNS_PER_SECOND), {turn.id for turn in turns}
    outputs = turngate.take_outputs()
    for records in outputs.values():
        records[:] = [each for each in records if orjson.loads(each)["tenant"] == "default"]
    checks.turngate(turns, outputs, {turn: calls for turn, calls in turngate.reset_stub().items() if turn in ids}, ())
    return paced
