"""The webhook as a destination, signed as Standard Webhooks 1.0.0 lays down."""

import hashlib
import hmac
import time
from base64 import b64encode
from collections import Counter

import aiohttp
import orjson

from schemas.base import Json
from streams import http
from turngate.reviews.notifier.announcer import Undelivered
from turngate.reviews.notifier.messages import reference
from turngate.reviews.notifier.settings import NotifierSettings, signing_key
from turngate.reviews.queue import Item

CALL_SECONDS = 15.0
LONGEST_RETRY_AFTER_SECONDS = 3600


def signed_headers(key: bytes, id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signature = b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": id, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signature}"}


def retry_after(response: http.Response) -> float:
    asked = response.headers.get("Retry-After", "")
    return min(float(asked), LONGEST_RETRY_AFTER_SECONDS) if asked.isdecimal() else 0


class Webhook:
    name = "webhook"

    def __init__(self, client: aiohttp.ClientSession, settings: NotifierSettings) -> None:
        assert settings.webhook_secret
        self._client, self._settings, self._key = client, settings, signing_key(settings.webhook_secret)

    def wants(self, item: Item) -> bool:
        return True

    async def send_review(self, item: Item) -> None:
        escalated = item.review.escalated_at
        prefix, type = ("escalation", "review.escalated") if escalated else ("review", "review.opened")
        event = {"type": type, "timestamp": escalated or item.opened_at, "url": self._settings.link(item.handle)}
        await self._post(f"{prefix}_{reference(item)}", {**event, "data": orjson.Fragment(item.raw)})

    async def send_summary(self, items: list[Item]) -> None:
        counts = Counter((item.tenant, item.reason, item.owner) for item in items).most_common()
        groups = [{"tenant": t, "reason": reason, "owner": owner, "count": n} for (t, reason, owner), n in counts]
        names = sorted(reference(item) + ("!" if item.review.escalated_at else "") for item in items)
        digest = hashlib.sha256(" ".join(names).encode()).hexdigest()[:32]
        event = {"type": "review.summary", "timestamp": max(i.opened_at for i in items), "url": self._settings.link()}
        await self._post(f"summary_{digest}", {**event, "data": {"count": len(items), "groups": groups}})

    async def _post(self, id: str, event: Json) -> None:
        body = orjson.dumps(event, option=orjson.OPT_UTC_Z)
        url, headers = str(self._settings.webhook_url), signed_headers(self._key, id, int(time.time()), body)
        try:
            response = await http.post(self._client, url, body, headers, CALL_SECONDS)
        except http.NoResponse as error:
            raise Undelivered(f"The webhook {error}") from None
        if not 200 <= response.status < 300:
            raise Undelivered(f"The webhook answered {response.status}", response.status, retry_after(response))
