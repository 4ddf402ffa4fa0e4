"""One process that hosts any of the stages."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable
from functools import partial
from importlib import import_module

import structlog

from gates import registry
from schemas.policy import Policies
from streams.clients import open_clients
from streams.hosts.kafka import connect, reporting, topics
from streams.hosts.kafka.faust_host import DRAIN_SECONDS, FaustHost
from streams.hosts.kafka.health import Health
from streams.hosts.kafka.intake_host import IntakeHost
from streams.hosts.kafka.outbox import Outbox
from streams.hosts.kafka.settings import Settings
from streams.hosts.kafka.shared import Shared
from streams.hosts.kafka.state_host import StateHost
from streams.hosts.kafka.watch import Watch, check_inputs
from streams.policies.watching import LivePolicy

log = structlog.get_logger()


def run(stages: list[str], settings: Settings, live: LivePolicy, chain: bool = False) -> None:
    """Until SIGTERM or Ctrl-C, which drain it; a second Ctrl-C kills. If one stage fails, all stop."""
    if {"intake", "post-gates"} & set(stages):
        registry.warm_up()
    gc.freeze()  # Or each full collection would pause every turn to walk the imported modules.
    gc.set_threshold(50_000)
    if sys.platform != "win32":  # As a policy, so that Faust's consumer thread has it too.
        asyncio.set_event_loop_policy(import_module("uvloop").EventLoopPolicy())
    asyncio.run(serve(stages, settings, live, chain))


async def serve(stages: list[str], settings: Settings, live: LivePolicy, chain: bool) -> None:
    partitions = await topics.check(settings)
    await check_inputs(stages, settings)
    stopping, loop, health = asyncio.Event(), asyncio.get_running_loop(), Health()
    policies = live.policies
    live.listeners.append(partial(reporting.forget_disagreements, policies))
    for stage in stages:
        health.expect(stage)

    def stop() -> None:
        if not stopping.is_set():
            log.info("stopping")
            stopping.set()
            health.expect("the drain")
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            _exit_at_the_latest(policies)

    async def host(stage: str, serving: Awaitable[None]) -> None:
        try:
            await serving
        except Exception as error:
            log.error("stage failed", stage=stage, error=repr(error))
            raise
        finally:
            stop()

    # Not the loop's own handlers: it drops them as it closes, and a repeated SIGTERM would then spoil a clean exit.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    async with (
        health.served(settings.metrics_host, settings.metrics_port),
        connect.producer(settings, patient=True) as producer,
        open_clients(policies.secrets, waits_out_outages=True) as clients,
        asyncio.TaskGroup() as group,
    ):
        outbox = Outbox(producer, settings, partitions)
        shared = Shared(settings, policies, partitions, outbox, clients, health, stopping, stages if chain else ())
        watching = group.create_task(host("watch", Watch(shared, stages).serve()))
        following = group.create_task(host("policy", live.follow()))
        sending = group.create_task(host("outbox", outbox.serve()))
        hosts = [group.create_task(host(stage, _host_of(stage, shared).serve())) for stage in stages]
        log.info("worker started", stages=stages, chain=chain, partitions=partitions, policy=policies.hash)
        await asyncio.wait(hosts)
        sending.cancel()
        watching.cancel()
        following.cancel()


def _host_of(stage: str, shared: Shared) -> IntakeHost | StateHost | FaustHost:
    if stage == "intake":
        return IntakeHost(shared)
    return StateHost(shared) if stage == "state" else FaustHost(stage, shared)


def _exit_at_the_latest(policies: Policies) -> None:
    """With the broker gone, the Kafka clients would wait for it for ever. Exiting is as safe as any crash."""

    def give_up() -> None:
        log.error("could not finish in time, and will be recovered as after a crash")
        os._exit(1)

    tools = (tool for policy in (policies.base, *policies.tenants.values()) for tool in policy.tools.values())
    slowest = max((tool.attempts * tool.timeout_seconds for tool in tools), default=0)
    timer = threading.Timer(max(DRAIN_SECONDS, slowest) + 2 * connect.CLOSE_SECONDS, give_up)
    timer.daemon = True
    timer.start()
