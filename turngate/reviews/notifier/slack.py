"""A Slack channel as a destination, through an incoming webhook. It has no buttons, only a link to the console.

All but that link is `plain_text`, in which Slack reads no markup, with its three control characters escaped besides.
"""

import asyncio
import html
import re
from time import monotonic

import aiohttp

from schemas.base import Json
from streams import http
from turngate.reviews.notifier import messages
from turngate.reviews.notifier.announcer import Undelivered
from turngate.reviews.notifier.settings import NotifierSettings
from turngate.reviews.notifier.webhook import CALL_SECONDS, retry_after
from turngate.reviews.queue import Item

CHANNEL_SECONDS = 1.0
# Slack takes 3,000 in a section. A message has few enough to stay far below its limit of 50 blocks.
SECTION_BYTES = 1500
CUT = "\n[Cut here. The review has the rest.]"
ERROR_CODE = re.compile(rb"[a-z_]{1,60}")


class Slack:
    name = "slack"

    def __init__(self, client: aiohttp.ClientSession, settings: NotifierSettings) -> None:
        self._client, self._settings, self._free_at = client, settings, 0.0

    def wants(self, item: Item) -> bool:
        return True

    async def send_review(self, item: Item) -> None:
        blocks = messages.review(item, None, owner=item.owner or "its owner")
        await self._post(payload(blocks, self._settings.link(item.handle), "Open the review"))

    async def send_summary(self, items: list[Item]) -> None:
        blocks = messages.summary(items, None, owner="their owners")
        await self._post(payload(blocks, self._settings.link(), "Open the queue"))

    async def _post(self, body: Json) -> None:
        await asyncio.sleep(self._free_at - monotonic())
        try:
            response = await http.post(self._client, str(self._settings.slack_webhook_url), body, {}, CALL_SECONDS)
        except http.NoResponse as error:
            raise Undelivered(f"Slack {error}") from None
        finally:
            self._free_at = monotonic() + CHANNEL_SECONDS
        if response.status != 200:
            # Anything but one of Slack's codes may be a proxy's page that repeats the URL, which is a secret.
            code = f": {response.body.decode()}" if ERROR_CODE.fullmatch(response.body) else ""
            raise Undelivered(f"Slack answered {response.status}{code}", response.status, retry_after(response))


def payload(blocks: list[str], link: str | None, label: str) -> Json:
    """`text` is what a push notification shows, and is only the heading."""
    texts: list[Json] = [{"type": "plain_text", "text": _fitted(block), "emoji": False} for block in blocks]
    if link:
        texts.append({"type": "mrkdwn", "text": f"<{html.escape(link, quote=False)}|{label}>", "verbatim": True})
    sections = [{"type": "section", "text": text} for text in texts]
    return {"text": _fitted(blocks[0]), "mrkdwn": False, "blocks": sections, "unfurl_links": False}


def _fitted(block: str) -> str:
    """Measured in bytes, which is safe however Slack counts an emoji."""
    text = html.escape("\n".join(messages.lines(block)).strip(), quote=False).encode()
    if len(text) <= SECTION_BYTES:
        return text.decode()
    return re.sub(r"&\w*$", "", text[:SECTION_BYTES].decode(errors="ignore")) + CUT
