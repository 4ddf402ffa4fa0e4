"""The baseline: plain Faust apps, laid out as Turngate's workers are, that only forward Turngate's records."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import orjson
from confluent_kafka.cimpl import NewTopic

from benchmarks import checks
from benchmarks.chain import Chain
from benchmarks.processes import Process
from benchmarks.routes import PASSED, Route
from benchmarks.sizes import PARTITIONS
from benchmarks.workload import Turn
from streams.topology import LOG, RING

SOURCES = {"intake": "inbound", "state": LOG, **{stage: stage for stage in RING}}


class PlainChain(Chain):
    READ = ENDS_ON = ("outbound",)

    def __init__(self, servers: str, routes: list[Route]) -> None:
        super().__init__(servers)
        self._routes = routes

    def prepare(self, stack: ExitStack) -> None:
        new = [NewTopic(self.topics.named(topic), PARTITIONS) for topic in ("inbound", *PASSED)]
        for created in self.topics.admin.create_topics(new).values():
            created.result()
        (self.folder / "routes.json").write_bytes(orjson.dumps(self._routes))

    def start(self) -> None:
        """The warm-up shows when they are ready."""
        for stage, topic in SOURCES.items():
            arguments = [self.topics.servers, self.topics.prefix, topic, str(self.folder)]
            command = [sys.executable, "-m", "benchmarks.plain_app", *arguments]
            self.processes[stage] = Process(command, self.folder / f"{stage}.log")

    def event(self, turn: Turn) -> dict[str, Any]:
        return {**turn.event(), "via": [turn.id, int(turn.id[1:]) % len(self._routes), 0]}

    def check(self, turns: Sequence[Turn]) -> None:
        checks.plain(turns, self.take_outputs())
