"""The real state machine and stages on a manual clock, with each hand-off and order under the test's control."""

import asyncio
import math
from datetime import timedelta
from itertools import count

from schemas.policy import Policies
from schemas.ring import Lap, ToolResult
from streams import intake
from streams.clients import Clients
from streams.hosts.local import MemoryStore
from streams.stages import run_stage
from streams.state.scheduling.partition import Partition
from streams.topology import LOG
from tests.support import build
from tests.support.records import Outputs, as_bytes
from turngate.testing.scripted import ScriptedModel, ScriptedTools


class Rig:
    def __init__(self, slots=100, tasks_per_second=math.inf, replies_per_second=math.inf, **policy):
        self.now, self.store, self.outputs = build.NOW, MemoryStore(), Outputs()
        self.laps, self.orders, self.ignored, self.set_aside = [], [], [], []
        self.bounds, self._tickets = (slots, tasks_per_second, replies_per_second), count()
        self.restart(**policy)

    def restart(self, policies=None, **policy):
        """Lose all but the stored state, and perhaps change the policy."""
        if policies or policy or not hasattr(self, "policies"):
            self.policies = policies or Policies(build.policy(**policy), {}, repr(policy))
        self.partition = Partition(self.store, self.policies, lambda: f"ticket-{next(self._tickets)}", *self.bounds)

    def append(self, record, key=None):
        self.partition.apply(record, self.now, key)
        self.commit()

    def commit(self):
        effects = self.partition.take_effects()
        self.store.write(effects.changes)
        self.laps += [hand_off for hand_off in effects.hand_offs if hand_off.topic != LOG]
        self.orders += effects.orders
        self.ignored += effects.ignored
        self.set_aside += effects.set_aside
        for output in effects.outputs:
            self.outputs.add(output.topic, output.value)
        for hand_off in effects.hand_offs:
            if hand_off.topic == LOG:
                self.append(hand_off.value)

    def publish(self, *events):
        for event in events:
            self.now += timedelta(seconds=1)
            self.append(intake.read(as_bytes(event), {"line": 1}, self.now, self.policies).encode())

    def run_lap(self, *steps, reads=None, policies=None):
        """Take the oldest hand-off round the ring, and return its answer, which is not yet in the log."""

        async def round_the_ring(envelope):
            clients = Clients(ScriptedModel(steps), ScriptedTools(reads or {}))
            while envelope.topic != LOG:
                lap = Lap.model_validate_json(envelope.value)
                envelope = await run_stage(envelope.topic, lap, policies or self.policies, clients)
            return envelope.value

        return asyncio.run(round_the_ring(self.laps.pop(0)))

    def answer(self, *steps, **options):
        self.append(self.run_lap(*steps, **options))

    def result(self, outcome="ok", result=None, order=-1):
        self.append(self.orders[order].answered(ToolResult(outcome=outcome, result=result)).encode())

    def wait(self, **duration):
        self.now += timedelta(**duration)
        for tick in self.partition.due(self.now, 1000):
            self.append(tick.encode())
        self.partition.admit(self.now)
        self.commit()

    def sweep(self):
        """One round of expiry, a few records at a time."""
        after = b""
        while after := self.partition.sweep(after, 3, self.now):
            self.commit()
        self.commit()

    @property
    def turns_in_the_ring(self):
        return [Lap.model_validate_json(lap.value).turn.id for lap in self.laps]

    @property
    def unfinished(self):
        return [key for key in self.store.records if key.startswith((b"turn/", b"agenda/", b"review/"))]
