"""A model and tools that answer from a script, with no network. The stages and gates around them are the real ones."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TypeVar

from pydantic_core import from_json, to_json

from gates.inbound.moderation import Categories
from schemas.base import Json
from schemas.policy import Endpoint, Policies, Policy
from schemas.policy.tools import Tool
from schemas.ring import Lap, Order, Result
from streams.agents.completions import Choice, Function, ModelUnavailable, Reply, ToolCall
from streams.clients import Clients
from streams.hosts.local import LocalHost
from streams.tools.outcomes import result_of
from streams.topology import Envelope

T = TypeVar("T")


def _nth(script: Sequence[T], count: int) -> T:
    """A script's last step repeats."""
    return script[min(count, len(script)) - 1]


class ScriptedModel:
    """Each step is a draft, or a call as `{"call": tool, "with": arguments}`. No judge or reader finds anything."""

    def __init__(self, steps: Sequence[str | Json]) -> None:
        self._steps, self.calls = steps, 0

    async def complete(self, policy: Policy, role: str, lap: Lap, messages: list[Json], tools: list[Json]) -> Choice:
        if role in ("verifier", "intent"):
            return Choice(message=Reply(content='{"pass": true}'))
        if role == "claims":
            return Choice(message=Reply(content='{"claims": []}'))
        if not self._steps:
            raise ModelUnavailable("has no script")
        self.calls += 1
        step = _nth(self._steps, self.calls)
        if isinstance(step, str):
            return Choice(message=Reply(content=step))
        function = Function(name=step["call"], arguments=step.get("with"))
        return Choice(message=Reply(tool_calls=[ToolCall(function=function)]))

    async def moderate(self, endpoint: Endpoint, policy: Policy, lap: Lap, texts: list[str]) -> list[Categories]:
        return [{} for _ in texts]


class ScriptedTools:
    """The bodies that each tool answers with, or its barrier, as in `purge.undo_proof`. With no script it succeeds."""

    def __init__(self, bodies: Mapping[str, Sequence[object]]) -> None:
        self._bodies, self._counts = bodies, Counter[str]()
        self.called: list[str] = []

    async def call(self, tool: Tool, order: Order) -> Result:
        name = f"{order.tool}.{order.barrier}" if order.barrier else order.tool
        self.called.append(name)
        self._counts[name] += 1
        body = _nth(self._bodies.get(name) or [{"ok": True}], self._counts[name])
        return result_of(tool, order, 200, body)


async def play(policies: Policies, events: list[Json], clients: Clients) -> list[tuple[str, Json]]:
    """The output records, in order, each with its topic. One contact runs at a time, as they share the script."""
    outputs: list[Envelope] = []

    async def lines() -> AsyncIterator[tuple[int, bytes]]:
        for number, event in enumerate(events, 1):
            yield number, to_json(event)

    await LocalHost(policies, clients, outputs.append, concurrency=1).run(lines(), reviews_wait=True)
    return [(output.topic, from_json(output.value)) for output in outputs if output.value]
