"""What Turngate and the plain Faust chain have in common: topics, processes, and a reader of what comes out."""

import re
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Self

import orjson
from confluent_kafka import Message

from benchmarks.kafka import Topics
from benchmarks.processes import Process
from benchmarks.report import VoidRun
from benchmarks.sizes import PARTITIONS, PATIENCE_SECONDS
from benchmarks.workload import Turn

SETTLE_SECONDS = 15
IDLE_CORES = 0.3
TROUBLE = re.compile(r'"level": *"(warning|error|critical)"|\[ERROR\]')


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


class Chain(ABC):
    """A context manager. Leaving it ends the processes and deletes the topics."""

    READ: ClassVar[tuple[str, ...]]
    ENDS_ON: ClassVar[tuple[str, ...]]
    """A turn is over once it has a record on each of these."""

    def __init__(self, servers: str) -> None:
        self.topics = Topics(servers)
        self.processes: dict[str, Process] = {}
        self.outputs: dict[str, list[bytes]] = defaultdict(list)
        self.peak_megabytes: dict[str, float] = defaultdict(float)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turngate-benchmark-")))
            stack.callback(self.topics.delete)
            self.prepare(stack)
            self.writer = self.topics.writer()
            self._reader = self.topics.consumer({topic: [0] * PARTITIONS for topic in self.READ})
            stack.callback(self._reader.close)
            stack.callback(self.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @abstractmethod
    def prepare(self, stack: ExitStack) -> None:
        """Make the topics, and whatever else the processes need."""

    @abstractmethod
    def event(self, turn: Turn) -> dict[str, Any]: ...

    @abstractmethod
    def check(self, turns: Sequence[Turn]) -> None:
        """Void the run unless the outputs since the last check are right for these turns."""

    def encode(self, turns: Sequence[Turn]) -> list[tuple[bytes, bytes]]:
        return [(turn.contact.encode(), orjson.dumps(self.event(turn))) for turn in turns]

    def publish(self, records: Sequence[tuple[bytes, bytes]], topic: str = "inbound") -> None:
        for key, value in records:
            self.writer.send(topic, key, value)
        self.writer.flush()

    def stop(self, *names: str) -> None:
        """The named processes, or all."""
        stopping = [self.processes.pop(name) for name in names or list(self.processes)]
        for process in stopping:
            process.ask_to_stop()
        for process in stopping:
            process.wait()
            if trouble := [line for line in process.log.read_text().splitlines() if TROUBLE.search(line)]:
                say(f"  {process.log.stem} logged {len(trouble):,} warnings or errors, the first: {trouble[0][:400]}")

    def cpu_seconds(self) -> dict[str, float]:
        return {name: process.cpu_seconds() for name, process in self.processes.items()}

    def finished(self) -> int:
        return min(len(self.outputs[topic]) for topic in self.ENDS_ON)

    def next_reply(self, seconds: float) -> bytes | None:
        """Reads one record as soon as there is one, and returns it if it is from `outbound`."""
        record = self._reader.poll(seconds)
        return record.value() if record is not None and self._keep(record) == "outbound" else None

    def read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            for record in self._reader.consume(5000, left):
                self._keep(record)

    def wait_for(self, what: str, count: Callable[[], int], wanted: int, patience: float = PATIENCE_SECONDS) -> None:
        """Meanwhile it reads the outputs, and samples each process's memory."""
        last, moved, said = 0, time.monotonic(), time.monotonic()
        while (reached := count()) < wanted:
            now = time.monotonic()
            if reached != last:
                last, moved = reached, now
            if now - moved > patience:
                logs = "\n".join(f"{name}: {each.log.read_text()[-600:]}" for name, each in self.processes.items())
                raise VoidRun(f"Stuck at {reached:,} of {wanted:,} {what}.\n{logs}")
            if now - said > 30:
                said = now
                say(f"  {reached:,} of {wanted:,} {what}")
            self.read_for(0.1)
            for name, process in self.processes.items():
                process.require_alive()
                self.peak_megabytes[name] = max(self.peak_megabytes[name], process.megabytes())

    def settle(self) -> None:
        """Waits, though not for long, until work left over from start-up is done, such as RocksDB's compactions."""
        for _ in range(SETTLE_SECONDS):
            before = sum(self.cpu_seconds().values())
            self.read_for(1)
            if sum(self.cpu_seconds().values()) - before < IDLE_CORES:
                return

    def take_outputs(self) -> dict[str, list[bytes]]:
        self.read_for(0.5)  # For any record too many.
        outputs, self.outputs = self.outputs, defaultdict(list)
        return outputs

    def _keep(self, record: Message) -> str:
        if error := record.error():
            raise VoidRun(f"Could not read the outputs: {error}")
        topic = str(record.topic()).removeprefix(self.topics.named(""))
        self.outputs[topic].append(record.value() or b"")
        return topic
