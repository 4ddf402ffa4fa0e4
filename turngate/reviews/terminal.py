"""`turngate review`: listing and deciding reviews from a terminal."""

import asyncio
import getpass
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import chain

from pydantic_core import from_json, to_json

from schemas.outputs import Review
from streams.errors import UserError
from streams.hosts.kafka.settings import Settings
from turngate.io.report import LISTED_HANDLE, SHORTEST_PREFIX, print_labelled, printable
from turngate.reviews import reasons
from turngate.reviews.console import wording
from turngate.reviews.console.ranking import RANK, Filter
from turngate.reviews.decisions import Stored
from turngate.reviews.items import Item
from turngate.reviews.queue import PATIENCE_SECONDS, UNCONFIRMED, ReviewQueue, checked, on_kafka

LISTED_MATCHES = 10
EXIT_STATUS = {"won": 0, "lost": 1, "refused": 1, "pending": 3}
ANSWERS = "`approve` says that it happened, and `reject` that it did not."
STALE = "It was stale: someone had written since it opened. `turngate review show` has their words."
REPEATED = "It had happened again since it opened. `turngate review show` has the last message that raised it."


async def list_open(settings: Settings, wanted: Filter, as_json: bool) -> None:
    async with _opened(settings) as queue:
        groups = wanted.narrow([list(filter(wanted.passes, queue.open.values()))], ["US"])
    items = sorted(chain(*groups), key=RANK)
    for item in items:
        print((_record if as_json else _line)(item, queue.decisions.waiting(item)))
    if not items and not as_json:
        print("No open review fits that filter." if wanted.query else "No review is open.")


async def show(settings: Settings, name: str, as_json: bool) -> None:
    async with _opened(settings) as queue:
        item = find(queue, name)
    waiting = queue.decisions.waiting(item)
    if as_json:
        print(_record(item, waiting))
        return
    print(printable(wording.question(item.review)))
    print_labelled((("handle", item.handle), *_parts(item.review, waiting)))


async def decide(
    settings: Settings, name: str, reviewer: str | None, decision: str, confirms: list[str] | None, **given: str | None
) -> int:
    """Returns the exit status."""
    reviewer = _own_name() if reviewer is None else reviewer.strip()
    async with _opened(settings) as queue:
        item = find(queue, name)
        values = checked(item, reviewer, decision, **given, confirms=confirms)
        try:
            outcome = await asyncio.wait_for(queue.decide(item, reviewer, decision, **values), PATIENCE_SECONDS)
        except TimeoutError:
            raise UserError(UNCONFIRMED) from None
    print(printable(outcome.sentence))
    if outcome.result == "won" and outcome.review.stale:
        print(REPEATED if item.kind == "alert" else STALE)
    if outcome.result == "won" and outcome.review.blocked_by and decision != "reject":
        print(printable(f"It will not go ahead as things stand. {reasons.plain(outcome.review.blocked_by)}."))
    for finding in outcome.review.unconfirmed if outcome.result == "refused" else ():
        print(printable(f"To send it all the same, add --confirm {finding.reason}"))
    return EXIT_STATUS[outcome.result]


def find(queue: ReviewQueue, name: str) -> Item:
    """By handle, the start of one, or review id.

    Closed reviews match too. Otherwise m1/1, just decided by a colleague, could mean another contact's open m1/1.
    """
    items = [*queue.open.values(), *queue.closed.values()]
    if "/" in name:
        matches = [item for item in items if from_json(item.raw)["review"] == name]
    elif len(name) >= SHORTEST_PREFIX:
        matches = [item for item in items if item.handle.startswith(name.lower())]
    else:
        raise UserError(f"Give at least {SHORTEST_PREFIX} characters of a handle, or a review id such as m1/1.")
    if not matches:
        raise UserError(f"There is no review {printable(name)}. `turngate review list` shows the open ones.")
    if len(matches) > 1:
        lines = "\n".join(_line(item, queue.decisions.waiting(item)) for item in matches[:LISTED_MATCHES])
        raise UserError(f"{printable(name)} fits {len(matches):,} reviews. Use a handle, as listed first:\n{lines}")
    return matches[0]


