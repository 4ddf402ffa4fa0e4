"""Erasing a person who asks for it. Their opt-out stays, with its time and without its words."""

from schemas.outputs import Review
from schemas.state import Contact, ContactTasks, Conversation, History, Proof, Usage
from schemas.turn import ClosedReview, Ended, Turn
from streams.state.context import Context
from streams.state.handlers import finishing, reviews
from streams.state.reviews import outcomes
from streams.state.scheduling.agenda import Next

WHY = "The contact was erased."
BLANK = {"text": "[erased]", "draft": "[erased]", "metadata": {}, "data": {}, "media": [], "calls": [], "sources": []}


def erase(ctx: Context) -> None:
    """The digests of event ids stay until they expire, or a replay of old input would bring the history back."""
    records, flags = ctx.records, ctx.flags
    for name in records.names(Review):
        outcomes.blank(records.load(Review, name)).erased = True
    for name in records.names(ClosedReview):  # Those that are written again as their turns end.
        closed = records.load(ClosedReview, name)
        outcomes.blank(closed.review)
        closed.sent = None
    reviews.withdraw_all(ctx, WHY)
    ctx.fire_at_unfinished("erased")
    outcomes.erase(ctx)
    for kind in (Turn, Ended, History, Conversation):
        for name in records.names(kind):
            records.drop(kind, name)
    records.drop(Usage)
    records.drop(ContactTasks)
    kept = Contact(opted_out=True, changed={"opted_out": flags.changed["opted_out"]}) if flags.opted_out else Contact()
    records.put(kept).proof = flags.proof and Proof(at=flags.proof.at)


def end_turn(ctx: Context, turn: Turn, _: None) -> Next:
    turn.event = turn.event.model_copy(update={k: v for k, v in BLANK.items() if k in type(turn.event).model_fields})
    for mark in turn.trail:
        mark.detail = mark.span = mark.evidence = mark.arguments = None
    ctx.mark(turn, "erased")
    doubt = finishing.call_in_doubt(turn, WHY)
    return finishing.finish(ctx, turn, "FAILED" if doubt else "REJECTED", doubt)
