"""How long an operator waits for a pause and for a policy change, and how fast a backtest goes."""

import resource
import subprocess
import sys
import time
from statistics import median

import orjson

from benchmarks import kafka, seeding, sizes
from benchmarks.backlog import drain
from benchmarks.report import Goal, Report, VoidRun
from benchmarks.turngate_chain import TurngateChain


def run(quick: bool) -> Report:
    count, rounds = sizes.chosen(quick).pipeline_turns, range(sizes.ROUNDS)
    with kafka.broker() as servers:
        templates = seeding.converse(servers)
        with TurngateChain(servers) as turngate:
            source = seeding.seed(turngate, templates, count)
            turngate.start(layout="chained")
            drain(turngate, source.take(count))
            turngate.settle()
            pause = median(_pause_seconds(turngate) for _ in rounds)
            backtest = median(_backtest_rate(turngate, count) for _ in rounds)
            change = median(_change_seconds(turngate, number + 1) for number in rounds)
    goals = [
        Goal("seconds until `turngate pause` returns", pause, 2),
        Goal("seconds until every worker has a changed policy", change, 5),
        Goal("turns that a backtest judges in a second of CPU", backtest, 1000, at_least=True),
    ]
    return Report(goals, {"backtest.turns": count})


def _pause_seconds(turngate: TurngateChain) -> float:
    began = time.monotonic()
    _command(turngate, "pause", "--tenant", "default")
    seconds = time.monotonic() - began
    _command(turngate, "resume", "--tenant", "default")
    return seconds


def _change_seconds(turngate: TurngateChain, number: int) -> float:
    def reloaded() -> int:
        return sum(each.log.read_text().count("policy reloaded") >= number for each in turngate.processes.values())

    file, began = turngate.folder / "policy.yaml", time.monotonic()
    file.write_bytes(orjson.dumps(orjson.loads(file.read_bytes()) | {"conversation_days": 100 + number}))
    turngate.wait_for("workers with the change", reloaded, len(turngate.processes))
    return time.monotonic() - began


def _backtest_rate(turngate: TurngateChain, count: int) -> float:
    """Of the whole command on the audit topic, with its start-up."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    report = orjson.loads(_command(turngate, "backtest", "--json", "--fail-on-change"))
    if report["turns"] != count:
        raise VoidRun(f"The backtest judged {report['turns']:,} of {count:,} turns.")
    return count / float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _command(turngate: TurngateChain, *arguments: str) -> bytes:
    command = [sys.executable, "-m", "turngate", *arguments]
    ended = subprocess.run(command, cwd=turngate.folder, env=turngate.environment, capture_output=True, check=False)
    if ended.returncode:
        raise VoidRun(f"turngate {arguments[0]} failed: {(ended.stderr + ended.stdout).decode()[-600:]}")
    return ended.stdout
