import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from schemas.policy.reviewers import Reviewer
from streams import http
from tests.notifier.stand_in import SLACK_SECRET, TOKEN, StandIn
from tests.notifier.support import ACME_DESK, FINANCE, FRONT_DESK, REVIEWERS
from turngate.reviews.notifier import announcer, schedule, settings, slack, telegram
from turngate.reviews.notifier.feed import Feed
from turngate.reviews.notifier.presses import Presses
from turngate.reviews.notifier.webhook import Webhook
from turngate.reviews.queue import ReviewQueue


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    """Used by every test, so that none can reach the default API URL."""
    with StandIn([FRONT_DESK, FINANCE, ACME_DESK]).served() as served:
        for name, value in served.environment.items():
            monkeypatch.setenv(name, value)
        yield served


class Rig:
    """The notifier with a list for the review topic, and a pipeline that applies the first decision."""

    def __init__(self, logs):
        self.topic, self.decisions, self.saved, self.logs = [], [], {}, logs
        self.feed, self.publishing = None, asyncio.Event()
        self.publishing.set()

    def write(self, *records):
        for record in records:
            self.topic.append(json.dumps(record).encode())
            if self.feed:
                self.feed.apply(self.topic[-1], 0, len(self.topic) - 1)

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.logs[-10:]
            await asyncio.sleep(0.01)

    async def all_told(self, *but):
        names = {"webhook", "slack", *(f"telegram.{each['telegram_id']}" for each in REVIEWERS.values())}
        names -= {f"telegram.{user}" for user in but} | set(but)
        await self.until(lambda: all(self.saved.get(name) == {0: len(self.topic)} for name in names))

    async def _publish(self, decision):
        await self.publishing.wait()
        self.decisions.append(decision)
        latest = next(r for r in map(json.loads, reversed(self.topic)) if r["review"] == decision.review)
        if latest.get("status", "open") == "open":
            status = {"approve": "approved", "reject": "rejected"}[decision.decision]
            self.write(latest | {"status": status, "reviewer": decision.reviewer, "decision_id": decision.id})

    def _announcer(self, destination, queue):
        async def save(offsets):
            self.saved[destination.name] = offsets

        return announcer.Announcer(destination, queue, self.saved.get(destination.name, {}), save)

    @asynccontextmanager
    async def running(self):
        loaded, queue = settings.load(), ReviewQueue(self._publish)
        async with http.session() as client, asyncio.TaskGroup() as group:
            bot = telegram.Bot(client, str(loaded.telegram_api_url), TOKEN)
            chats = [telegram.Chat(bot, name, Reviewer(**each), loaded) for name, each in REVIEWERS.items()]
            destinations = [*chats, Webhook(client, loaded), slack.Slack(client, loaded)]
            self.feed = Feed(queue, [self._announcer(each, queue) for each in destinations])
            for offset, raw in enumerate(self.topic):
                self.feed.apply(raw, 0, offset)
            tasks = [group.create_task(each.run()) for each in [*self.feed.announcers, Presses(bot, chats, queue)]]
            yield
            self.feed = None
            for task in tasks:
                task.cancel()


@pytest.fixture
def rig(stand_in, monkeypatch):
    stand_in.chat_seconds = 0.02
    monkeypatch.setattr(telegram, "CHAT_SECONDS", 0.02)
    monkeypatch.setattr(slack, "CHANNEL_SECONDS", 0.02)
    for name in ("TICK_SECONDS", "SAVE_SECONDS", "FIRST_RETRY_SECONDS", "LONGEST_RETRY_SECONDS"):
        monkeypatch.setattr(announcer, name, 0.02)
    for name in ("GATHER_SECONDS", "SETTLE_SECONDS"):
        monkeypatch.setattr(schedule, name, 0.02)
    with capture_logs() as logs:
        yield Rig(logs)
    assert not any(
        secret in str(logs) for secret in (TOKEN.partition(":")[2], SLACK_SECRET, "Refund me", "+12025550143")
    )
