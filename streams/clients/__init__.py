"""HTTP calls out: the model and the tools."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

from streams.clients import http
from streams.clients.model import ModelClient
from streams.clients.tools import ToolClient


@dataclass(frozen=True)
class Clients:
    model: ModelClient
    tools: ToolClient


@asynccontextmanager
async def open_clients(secrets: Collection[str] = (), waits_out_outages: bool = False) -> AsyncIterator[Clients]:
    async with http.session() as pooled, http.session(reuse_connections=False) as unpooled:
        yield Clients(ModelClient(pooled, waits_out_outages), ToolClient(pooled, unpooled, secrets))
