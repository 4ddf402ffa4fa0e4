"""The console's routes, and serving them."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from schemas import limits
from schemas.policy import Policies
from streams.errors import UserError
from streams.hosts.kafka.settings import Settings
from streams.policies.watching import LivePolicy
from turngate.io import signals
from turngate.reviews.console import bulk, guard, item, lists, metrics
from turngate.reviews.console.sign_in import FORWARDERS, SignIn, networks
from turngate.reviews.console.site import SITE, Site
from turngate.reviews.console.throttle import Throttle
from turngate.reviews.queue import ReviewQueue, on_kafka

FORM_BYTES = 3072 * limits.KIB  # Holds the handles of the largest bulk rejection.

log = structlog.get_logger()


def application(
    queue: ReviewQueue, sign_in: SignIn, policies: Policies | None = None, note: str | None = None
) -> web.Application:
    app = web.Application(middlewares=[guard.measure, guard.guard], client_max_size=FORM_BYTES)
    app[SITE] = Site(queue, sign_in, policies, note, Throttle(networks(FORWARDERS, os.environ.get(FORWARDERS, ""))))
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes(
        [
            web.get("/", lists.queue),
            web.get("/history", lists.history),
            web.get("/reviews/{handle}", item.show),
            web.post("/reviews/{handle}", item.decide, name="decide"),
            web.get("/reviews/{handle}/next", item.skip),
            web.get("/reject", bulk.confirm),
            web.post("/reject", bulk.reject),
            web.get("/rejections/{name}", bulk.result),
            web.get("/sign-in", guard.sign_in_page, name="sign_in"),
            web.post("/sign-in", guard.sign_in, name="sign_in"),
            web.post("/sign-out", guard.sign_out, name="sign_out"),
            web.get("/healthz", _health, name="health"),
            web.static("/static", Path(__file__).parent / "static", name="static"),
        ]
    )
    return app


async def serve_from_kafka(settings: Settings, live: LivePolicy, sign_in: SignIn, host: str, port: int) -> None:
    live.listeners.append(lambda: sign_in.admit(live.policies.reviewers))
    async with (
        on_kafka(settings, lambda tenant: live.policies.of(tenant).region) as queue,
        _metrics_served(settings, queue),
        asyncio.TaskGroup() as group,
    ):
        watching = group.create_task(live.follow())
        await serve(application(queue, sign_in, live.policies), host, port)
        watching.cancel()


async def serve(app: web.Application, host: str, port: int) -> None:
    """Until SIGTERM or Ctrl-C, which let the requests under way finish."""
    site = app[SITE]
    signals.on_stop(site.stopping.set)
    async with _listening(app, host, port) as bound:
        print(f"The console is at http://{f'[{host}]' if ':' in host else host}:{bound}/", flush=True)
        await site.stopping.wait()
    if site.failure:
        raise site.failure


@asynccontextmanager
async def _metrics_served(settings: Settings, queue: ReviewQueue) -> AsyncIterator[None]:
    """Not on the reviewers' port. A worker on the same machine may have this one, which stops no reviewing."""
    metrics.watch(queue)
    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.REGISTRY))
    async with AsyncExitStack() as stack:
        try:
            if settings.metrics_port:
                await stack.enter_async_context(_listening(app, settings.metrics_host, settings.metrics_port))
        except UserError as error:
            log.warning("the console serves no metrics", why=str(error))
        yield


@asynccontextmanager
async def _listening(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise UserError(f"Could not listen on port {port} of {host}: {why}.") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def _health(request: web.Request) -> web.Response:
    if request.app[SITE].queue.is_cut_off:
        return web.Response(status=503, text="Kafka does not answer\n")
    return web.Response(text="ok\n")
