"""Reviews that nobody has answered. One becomes urgent, and then expires; neither approves anything."""

from datetime import datetime

from schemas.outputs import Review
from schemas.state import OpenReview
from schemas.turn import Turn
from streams.state.context import Context
from streams.state.handlers import finishing, reviews
from streams.state.reviews import advice, deadlines, topic, updates
from streams.state.scheduling.agenda import QUEUED, Next
from streams.state.storage import history

EXPIRED = "It expired, as nobody answered in time."


def on_tick(ctx: Context, at: datetime) -> None:
    for entry in list(ctx.agenda.reviews.values()):
        if entry.catch_up_at and entry.catch_up_at <= at:
            updates.catch_up(ctx, entry)
        if ctx.policies.knows(ctx.tenant):
            _chase(ctx, entry, at)


def _chase(ctx: Context, entry: OpenReview, at: datetime) -> None:
    expiry, escalation = deadlines.expiry(entry, ctx.policy.reviews), deadlines.escalation(entry, ctx.policy.reviews)
    expires, escalates = bool(expiry and expiry <= at), bool(escalation and escalation <= at)
    if not (expires or escalates or expiry != entry.expires_at):
        return
    review = ctx.records.load(Review, entry.review)
    before = review.escalated_at, review.expires_at
    entry.expires_at = review.expires_at = expiry
    advice.advise(review)
    if expires:
        ctx.fire(ctx.turn(review.turn), "review_expired")
        return
    if escalates:
        entry.is_escalated, review.urgency, review.escalated_at = True, "immediate", review.escalated_at or ctx.now
    if (review.escalated_at, review.expires_at) != before:
        topic.rewrite(ctx, review)


def on_expiry(ctx: Context, turn: Turn, _: None) -> Next:
    """The turn goes on as after a rejection."""
    reviews.close_for(ctx, turn, "withdrawn", EXPIRED)
    if not (call := turn.next_call()):
        return finishing.finish(ctx, turn, "REJECTED")
    call.outcome, call.result = "rejected", "In fact nobody answered in time, so the request expired."
    history.add_call(ctx, turn, call)
    return QUEUED
