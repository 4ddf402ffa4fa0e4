"""Rejecting all that a filter showed, and what came of it. The confirmation names each review, so later ones stay."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from itertools import islice
from secrets import token_hex

from aiohttp import web

from schemas import limits
from streams.hosts.kafka.connect import ProducerBroken
from turngate.reviews.console import metrics
from turngate.reviews.console.guard import redirect, switched_user
from turngate.reviews.console.lists import NOT_IN_BULK, slice_of
from turngate.reviews.console.ranking import RANK, Filter
from turngate.reviews.console.site import FORM, SITE, USER, link, page, searched
from turngate.reviews.decisions import BULK
from turngate.reviews.items import Item
from turngate.reviews.queue import PATIENCE_SECONDS, ReviewQueue

MOST = 100_000
BATCH = 200
SETTLE_SECONDS = 2


async def confirm(request: web.Request) -> web.Response:
    user, until = request[USER], _until(request)
    shown = searched(request, request.app[SITE].open).where(Filter.of(request.query)).decidable_by(user.name)
    return _page(request, list(islice((i for i in shown.without(*NOT_IN_BULK) if i.opened_at <= until), MOST)))


async def reject(request: web.Request) -> web.Response:
    """One that was decided meanwhile gets its rejection too. That loses, and so is in the result on every replica."""
    site, user, form, until = request.app[SITE], request[USER], request[FORM], _until(request)
    confirmed = filter(None, map(site.queue.find, dict.fromkeys(form.get("handles", "").split())))
    allowed = (item for item in confirmed if item.can_be_decided_by(user.name, user.reviewer))
    items = [item for item in allowed if item.kind not in NOT_IN_BULK and item.opened_at <= until]
    reason, name = form.get("reason", "").strip(), BULK + token_hex(8)
    if (problem := switched_user(request)) or not items:
        return _page(request, items, 409, problem)
    if not 0 < len(reason) <= limits.DETAIL_CHARACTERS:
        return _page(request, items, 422, f"Give a reason, in at most {limits.DETAIL_CHARACTERS:,} characters.")
    for start in range(0, len(items), BATCH):
        numbered = enumerate(items[start : start + BATCH], start)
        batch = [site.queue.submit(item, user.name, "reject", reason=reason, id=f"{name}.{n}") for n, item in numbered]
        try:
            await asyncio.wait_for(asyncio.gather(*batch), PATIENCE_SECONDS)
        except (TimeoutError, ProducerBroken) as error:
            if isinstance(error, ProducerBroken):
                site.fail(error)
            return _page(request, items[start:], 503, f"Kafka stopped answering after {start:,} rejections.")
        metrics.DECISIONS.labels("reject", "bulk").inc(len(batch))
    for _ in range(10 * SETTLE_SECONDS):  # So that the result is usually final when it is first shown.
        if any(item.handle in site.queue.open for item in items):
            await asyncio.sleep(0.1)
    return redirect(link(f"/rejections/{name}", **Filter.of(request.query).query))


async def result(request: web.Request) -> web.Response:
    queue, name, reviewer = request.app[SITE].queue, request.match_info["name"], request[USER].reviewer
    handles = queue.decisions.bulks.get(name, set())
    items = [item for item in map(queue.find, handles) if item]
    fates = [(_fate(queue, item, name), item) for item in items if item.is_visible_to(reviewer)]
    if not fates:
        raise web.HTTPNotFound(
            text="This console doesn't know that bulk rejection, or not yet. Try again, or see History."
        )
    others = sorted((item for fate, item in fates if fate in ("lost", "behind")), key=RANK)
    return page(
        request,
        "rejections",
        counts=Counter(fate for fate, _ in fates),
        forgotten=len(handles) - len(items),
        rows=slice_of(request, others, len(others)),
        wanted=Filter.of(request.query),
    )


def _fate(queue: ReviewQueue, item: Item, name: str) -> str:
    if item.status != "open":
        return "won" if (item.decision_id or "").startswith(name) else "lost"
    waiting = queue.decisions.waiting(item)
    return "lost" if not waiting else "waiting" if waiting[0].id.startswith(name) else "behind"


def _until(request: web.Request) -> datetime:
    """When the newest review on the queue's page opened."""
    try:
        return datetime.fromisoformat(request.query.get("until", "")).astimezone(UTC)
    except (ValueError, OverflowError):
        raise web.HTTPBadRequest(text="Start a bulk rejection from the queue.") from None


def _page(request: web.Request, items: list[Item], status: int = 200, problem: str | None = None) -> web.Response:
    decisions = request.app[SITE].queue.decisions
    return page(
        request,
        "bulk",
        status,
        items=items,
        handles=" ".join(item.handle for item in items),
        urgent=sum(item.urgency == "immediate" for item in items),
        already=sum(bool(decisions.waiting(item)) for item in items),
        wanted=Filter.of(request.query),
        problem=problem,
        typed=request.get(FORM, {}),
    )
