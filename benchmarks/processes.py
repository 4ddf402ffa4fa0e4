"""The processes that a run starts, and their CPU and memory."""

import resource
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.report import VoidRun

ROOT = Path(__file__).parents[1]
STOP_SECONDS = 40
MEGABYTE = 1_000_000


def allow_many_sockets() -> None:
    """Each model call in flight takes one in `agent`, and one in the stub. Children inherit the limit."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (65_536 if hard == resource.RLIM_INFINITY else hard, hard))


class Process:
    def __init__(
        self, command: Sequence[str], log: Path, environment: Mapping[str, str] | None = None, wrapped: bool = False
    ) -> None:
        """If `wrapped`, the command is a profiler, and it is the profiler's child that is measured and stopped."""
        self.log, self._wrapped = log, wrapped
        with log.open("w") as file:
            self.started = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=file, stderr=file)
        self._top = psutil.Process(self.started.pid)

    def _measured(self) -> list[psutil.Process]:
        return (self._wrapped and self._top.children()) or [self._top]

    def cpu_seconds(self) -> float:
        """User and system, of all threads."""
        return sum(times.user + times.system for times in (each.cpu_times() for each in self._measured()))

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self._measured()) / MEGABYTE

    def require_alive(self) -> None:
        if (status := self.started.poll()) is not None:
            raise VoidRun(f"{self.log.stem} exited with status {status}:\n{self.log.read_text()[-3000:]}")

    def ask_to_stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for each in self._measured():
                each.terminate()

    def wait(self, seconds: float = STOP_SECONDS) -> None:
        """Kills what has not ended by then."""
        try:
            self.started.wait(seconds)
        except subprocess.TimeoutExpired:
            for each in (*self._top.children(recursive=True), self._top):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            self.started.wait()
