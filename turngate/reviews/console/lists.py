"""The queue and the history."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from math import ceil

from aiohttp import web

from turngate.reviews.console.item import just_decided
from turngate.reviews.console.ranking import Filter, Selection
from turngate.reviews.console.site import SITE, USER, page, searched
from turngate.reviews.items import Item

PAGE_SIZE = 50
NOT_IN_BULK = ("outcome", "workflow", "alert")
"""Where a rejection says more: that it didn't happen, that it needs revising, or that it was seen."""


@dataclass(frozen=True)
class Slice:
    items: list[Item]
    number: int
    last: int
    total: int


async def queue(request: web.Request) -> web.Response:
    site, user, wanted = request.app[SITE], request[USER], Filter.of(request.query)
    found = searched(request, site.open)
    shown = found.where(wanted)
    return page(
        request,
        "queue",
        wanted=wanted,
        choices=_choices(found, wanted, "tenant", "kind", "reason"),
        rows=slice_of(request, shown, len(shown)),
        urgent=shown.counts("urgency")["immediate"],
        yours=site.open.seen_by(user.reviewer).counts("owner")[user.name],
        until=shown.without(*NOT_IN_BULK).newest,
        decided=just_decided(request),
    )


async def history(request: web.Request) -> web.Response:
    site, wanted = request.app[SITE], Filter.of(request.query)
    found = searched(request, site.closed)
    shown = found.where(wanted)
    return page(
        request,
        "history",
        wanted=wanted,
        choices=_choices(found, wanted, "tenant", "kind", "reason", "reviewer", "decision", "call"),
        rows=slice_of(request, reversed(shown), len(shown)),
        kept=site.queue.closed.most,
    )


def slice_of(request: web.Request, items: Iterable[Item], total: int) -> Slice:
    last, asked = max(1, ceil(total / PAGE_SIZE)), request.query.get("page", "")
    number = min(max(1, int(asked) if asked.isdecimal() and len(asked) < 10 else 1), last)
    return Slice(list(islice(items, (number - 1) * PAGE_SIZE, number * PAGE_SIZE)), number, last, total)


def _choices(found: Selection, wanted: Filter, *fields: str) -> dict[str, list[tuple[str, int]]]:
    return {field: found.choices(field, wanted) for field in fields}
