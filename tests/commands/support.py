"""A pipeline that a module's tests share, and commands run against it with no new process."""

import io
import json
import os
import signal
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from tests.support.cluster import Cluster
from tests.support.world import World
from turngate.cli import app


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def command(*arguments, environment=None):
    out, err, on_ctrl_c = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGINT)
    try:
        with (
            patch.dict(os.environ, environment or {}),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            app([str(each) for each in arguments], prog_name="turngate")
    finally:
        signal.signal(signal.SIGINT, on_ctrl_c)
    code = ended.value.code
    return Done(1, out.getvalue(), code) if isinstance(code, str) else Done(code, out.getvalue(), err.getvalue())


class Pipeline(Cluster):
    world: World

    def ask(self, *arguments):
        return command(*arguments, environment=self.environment)

    def of(self, topic, turn):
        return [record for record in self.outputs[topic] if record["turn"] == turn]

    def wait_for_ends(self, *turns, attempts=1):
        """Until their dead letters and replies can be read too."""
        self.wait_for(lambda: all(len(self.of("audit", turn)) >= attempts for turn in turns))
        while self._read(0.2):
            pass


@contextmanager
def pipeline_of(broker, folder, **policy):
    """With its topics, and no worker yet."""
    pipeline = Pipeline(broker, folder)
    with World().served() as pipeline.world:
        try:
            pipeline.world.write_policy(pipeline.policy, **policy)
            pipeline.create_topics()
            yield pipeline
        finally:
            pipeline.close()
