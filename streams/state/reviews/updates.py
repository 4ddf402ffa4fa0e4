"""Keeping open reviews true: what has been said since, and what would now overrule an approval."""

from datetime import timedelta

from gates import registry, runner
from schemas.outputs import Review
from schemas.ring import Lap
from schemas.state import Conversation, Line, OpenReview
from schemas.turn import Turn
from streams.state.context import Context
from streams.state.reviews import topic, transcript

CATCH_UP_AFTER = timedelta(minutes=1)
GATE_INTERVAL = timedelta(seconds=5)
"""A permanent gate shows no lines and so never fills up. This alone limits what a flood costs."""


def on_words(ctx: Context, conversation: str, line: Line) -> None:
    """The customer or staff wrote. A review that is already full is written only once a minute, by `catch_up`."""
    for entry in ctx.agenda.reviews.values():
        if entry.conversation != conversation or entry.catch_up_at:
            continue
        review = ctx.records.load(Review, entry.review)
        shown = review.shown.get("history", [])
        if review.turn == line.turn and review.opened_at == ctx.now:
            continue
        if transcript.GAP in shown:
            entry.catch_up_at = ctx.now + CATCH_UP_AFTER
        elif review.kind == "workflow" and review.stale and ctx.now < review.at + GATE_INTERVAL:
            entry.catch_up_at = review.at + GATE_INTERVAL
        else:
            _show(ctx, review, transcript.leading_to(ctx, conversation, line, shown))


def catch_up(ctx: Context, entry: OpenReview) -> None:
    entry.catch_up_at = None
    _show(ctx, ctx.records.load(Review, entry.review), [])


def _show(ctx: Context, review: Review, lines: list[Line]) -> None:
    review.stale = True
    if review.kind != "workflow":  # A permanent gate shows only what its author chose.
        review.shown["history"] = transcript.extended(ctx, review.conversation, review.shown.get("history", []), lines)
    topic.rewrite(ctx, review)


def on_flags(ctx: Context, conversation: str | None = None) -> None:
    """A flag of that conversation, or of the contact, has changed."""
    for entry in ctx.agenda.reviews.values():
        if conversation in (None, entry.conversation):
            check_block(ctx, ctx.records.load(Review, entry.review))


def check_block(ctx: Context, review: Review) -> None:
    turn = ctx.records.find(Turn, review.turn)
    if turn and turn.review == review.review and (reason := blocked_by(ctx, turn)) != review.blocked_by:
        review.blocked_by = reason
        topic.rewrite(ctx, review)


def blocked_by(ctx: Context, turn: Turn) -> str | None:
    conversation = ctx.records.load(Conversation, turn.event.conversation)
    # These gates read only flags, and a whole lap for each of a contact's reviews would be slow.
    lap = Lap(
        tenant=ctx.tenant, contact=ctx.contact, now=ctx.now, turn=turn, flags=ctx.flags, conversation=conversation
    )
    verdict = runner.first(registry.sticky(), lap, ctx.policy) or turn.blocked
    return verdict.reason if verdict else None
