"""Turngate as it is deployed, with a worker for each stage or with the ring chained, and the stub that it calls."""

import asyncio
import http.client
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from typing import Any

import orjson

from benchmarks import checks, workload
from benchmarks.chain import Chain, say
from benchmarks.kafka import test_broker
from benchmarks.processes import MEGABYTE, Process
from benchmarks.sizes import PARTITIONS
from benchmarks.workload import Turn
from streams.hosts.kafka import topics
from streams.hosts.kafka.settings import Settings
from streams.topology import RING, STAGES

PREFIX_VARIABLE = "BENCHMARK_WORKER_PREFIX"
START_SECONDS = 900
# By layout, each process's name and its arguments.
LAYOUTS: dict[str, dict[str, list[str]]] = {
    "unchained": {stage: [stage] for stage in STAGES},
    "chained": {"intake": ["intake"], "state": ["state"], "ring": [*RING, "--chain"]},
}


class TurngateChain(Chain):
    READ = ("outbound", "audit", "dead-letter", "review")
    ENDS_ON = ("outbound", "audit")

    def prepare(self, stack: ExitStack) -> None:
        settings = Settings(bootstrap_servers=self.topics.servers, topic_prefix=self.topics.prefix)
        asyncio.run(topics.create(settings, PARTITIONS, None))
        self._stub_port = test_broker.free_port()
        self._ports: dict[str, int] = {}
        self.settings: dict[str, str] = {}
        self.most_in_flight = 0
        self.stub = Process([sys.executable, "-m", "benchmarks.stub", str(self._stub_port)], self.folder / "stub.log")
        stack.callback(self.stub.wait, 0)
        test_broker.wait_for_port(self._stub_port, self.stub.started, self.stub.log)
        (self.folder / "policy.yaml").write_bytes(workload.policy(f"http://127.0.0.1:{self._stub_port}"))

    def start(self, *names: str, layout: str = "unchained") -> None:
        """These processes of the layout, or each that isn't running. Returns once they are ready."""
        for name in names or [name for name in LAYOUTS[layout] if name not in self.processes]:
            prefix = shlex.split(os.environ.get(PREFIX_VARIABLE, "").replace("{stage}", name))
            self._spawn(name, LAYOUTS[layout][name], prefix)
        self._wait_until_ready()

    def start_as_one(self) -> None:
        self._spawn("state", STAGES, [])
        self._wait_until_ready()

    @property
    def environment(self) -> dict[str, str]:
        where = {"TURNGATE_BOOTSTRAP_SERVERS": self.topics.servers, "TURNGATE_TOPIC_PREFIX": self.topics.prefix}
        return {**os.environ, **self.settings, **where}

    def _spawn(self, name: str, stages: Sequence[str], prefix: list[str]) -> None:
        self._ports[name] = test_broker.free_port()
        environment = {
            **self.environment,
            "TURNGATE_STATE_DIR": str(self.folder / name),
            "TURNGATE_METRICS_HOST": "127.0.0.1",
            "TURNGATE_METRICS_PORT": str(self._ports[name]),
        }
        worker = [sys.executable, "-m", "turngate", "worker", *stages, "--policy", str(self.folder / "policy.yaml")]
        self.processes[name] = Process([*prefix, *worker], self.folder / f"{name}.log", environment, bool(prefix))

    def _wait_until_ready(self) -> None:
        self.wait_for(
            "workers ready", lambda: sum(map(self._is_ready, self.processes)), len(self.processes), START_SECONDS
        )

    def _is_ready(self, name: str) -> bool:
        if name == "state" and self.processes[name].log.read_text().count("partition restored") < PARTITIONS:
            return False
        try:
            return _request(self._ports[name], "/readyz")[0] == 200
        except OSError:
            return False

    def restore_seconds(self) -> float:
        """By the log of `state`: from its start, imports done, until its last partition was restored."""
        lines = self.processes["state"].log.read_text().splitlines()
        entries = [orjson.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]
        last = {entry["event"]: datetime.fromisoformat(entry["at"]) for entry in entries}
        return (last["partition restored"] - last["worker started"]).total_seconds()

    def state_megabytes_on_disk(self) -> float:
        size = 0
        for file in (self.folder / "state").rglob("*"):
            with suppress(FileNotFoundError):  # RocksDB has just compacted it away.
                size += file.stat().st_size
        return size / MEGABYTE

    def reset_stub(self, model_seconds: float = 0) -> dict[str, list[str]]:
        """Sets how long the model takes. Returns each turn's calls since the last reset."""
        seen = orjson.loads(_request(self._stub_port, "/reset", orjson.dumps({"model_seconds": model_seconds}))[1])
        self.most_in_flight = seen["most_in_flight"]
        return dict(seen["calls"])

    def event(self, turn: Turn) -> dict[str, Any]:
        return turn.event()

    def check(self, turns: Sequence[Turn], under_way: Sequence[Turn] = ()) -> None:
        if repeated := checks.turngate(turns, self.take_outputs(), self.reset_stub(), under_way):
            say(f"  {repeated:,} model calls or reads were repeated, and their cost is counted")


def _request(port: int, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("POST" if body else "GET", path, body)
        response = connection.getresponse()
        return response.status, response.read()
