"""The stand-in model and tools over HTTP on loopback, with the ways in which they go wrong."""

import asyncio
import random
import time
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import unquote

from aiohttp import web

from tests.faults.stand_ins import Model, Tools

LIMITED_TO_PER_SECOND = 5


class Servers:
    def __init__(self, ledger):
        self._chance, self._ledger = random.Random(1), ledger
        self._model, self.tools = Model(self._chance), Tools(self._chance, ledger, trouble=0.03)
        self.model_trouble, self.troubled = None, Counter()
        self.inside_next_call = {}
        """By tool, what to do with the ledger's line when the call has had its effect and is not yet answered."""
        self._next_admitted = 0
        self.app = web.Application(client_max_size=2**24)
        self.app.add_routes([web.post("/v1/chat/completions", self._complete), web.post("/tools/{name}", self._call)])

    async def _complete(self, request):
        messages, trouble = (await request.json())["messages"], self.model_trouble
        if trouble == "rate-limits" and time.monotonic() >= self._next_admitted:
            self._next_admitted = time.monotonic() + 1 / LIMITED_TO_PER_SECOND
        elif trouble:
            self.troubled[trouble] += 1
            return await self._fail(request, trouble)
        await asyncio.sleep(self._chance.uniform(0.02, 0.3))
        message = self._model.answer(_header(request, "Role"), _header(request, "Turn"), messages)
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    async def _fail(self, request, trouble):
        if trouble == "hangs":
            await asyncio.Future()  # Until the caller hangs up.
        if trouble == "rate-limits":
            return web.Response(status=429, headers={"Retry-After": "1"})
        if self._chance.random() < 0.5:
            request.transport.abort()
        return web.Response(status=503)

    async def _call(self, request):
        tool, arguments, key = request.match_info["name"], await request.json(), request.headers.get("Idempotency-Key")
        contact, turn = _header(request, "Contact"), _header(request, "Turn")
        status, body = self.tools.call(datetime.now(UTC), contact, turn, tool, key, arguments)
        if status == 200 and (interruption := self.inside_next_call.pop(tool, None)):
            interruption(self._ledger[-1])
        await asyncio.sleep(self._chance.uniform(0.005, 0.05))
        return web.json_response(body, status=status)


def _header(request, name):
    return unquote(request.headers[f"X-Turngate-{name}"])
