"""Making a call, by REST or through `mcp.py`: within its time, and more than once only if the tool is idempotent."""

import asyncio
from collections.abc import Collection
from functools import cached_property
from importlib import import_module
from types import ModuleType

import aiohttp
from pydantic_core import to_json

from schemas.policy.targets import Target
from schemas.policy.tools import RETRY_PAUSE_SECONDS, Tool
from schemas.ring import Order, Result, ToolResult
from streams import http
from streams.tools.attempt import Attempt
from streams.tools.oauth import Tokens
from streams.tools.outcomes import body_of, result_of
from streams.tools.urls import url_of

IMPORT_SECONDS = 5
"""How much of the MCP SDK's import is not taken from a call's timeout. An order's deadline has 10 s to spare."""


class ToolClient:
    def __init__(
        self, pooled: aiohttp.ClientSession, unpooled: aiohttp.ClientSession, secrets: Collection[str]
    ) -> None:
        self._pooled, self._unpooled, self._secrets, self._tokens = pooled, unpooled, secrets, Tokens()

    @cached_property
    def _mcp(self) -> asyncio.Task[ModuleType]:
        """The SDK is slow to import, so that waits for the first MCP call, and stays off the event loop."""
        return asyncio.create_task(asyncio.to_thread(import_module, "streams.tools.mcp"))

    async def call(self, tool: Tool, order: Order) -> Result:
        target = tool.target(order.barrier)
        if not target or target.fault(order.arguments):  # The action gate saw another policy.
            return order.answered(ToolResult(outcome="failed", result="The tool has changed, and was not called."))
        if target.mcp:
            await asyncio.wait([self._mcp], timeout=IMPORT_SECONDS)
        attempts: list[Result] = []
        while True:
            last, worth_retrying = await self._attempt(tool, order, target)
            attempts.append(last)
            if not worth_retrying or len(attempts) >= tool.attempts:
                break
            await asyncio.sleep(RETRY_PAUSE_SECONDS)
        # A retry that fails says nothing about an attempt that may have worked.
        if last.outcome in ("failed", "unknown") and any(result.outcome == "unknown" for result in attempts):
            last.outcome = "failed" if tool.reads else "unknown"
        return last

    async def _attempt(self, tool: Tool, order: Order, target: Target) -> tuple[Result, bool]:
        headers = http.turngate_headers(
            order.traceparent,
            turn=order.turn,
            tenant=order.tenant,
            contact=order.contact,
            conversation=order.conversation,
        )
        attempt = Attempt(
            # A pooled connection may have been closed by the server, which would make the outcome unknown for nothing.
            self._pooled if tool.attempts > 1 else self._unpooled,
            {**target.headers, **headers},
            tool.timeout_seconds,
            self._secrets,
            token=self._tokens.of(target.auth.oauth2) if target.auth else None,
            key=None if tool.reads else order.action,
        )
        try:
            if target.mcp:
                async with asyncio.timeout(attempt.left):
                    mcp = await asyncio.shield(self._mcp)
                result: Result = await mcp.call(attempt, target.mcp, tool, order)
            else:
                result = await _by_rest(attempt, target, tool, order)
            return result, result.outcome == "unknown"
        except TimeoutError:
            what, passing = f"did not answer within {tool.timeout_seconds:g} s", True
        except http.NoResponse as error:
            what, passing = attempt.masked(str(error)), error.passing
        except Exception as error:
            what, passing = f"could not be called ({type(error).__name__})", False
        lost = ToolResult(outcome="unknown" if attempt.may_have_run else "failed", result=f"The tool {what}.")
        return order.answered(lost), passing


async def _by_rest(attempt: Attempt, target: Target, tool: Tool, order: Order) -> Result:
    in_url = {*target.in_path, *target.in_query(order.arguments)}
    others = {name: value for name, value in order.arguments.items() if name not in in_url}
    data, headers = (to_json(others), http.JSON) if target.has_body else (None, {})
    async with asyncio.timeout(attempt.left):
        started = await attempt.send(target.method, url_of(target, order.arguments), data, headers)
        response = await http.read(started, attempt.seconds)
    text = attempt.masked(response.body.decode("utf-8-sig", errors="replace"))
    body = body_of(text, "json" in response.headers.get("Content-Type", "").lower())
    return result_of(tool, order, response.status, body)
