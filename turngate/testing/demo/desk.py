"""`turngate demo --console`: the console on the in-process pipeline, with a few reviews waiting."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import orjson

from gates.inbound.moderation import Categories
from schemas.base import Json
from schemas.events import Decision
from schemas.policy import Endpoint, Policy
from schemas.policy.tools import Tool
from schemas.ring import Lap, Order, Result
from streams.agents.completions import Choice
from streams.clients import Clients
from streams.hosts.local import LocalHost
from streams.policies import loading
from streams.tools.outcomes import result_of
from streams.topology import Envelope
from turngate.io.report import printable
from turngate.reviews.console import server, sign_in, wording
from turngate.reviews.queue import ReviewQueue
from turngate.testing.scripted import ScriptedModel

FOLDER = Path(__file__).parent
HOST, REVIEWER = "127.0.0.1", "front-desk"
NOTE = "This is a demo. The model's replies and the tools' results are scripted. The stages and gates are real."


class Cast:
    """The model and the tools, with a script for each contact."""

    def __init__(self, scenes: list[Json]) -> None:
        self._scenes = {scene["contact"]: scene for scene in scenes}
        self._models: dict[tuple[str, str], ScriptedModel] = {}
        self.is_watched = False

    async def complete(self, policy: Policy, role: str, lap: Lap, messages: list[Json], tools: list[Json]) -> Choice:
        scene = self._scenes[lap.contact]
        was_rejected = any(call.outcome in ("rejected", "failed") for call in lap.turn.calls())
        script = "reviser" if role == "reviser" else "if_rejected" if was_rejected else "model"
        model = self._models.setdefault((lap.contact, script), ScriptedModel(scene.get(script, [])))
        return await model.complete(policy, role, lap, messages, tools)

    async def moderate(self, endpoint: Endpoint, policy: Policy, lap: Lap, texts: list[str]) -> list[Categories]:
        return [{} for _ in texts]

    async def call(self, tool: Tool, order: Order) -> Result:
        if self.is_watched:
            _say("called", f"{order.tool}({wording.pairs(order.arguments)})")
        answer = self._scenes[order.contact].get("tools", {}).get(order.tool, {"ok": True})
        return result_of(tool, order, *((answer, None) if isinstance(answer, int) else (200, answer)))


class Desk:
    """The topics that a console needs, with a queue in place of Kafka."""

    def __init__(self) -> None:
        self._scenes: list[Json] = loading.read_yaml(FOLDER / "desk_scenes.yaml")[0]
        self._cast, self._events = Cast(self._scenes), asyncio.Queue[Json]()
        self.policies = loading.load(FOLDER / "desk_policy.yaml")
        self._host = LocalHost(self.policies, Clients(self._cast, self._cast), self._emit)
        self.queue = ReviewQueue(self._publish)

    async def seed(self) -> None:
        async def lines() -> AsyncIterator[tuple[int, bytes]]:
            for scene in self._scenes:
                for number, event in enumerate(scene["events"], 1):
                    at = datetime.now(UTC) - timedelta(minutes=event["minutes_ago"])
                    yield number, orjson.dumps({**event, "contact": scene["contact"], "at": at})

        await self._host.run(lines())
        self._cast.is_watched = True

    async def run(self) -> None:
        async def lines() -> AsyncIterator[tuple[int, bytes]]:
            for number in count(1):
                yield number, orjson.dumps(await self._events.get())

        await self._host.run(lines())

    async def _publish(self, decision: Decision) -> None:
        self._events.put_nowait({**decision.model_dump(mode="json"), "at": datetime.now(UTC)})

    def _emit(self, envelope: Envelope) -> None:
        if envelope.topic == "review":
            self.queue.apply(envelope.value)
        if not (envelope.value and self._cast.is_watched):
            return
        record = orjson.loads(envelope.value)
        if envelope.topic == "review" and not record["outcome"]:
            _say("review", f"{record['review']} is {record['status']}. {record['refused'] or ''}".strip())
        elif envelope.topic == "outbound":
            _say("sent", f'to {record["to"]}: "{record["text"]}"')
        elif envelope.topic == "audit":
            _say("result", f"{record['turn']} {record['status']} {record['reason'] or ''}".strip())


async def serve(port: int) -> None:
    desk = Desk()
    await desk.seed()
    print(f"{NOTE}\n{len(desk.queue.open)} reviews are waiting. What each decision leads to is printed here.")
    app = server.application(desk.queue, sign_in.choose({}, HOST, REVIEWER, environment={}), desk.policies, NOTE)
    async with asyncio.TaskGroup() as group:
        pipeline = group.create_task(desk.run())
        await server.serve(app, HOST, port)
        pipeline.cancel()


def _say(label: str, words: str) -> None:
    print(f"{label:>8}  {printable(words)}", flush=True)
