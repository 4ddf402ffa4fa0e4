"""Updates to a contact's and a conversation's flags.

Between two updates of a flag the later `at` wins, whatever their order in the log, and in a tie the restrictive one.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from gates import registry, runner
from schemas import limits
from schemas.base import EARLIEST, Json, size
from schemas.events import BaseEvent, ContactUpdate, Message
from schemas.state import Contact, Conversation, Proof, SetAside
from schemas.turn import Terms, Turn
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers import erasure, finishing, respelling, reviews
from streams.state.reviews import updates

RESTRICTIVE: dict[str, Callable[[Any], bool]] = {
    "opted_out": bool,
    "takeover": bool,
    "status": lambda status: status != "open",
    "consent": lambda given: not given,
}


def set_opted_out(ctx: Context, value: bool, event: BaseEvent, whatever_its_time: bool = False) -> bool:
    """Returns whether this update won. A customer's own STOP always does, since their clock may be behind."""
    flags, at = ctx.flags, event.at or ctx.now
    if flags.opted_out and not flags.proof:  # Format v1 kept none.
        flags.proof = Proof(at=flags.changed["opted_out"])
    if whatever_its_time and not flags.opted_out:
        flags.changed.pop("opted_out", None)
    if not _wins(flags, "opted_out", value, at):
        return False
    if flags.opted_out and not value:
        _keep_blocks(ctx)
    flags.opted_out, flags.proof = value, (flags.proof or _proof(event, at)) if value else None
    respelling.on_opt_out_or_in(ctx, event.contact)
    if value:
        held = [review.turn for review in reviews.open_ones(ctx, "reply", "turn")]
        for name in (*ctx.agenda.sleeping, *held):
            ctx.fire(ctx.turn(name), "opted_out")
    updates.on_flags(ctx)
    return True


def _proof(event: BaseEvent, at: datetime) -> Proof:
    if isinstance(event, ContactUpdate) and event.proof:
        return Proof(**dict(event.proof))
    if not isinstance(event, Message):
        return Proof(at=at)
    return Proof(at=at, text=event.words[: limits.DETAIL_CHARACTERS], channel=event.channel)


def update_contact(ctx: Context, event: ContactUpdate, at: datetime) -> None:
    if event.erase:
        erasure.erase(ctx)
    flags = ctx.flags
    if event.opted_out is not None:
        set_opted_out(ctx, event.opted_out, event)
    if event.set_aside is False:
        ctx.records.drop(SetAside)
    if event.erase:
        return
    if event.timezone not in (None, flags.timezone):
        for name in list(ctx.agenda.sleeping):  # Their opening hours were worked out in the old zone.
            ctx.fire(ctx.turn(name), "zone_changed")
    for name in ("timezone", "language", "person"):
        if (value := getattr(event, name)) is not None and _wins(flags, name, value, at):
            setattr(flags, name, value)
    for name in ("consent", "attributes"):
        before = dict(getattr(flags, name)), dict(flags.changed)
        _merge(flags, name, getattr(event, name), at)
        if size(flags) > limits.FLAGS_BYTES:
            setattr(flags, name, before[0])
            flags.changed = before[1]
            finishing.refuse_event(ctx, event, "TOO_LARGE", f"{name}: would pass {limits.FLAGS_BYTES:,} bytes in all")
            # Withdrawing consent must work even then, and can only shrink the record.
            withdrawn = {key: False for key, given in event.consent.items() if not given and flags.consent.get(key)}
            _merge(flags, "consent", withdrawn, at)


def update_conversation(ctx: Context, name: str, update: Json, at: datetime) -> None:
    conversation = ctx.records.load(Conversation, name)
    if conversation.takeover or conversation.status != "open":
        _keep_blocks(ctx)
    for flag in ("takeover", "status", "stage"):
        if (value := update.get(flag)) is not None and _wins(conversation, flag, value, at):
            setattr(conversation, flag, value)
    updates.on_flags(ctx, name)


def apply_sets(ctx: Context, turn: Turn, terms: Terms) -> None:
    """A tool's `sets` count from the time of its order, and leave alone a flag that has been updated since."""
    name, before = turn.event.conversation, terms.conversation
    changed = ctx.records.load(Conversation, name).changed
    silencing = [flag for flag, value in terms.sets.items() if flag in RESTRICTIVE and RESTRICTIVE[flag](value)]
    turn.flags_it_set += [flag for flag in silencing if flag not in turn.flags_it_set]
    # Against an update that came during the call with an earlier time, as in a tie, the restrictive value wins.
    fresh = {
        k: v for k, v in terms.sets.items() if k in silencing or not before or changed.get(k) == before.changed.get(k)
    }
    update_conversation(ctx, name, fresh, terms.at)


def undo_sets(ctx: Context, turn: Turn, terms: Terms) -> None:
    """The call failed after all. Each flag that still has its value from the call goes back to the one before."""
    conversation, before = ctx.records.load(Conversation, turn.event.conversation), terms.conversation
    _keep_blocks(ctx)
    for flag, value in terms.sets.items():
        if before and (getattr(conversation, flag), conversation.changed.get(flag)) == (value, terms.at):
            setattr(conversation, flag, getattr(before, flag))
            conversation.changed[flag] = before.changed.get(flag, EARLIEST)
    turn.flags_it_set = [flag for flag in turn.flags_it_set if flag not in terms.sets]
    updates.on_flags(ctx, turn.event.conversation)


def _merge(flags: Contact, name: str, update: dict[str, Any], at: datetime) -> None:
    values = getattr(flags, name)
    for key, value in update.items():
        if _wins(flags, f"{name}.{key}", value, at):
            values[key] = value
            if value is None:
                del values[key]


def _wins(record: Contact | Conversation, flag: str, value: object, at: datetime) -> bool:
    """Whether the update counts. If so, its time is noted."""
    last, restrictive = record.changed.get(flag), RESTRICTIVE.get(flag.partition(".")[0])
    if last and (at < last or (at == last and restrictive and not restrictive(value))):
        return False
    record.changed[flag] = at
    return True


def _keep_blocks(ctx: Context) -> None:
    """Before a block is lifted: turns under way stay blocked, as they would have been with a quicker model.

    Otherwise the agent would answer a message that staff dealt with during a short takeover.
    """
    for name in filter(None, (ctx.agenda.running, *ctx.agenda.queue, *ctx.agenda.sleeping)):
        turn = ctx.turn(name)
        if turn.is_reply or name not in ctx.agenda.sleeping:
            turn.blocked = turn.blocked or runner.first(registry.sticky(), enrich(ctx, turn), ctx.policy)
