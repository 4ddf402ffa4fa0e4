"""Writing to the review topic."""

from schemas.outputs import Review
from schemas.ring import key_of
from streams.state.context import Context
from streams.topology import Envelope


def publish(ctx: Context, review: Review) -> None:
    ctx.effects.emit(review, _key(ctx, review))


def rewrite(ctx: Context, review: Review) -> None:
    """For an open review that has changed. A refusal was the answer to one decision, and so goes."""
    review.at, review.refused, review.unconfirmed, review.decision_id = ctx.now, None, [], None
    publish(ctx, review)


def tombstone(ctx: Context, review: Review) -> None:
    """The topic compacts only what is a week old, so readers have that long to see the records before it."""
    ctx.effects.outputs.append(Envelope(review.topic, _key(ctx, review), None))


def _key(ctx: Context, review: Review) -> bytes:
    return key_of(ctx.tenant, ctx.contact, review.review)
