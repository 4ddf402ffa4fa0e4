"""A closed review is written again with what came of it, and once more if its contact is erased."""

from collections.abc import Iterator

from schemas import limits
from schemas.outputs import CallOutcome, Review, ReviewOutcome
from schemas.turn import Call, ClosedReview, Turn
from streams.state.context import Context
from streams.state.reviews import topic

# Worst first, since the steps after a permanent gate count as one.
WORST_FIRST: tuple[CallOutcome, ...] = ("unknown", "failed", "not_run", "pending", "ok")


def follow(ctx: Context, review: Review, turn: Turn | None) -> None:
    """For a review that has just closed. `turn` is the one that it held."""
    closed = ctx.records.put(ClosedReview(review=review), review.review)
    if not turn:
        _retire(ctx, closed)
        return
    calls = list(turn.calls())
    if review.kind == "workflow":
        for earlier in _followed(ctx, turn):
            if earlier.end_call is None and earlier is not closed:
                earlier.end_call = len(calls)
        closed.first_call = len(calls) if review.status == "approved" else None
    elif review.kind in ("action", "outcome") and (call := turn.next_call()):
        closed.first_call = next(n for n, each in enumerate(calls) if each is call)
        closed.end_call = closed.first_call + 1


def on_sent(ctx: Context, turn: Turn, text: str) -> None:
    for closed in _followed(ctx, turn):
        if not _was_delivered(closed):
            closed.sent = text


def on_step(ctx: Context, turn: Turn) -> None:
    """What is known is told at once, as the turn's end may be hours away."""
    for closed in _followed(ctx, turn):
        outcome = _outcome(closed, turn)
        if outcome != (closed.review.outcome or ReviewOutcome()):
            closed.review.outcome = outcome
            topic.publish(ctx, closed.review)


def on_end(ctx: Context, turn: Turn, reason: str | None) -> None:
    for closed in _followed(ctx, turn):
        outcome = _outcome(closed, turn, has_ended=True)
        if not _was_delivered(closed):
            outcome.reason = outcome.reason or reason
        if outcome != closed.review.outcome:
            closed.review.outcome = outcome
            topic.publish(ctx, closed.review)
        _retire(ctx, closed)


def expire(ctx: Context, closed: ClosedReview) -> None:
    """Its turn can end unseen: under a worker of format v1, or by being set aside as unreadable."""
    review = closed.review
    if closed.is_retired:
        if ctx.now - review.at > limits.CLOSED_REVIEW_HORIZON:
            ctx.records.drop(ClosedReview, review.review)
    elif not (turn := ctx.records.find(Turn, review.turn)) or turn.finished:
        _retire(ctx, closed)


def erase(ctx: Context) -> None:
    """Once the contact's turns have ended, so that every closed review is retired or has lost its turn."""
    for name in ctx.records.names(ClosedReview):
        review = ctx.records.load(ClosedReview, name).review
        if not review.erased:
            blank(review).erased = True
            topic.publish(ctx, review)
            topic.tombstone(ctx, review)
        ctx.records.drop(ClosedReview, name)


def blank(review: Review) -> Review:
    """Remove all that may hold a customer's words or details."""
    review.shown, review.metadata, review.detail, review.findings, review.unconfirmed = {}, {}, "", [], []
    review.original = review.revised = review.refused = None
    if review.reviewer:
        review.decision_reason = None
    if review.outcome:
        review.outcome.sent = None
    return review


def _retire(ctx: Context, closed: ClosedReview) -> None:
    topic.tombstone(ctx, closed.review)
    ctx.records.put(ClosedReview(review=blank(closed.review), is_retired=True), closed.review.review)


def _followed(ctx: Context, turn: Turn) -> Iterator[ClosedReview]:
    """Found by their names. A list in the turn would be lost when a worker of format v1 rewrites it."""
    for number in range(1, turn.review_count + 1):
        closed = ctx.records.find(ClosedReview, f"{turn.id}/{number}")
        if closed and not closed.is_retired:
            yield closed


def _was_delivered(closed: ClosedReview) -> bool:
    """Whether an approved reply has left. What its workflow does afterwards is no part of its outcome."""
    review = closed.review
    return (review.kind, review.status) == ("reply", "approved") and closed.sent == review.shown.get("text", "")


def _outcome(closed: ClosedReview, turn: Turn, has_ended: bool = False) -> ReviewOutcome:
    calls = [] if closed.first_call is None else list(turn.calls())[closed.first_call : closed.end_call]
    found = [_of_call(call, has_ended) for call in calls]
    outcome = ReviewOutcome(sent=closed.sent)
    if closed.first_call is not None and closed.end_call is None and set(found) <= {"ok"} and _has_calls_left(turn):
        found.append("not_run" if has_ended else None)
    if "ok" in found and "not_run" in found:  # "Did not run" would hide the part that did.
        found.append("failed")
    if None not in found:
        outcome.call = next((each for each in WORST_FIRST if each in found), None)
    if any(call.outcome == "refused" for call in calls):
        refusals = (mark.reason for mark in turn.trail if mark.what == "refuse" and mark.at >= closed.review.at)
        outcome.reason = closed.review.outcome.reason if closed.review.outcome else None
        outcome.reason = outcome.reason or next(refusals, None)
    return outcome


def _has_calls_left(turn: Turn) -> bool:
    """Whether a workflow has a tool step to begin before its next gate."""
    if not (run := turn.run):
        return False
    steps = run.steps[run.position + any(call.id == run.call_id for call in turn.calls()) :]
    return next(("tool" in step for step in steps if "tool" in step or "gate" in step), False)


def _of_call(call: Call, has_ended: bool) -> CallOutcome | None:
    if call.outcome is None:
        return None if not has_ended else "unknown" if call.action else "not_run"
    return "not_run" if call.outcome == "refused" or call.outcome == "rejected" else call.outcome