@asynccontextmanager
async def _opened(settings: Settings) -> AsyncIterator[ReviewQueue]:
    async with on_kafka(settings) as queue:
        if not queue.decisions.is_readable:
            print("Warning: you may not read the decisions topic, so waiting decisions aren't shown.", file=sys.stderr)
        yield queue


def _own_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise UserError("This system user has no name. Give one with --reviewer.") from None


def _record(item: Item, waiting: list[Stored]) -> str:
    stored = {"waiting": [each.event for each in waiting]} if waiting else {}
    return to_json({"handle": item.handle, **from_json(item.raw), **stored}).decode()


def _line(item: Item, waiting: list[Stored]) -> str:
    review = item.review
    start = f"{item.handle[:LISTED_HANDLE]}  {item.kind:8}  {wording.age(item.opened_at):>11}"
    about = (review.tenant, review.contact, review.review, review.reason)
    stored = (f"{wording.stored(each, item.kind)} is waiting" for each in waiting[:1])
    flags = [f"[{flag}]" for flag in (*_flags(review), *stored)]
    return printable("  ".join((start, *filter(None, about), *flags, wording.summary(review))))


def _flags(review: Review) -> Iterator[str]:
    if review.status != "open":
        yield wording.ending(review)
        if result := wording.result(review):
            yield result.badge
        return
    if review.urgency == "immediate":
        yield "urgent"
    if review.owner:
        yield f"waiting on {review.owner}"
    if review.stale:
        yield "repeated" if review.kind == "alert" else "stale"
    if review.blocked_by:
        yield "blocked"


def _parts(review: Review, waiting: list[Stored]) -> Iterator[tuple[str, str | None]]:
    shown = review.shown
    yield "review", f"{review.review} for {review.contact}, of the tenant {review.tenant}"
    yield "status", ", ".join(["open", *_flags(review)] if review.status == "open" else _flags(review))
    for each in waiting:
        values = wording.pairs(each.event.model_dump(include={"text", "arguments", "reason"}, exclude_none=True))
        yield "waiting", f"{wording.stored(each, review.kind)} is stored, and not yet applied. {values}".strip()
    if review.status == "open" and review.blocked_by:
        yield "blocked", f"{reasons.plain(review.blocked_by)}, so an approval won't go ahead."
    if came := wording.result(review):
        yield "result", came.sentence
    yield "then told", review.outcome.sent if review.outcome else None
    yield "erased", wording.ERASED if review.erased else None
    yield "decision reason", review.decision_reason
    yield "opened", f"{review.opened_at:%Y-%m-%d %H:%M:%S %Z}, {wording.age(review.opened_at)}"
    for finding in reasons.findings(review):
        yield "why", reasons.why(finding)
        yield "matched" if review.kind == "alert" else "stopped at", ", ".join(finding.spans)
    for line in shown.get("history", []):
        yield line["who"] + (", since" if line.get("since") else ""), line["text"]
    for call in shown.get("evidence", []):
        result = f"{call['tool']}({wording.pairs(call['arguments'])}) {call['outcome']}"
        yield (
            wording.BARRIERS.get(call.get("barrier"), "evidence").lower(),
            f"{result} {wording.as_json(call['result'])}",
        )
    edited = review.original or {}
    yield "edited text" if "text" in edited else "draft" if review.kind == "reply" else "text", shown.get("text")
    yield "tool", shown.get("tool")
    for name in ("arguments", "values"):
        yield name, wording.as_json(shown[name]) if name in shown else None
    yield "before the edit", wording.pairs(edited)
    if review.revised:
        yield "revised from", wording.as_json(review.revised.get("before"))
        yield "rejected by", f"{review.revised.get('reviewer')}: {review.revised.get('reason')}"
    yield "revisions left", None if review.revisions_left is None else str(review.revisions_left)
    yield "edit refused", review.refused
    if review.status == "open":
        yield "recommendation", review.recommendation
        yield "to answer", ANSWERS if review.kind == "outcome" else None
        yield "if unanswered", wording.unanswered(review)
