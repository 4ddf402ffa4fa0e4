"""The notifier's process."""

import asyncio
from contextlib import suppress

import structlog

from schemas.policy.reviewers import Reviewer
from streams import http
from streams.hosts.kafka.settings import Settings
from streams.policies.watching import LivePolicy
from turngate.io import signals
from turngate.reviews.notifier import metrics
from turngate.reviews.notifier.announcer import Destination
from turngate.reviews.notifier.feed import on_kafka
from turngate.reviews.notifier.presses import Presses
from turngate.reviews.notifier.settings import NotifierSettings, load
from turngate.reviews.notifier.slack import Slack
from turngate.reviews.notifier.telegram import Bot, Chat
from turngate.reviews.notifier.webhook import Webhook

log = structlog.get_logger()


async def serve(settings: Settings, live: LivePolicy) -> None:
    """Until SIGTERM or Ctrl-C. There is nothing to drain: whatever is cut short is done again at the next start."""
    work = asyncio.create_task(_run_as_the_policy_says(settings, load(), live))
    metrics.serve(settings)
    signals.on_stop(work.cancel)
    with suppress(asyncio.CancelledError):
        await work
    log.info("notifier stopped")


async def _run_as_the_policy_says(kafka: Settings, settings: NotifierSettings, live: LivePolicy) -> None:
    """It starts anew whenever the reviewers change."""
    reloaded = asyncio.Event()
    live.listeners.append(reloaded.set)
    async with asyncio.TaskGroup() as group:
        group.create_task(live.follow())
        while True:
            reviewers = live.policies.reviewers
            running = group.create_task(_run(kafka, settings, reviewers))
            while live.policies.reviewers == reviewers:
                await reloaded.wait()
                reloaded.clear()
            running.cancel()
            await asyncio.wait([running])


async def _run(kafka: Settings, settings: NotifierSettings, reviewers: dict[str, Reviewer]) -> None:
    async with http.session() as client:
        bot, chats = None, []
        if settings.telegram_token:
            bot = Bot(client, str(settings.telegram_api_url), settings.telegram_token.get_secret_value())
            await bot.check_token()
            chats = [Chat(bot, name, each, settings) for name, each in reviewers.items() if each.telegram_id]
            if not chats:
                log.warning("no reviewer in the policy has a telegram_id, so Telegram tells nobody")
        destinations: list[Destination] = [*chats, *([Webhook(client, settings)] if settings.webhook_url else [])]
        destinations += [Slack(client, settings)] if settings.slack_webhook_url else []
        metrics.OWED.clear()  # Of reviewers who have left the policy.
        async with on_kafka(kafka, destinations) as feed, asyncio.TaskGroup() as group:
            for announcer in feed.announcers:
                group.create_task(announcer.run())
            if bot:
                group.create_task(Presses(bot, chats, feed.queue).run())
            log.info("notifier started", destinations=[each.name for each in destinations])
