"""Puts an agent that you already have behind an OpenAI-compatible URL. It needs aiohttp.

Usage: python examples/own_agent.py [HOST PORT], and in the policy: agent: {base_url: "http://HOST:PORT/v1", model: own}
"""

import json
import sys
from typing import Any

from aiohttp import web

Json = dict[str, Any]


async def my_agent(messages: list[Json], tools: list[str]) -> str | tuple[str, Json]:
    """Replace this. It returns a draft, or a tool and its arguments: Turngate makes the call, and asks again."""
    last = messages[-1]
    if last["role"] == "tool":
        return "You're booked." if last["content"].startswith("{") else "Sorry, I couldn't book that."
    if "book" in last["content"].lower() and "book" in tools:
        return "book", {}
    return "Hello! Shall I book you a visit?"


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    answer = await my_agent(body["messages"], [tool["function"]["name"] for tool in body.get("tools", [])])
    if isinstance(answer, str):
        message: Json = {"content": answer}
    else:
        message = {"tool_calls": [{"function": {"name": answer[0], "arguments": json.dumps(answer[1])}}]}
    return web.json_response({"choices": [{"message": message}]})


if __name__ == "__main__":
    app = web.Application(client_max_size=4 * 1024 * 1024)
    app.add_routes([web.post("/v1/chat/completions", complete)])
    host, port = sys.argv[1:] or ("127.0.0.1", "8082")
    web.run_app(app, host=host, port=int(port))
