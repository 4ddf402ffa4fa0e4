"""One review's page, deciding it, and moving on to the next."""

import asyncio
import hashlib
from collections.abc import Mapping

from aiohttp import web

from streams.errors import UserError
from streams.hosts.kafka.connect import ProducerBroken
from turngate.reviews.console import metrics, wording
from turngate.reviews.console.editing import Editor, as_typed
from turngate.reviews.console.guard import RESUMED, redirect, switched_user
from turngate.reviews.console.ranking import Filter
from turngate.reviews.console.site import FORM, SITE, USER, link, page, place, searched
from turngate.reviews.items import Item
from turngate.reviews.queue import PATIENCE_SECONDS, UNCONFIRMED, checked

CHANGED = "This review changed while you were looking at it, so nothing was decided. Look again."
SIGNED_OUT = "You had been signed out, so nothing was decided. Look again, and send it once more."
BEHIND = "An earlier decision is waiting, so yours was not stored."


async def show(request: web.Request) -> web.Response:
    """`sent` names the reviewer's own decision, which the gates may have refused since."""
    site, item, sent = request.app[SITE], _asked_for(request), request.query.get("sent")
    if not (refused := site.queue.decisions.refused(item, sent or "")):
        return _page(request, _editor(request, item, {}), sent=sent)
    typed = as_typed(refused.event, item.review, site.tool(item.tenant, item.review.shown.get("tool", "")))
    return _page(request, _editor(request, item, typed), sent=sent, typed=typed)


async def decide(request: web.Request) -> web.Response:
    site, name, form, item = request.app[SITE], request[USER].name, request[FORM], _asked_for(request)
    decision, editor = form.get("decision", ""), _editor(request, item, form)
    if hindrance := _hindrance(request, item):
        return _page(request, editor, *hindrance)
    try:
        values = checked(
            item, name, decision, **(editor.values() if decision == "edit" else {}), reason=form.get("reason")
        )
        async with asyncio.timeout(PATIENCE_SECONDS):
            outcome = await site.queue.decide(item, name, decision, **values)
    except UserError as error:
        return _page(request, editor, 422, str(error))
    except (TimeoutError, ProducerBroken) as error:
        if isinstance(error, ProducerBroken):
            site.fail(error)
        return _page(request, editor, 503, UNCONFIRMED)
    metrics.DECISIONS.labels(decision.strip().lower(), outcome.result).inc()
    match outcome.result:
        case "won":  # Only the page's script asks for the next review, as it guards against double clicks.
            return _onward(request, item if form.get("onward") else None, decided=item.handle)
        case "lost":
            return _page(request, editor, 409, _too_late(site.queue.find(item.handle) or item))
        case "refused":
            return _page(request, editor, 422, sent=outcome.id)
        case "pending":
            return _page(request, editor, 202, sent=outcome.id, typed={})


async def skip(request: web.Request) -> web.Response:
    return _onward(request, _asked_for(request))


def just_decided(request: web.Request) -> Item | None:
    """The review that a redirect names. Its status is read from the queue, so a forged link can't mislead."""
    item = request.app[SITE].queue.closed.get(request.query.get("decided", ""))
    return item if item and item.is_visible_to(request[USER].reviewer) else None


def _asked_for(request: web.Request) -> Item:
    item = request.app[SITE].queue.find(request.match_info["handle"])
    if not item or not item.is_visible_to(request[USER].reviewer):
        raise web.HTTPNotFound(text="There is no such review. It may have closed long ago, or be another tenant's.")
    return item


def _hindrance(request: web.Request, item: Item) -> tuple[int, str] | None:
    """Why the form must not be acted on."""
    form, user, waiting = request[FORM], request[USER], request.app[SITE].queue.decisions.waiting(item)
    if item.status != "open":
        return 409, _too_late(item)
    if not item.can_be_decided_by(user.name, user.reviewer):
        return 403, f"Only {item.owner} can decide this review."
    if problem := SIGNED_OUT if form.get(RESUMED) else switched_user(request):
        return 409, problem
    if waiting and form.get("behind") != waiting[0].id:
        return 409, BEHIND
    return (409, CHANGED) if form.get("version") != _version(item) else None


def _too_late(item: Item) -> str:
    return f"This review was already {wording.ending(item.review)}. Your decision changed nothing."


def _editor(request: web.Request, item: Item, typed: Mapping[str, str]) -> Editor:
    review = item.review
    tool = request.app[SITE].tool(item.tenant, review.shown.get("tool", ""))
    return Editor(review, tool, typed, wants_json="json" in request.query)


def _page(
    request: web.Request,
    editor: Editor,
    status: int = 200,
    problem: str | None = None,
    sent: str | None = None,
    typed: Mapping[str, str] | None = None,
) -> web.Response:
    site, item, user = request.app[SITE], _asked_for(request), request[USER]
    site.viewers.note(user.name, item.handle)
    review, waiting = item.review, site.queue.decisions.waiting(item)
    return page(
        request,
        "item",
        status,
        item=item,
        review=review,
        version=_version(item),
        waiting=waiting,
        can_decide=item.status == "open" and item.can_be_decided_by(user.name, user.reviewer),
        insists="anyway" in request.query,
        wants_json="json" in request.query or "arguments" in request.get(FORM, {}),
        is_posted=FORM in request,
        is_invalid=status == 422,
        colleague=site.viewers.other_than(user.name).get(item.handle),
        decided=just_decided(request),
        problem=problem,
        sent=sent,
        was_refused=bool(sent and site.queue.decisions.refused(item, sent)),
        is_latest=sent == review.decision_id,
        editor=editor,
        typed=request.get(FORM, {}) if typed is None else typed,
    )


def _version(item: Item) -> str:
    """Sent with the form, so that nothing is decided with a later message, or a new hindrance, unseen."""
    r = item.review
    # A permanent gate shows no messages, and an alert may repeat itself word for word.
    since = item.at if r.stale and r.kind in ("workflow", "alert") else item.opened_at
    seen = wording.as_json([since.timestamp(), r.status, r.stale, r.blocked_by, r.shown])
    return hashlib.sha256(seen.encode(errors="replace")).hexdigest()[:16]


def _onward(request: web.Request, after: Item | None, **query: str) -> web.Response:
    """To the next review down the list that nobody is dealing with, or else back to the list."""
    site, name, path = request.app[SITE], request[USER].name, "/"
    if after:
        rest = searched(request, site.open).where(Filter.of(request.query)).decidable_by(name).after(after)
        taken = site.viewers.other_than(name)
        free = (each for each in rest if each.handle not in taken and not site.queue.decisions.waiting(each))
        if following := next(free, None):
            site.viewers.note(name, following.handle)
            path = f"/reviews/{following.handle}"
    return redirect(link(path, **place(request), **query))
