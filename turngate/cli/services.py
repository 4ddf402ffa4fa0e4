"""The commands that run until they are stopped."""

import asyncio
from typing import Annotated

from typer import Argument, Option

from streams.errors import UserError
from streams.topology import STAGES
from turngate.cli.failures import kafka, plain_errors
from turngate.cli.options import CONSOLE_PORT, PolicyPath, Port


def worker(
    policy: PolicyPath,
    stages: Annotated[list[str] | None, Argument(metavar="[STAGE]...", help=", ".join(STAGES))] = None,
    chain: Annotated[
        bool, Option("--chain", help="Pass each lap in memory to the next stage, if this worker runs that too.")
    ] = False,
) -> None:
    """Run the named stages on Kafka, or all of them."""
    from streams.hosts.kafka.worker import run
    from streams.policies.loading import Loader
    from streams.policies.watching import LivePolicy
    from turngate.io import logs

    with plain_errors():
        if unknown := [stage for stage in stages or [] if stage not in STAGES]:
            raise UserError(f"There is no stage {unknown[0]}. The stages are {', '.join(STAGES)}.")
        live = LivePolicy(Loader(policy))
    logs.configure()
    with kafka() as settings:
        run(list(dict.fromkeys(stages or STAGES)), settings, live, chain)


def console(
    policy: PolicyPath,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs sign-in.")] = "127.0.0.1",
    port: Port = CONSOLE_PORT,
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Your name, with no sign-in.  [default: local]")
    ] = None,
) -> None:
    """Serve the reviewers' web console."""
    from streams.policies.loading import Loader
    from streams.policies.watching import LivePolicy
    from turngate.io import logs
    from turngate.reviews.console import server, sign_in

    with plain_errors():
        live = LivePolicy(Loader(policy, environment=None))
        door = sign_in.choose(live.policies.reviewers, host, reviewer)
    logs.configure()
    with kafka() as settings:
        asyncio.run(server.serve_from_kafka(settings, live, door, host, port))


def notifier(policy: PolicyPath) -> None:
    """Tell reviewers about urgent reviews, through Telegram, Slack and a webhook."""
    from streams.policies.loading import Loader
    from streams.policies.watching import LivePolicy
    from turngate.io import logs
    from turngate.reviews.notifier import serve

    with plain_errors():
        live = LivePolicy(Loader(policy, environment=None))
    logs.configure()
    with kafka() as settings:
        asyncio.run(serve(settings, live))
