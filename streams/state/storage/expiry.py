"""Dropping what has grown old. An opt-out never expires."""

from datetime import timedelta

from gates.pre.channel_window import window_hours
from schemas import limits
from schemas.base import Record
from schemas.outputs import Review
from schemas.state import Contact, ContactTasks, Conversation, History, PersonTasks, Seen, Usage
from schemas.turn import ClosedReview, Ended, Turn
from streams.state.context import Context
from streams.state.reviews import outcomes, updates
from streams.state.storage import history


def expire(ctx: Context, kind: type[Record], name: str | None = None) -> None:
    """Trim or drop one stored record. The sweep calls this for each."""
    match ctx.records.find(kind, name):
        case _ if ctx.policies.is_unavailable(ctx.tenant):  # Its own limits may be longer than the base's.
            pass
        case History() | Conversation() if name:
            expire_conversation(ctx, name)
        case Seen():
            history.seen_ids(ctx)
        case Usage():
            history.trim_uses(ctx)
        case ContactTasks(holders=holders) | PersonTasks(holders=holders):
            history.trim_tasks(ctx, holders)
        case Contact() as flags:
            oldest = ctx.now - timedelta(days=ctx.policy.conversation_days)
            flags.last_wrote = {
                channel: at
                for channel, at in flags.last_wrote.items()
                if at > min(oldest, ctx.now - timedelta(hours=window_hours(channel, ctx.policy) or 0))
            }
        case Review() as review:  # A worker of format v1 notes no block.
            updates.check_block(ctx, review)
        case ClosedReview() as closed:
            outcomes.expire(ctx, closed)
        case Ended(at=at) if ctx.now - at > limits.REDRIVE_HORIZON:
            ctx.records.drop(Ended, name)
        case Turn(phase="finished", trail=[*_, last]) if ctx.now - last.at > limits.REDRIVE_HORIZON:
            ctx.records.drop(Turn, name)  # The tool's result that it was kept for will not come now.


def expire_conversation(ctx: Context, name: str) -> None:
    """A takeover or a close stays, since forgetting it would let the agent speak."""
    past, flags = ctx.records.load(History, name), ctx.records.load(Conversation, name)
    may_go = ctx.agenda.is_empty and not ctx.policies.is_unavailable(ctx.tenant)
    blocks = flags.takeover or flags.status != "open"
    if not past.active:
        if past.lines or past.evidence or (flags.changed and not blocks):
            past.active = ctx.now
    elif ctx.now - past.active > timedelta(days=ctx.policy.conversation_days) and may_go:
        ctx.records.drop(History, name)
        if not blocks:
            ctx.records.drop(Conversation, name)
