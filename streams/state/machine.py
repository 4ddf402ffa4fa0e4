"""The state machine of one contact: each entry of its log goes to a turn, or changes the contact's records.

Everything about a contact (messages, opt-outs, drafts, tool results, decisions and timers) comes through one ordered
log into `step`, and nothing else writes the output topics. So log order settles every race: a STOP that is in the log
before a draft comes back stops that draft.
"""

from schemas.events import (
    ContactUpdate,
    ConversationUpdate,
    Decision,
    Message,
    OutsideDraft,
    Redrive,
    Sent,
    StartsATurn,
    Task,
)
from schemas.ring import Answer, Entry, PauseEntry, Received, Result, TaskClaim, TaskClaimed, Tick, Unreadable, key_of
from schemas.state import History
from schemas.turn import Ended, Turn
from streams.state.context import Context
from streams.state.handlers import (
    arrivals,
    chasing,
    decisions,
    erasure,
    finishing,
    flags,
    pauses,
    redrives,
    repeats,
    respelling,
)
from streams.state.scheduling.agenda import TIMERS
from streams.state.storage import expiry, history


def step(ctx: Context, entry: Entry) -> None:
    match entry:
        case Received():
            _on_event(ctx, entry)
            respelling.after(ctx, entry)
        case Answer() if turn := ctx.running:
            ctx.fire(turn, "answer", entry)
        case TaskClaim():
            repeats.on_claim(ctx, entry)
        case TaskClaimed() if turn := ctx.running:
            ctx.fire(turn, "claimed", entry)
        case Result() if turn := ctx.records.find(Turn, entry.turn):
            ctx.fire(turn, "result", entry)
        case PauseEntry():
            pauses.on_entry(ctx, entry)
        case Tick():
            _on_tick(ctx, entry)
        case Unreadable(letter=letter) if not history.is_repeat(ctx, entry.id):
            ctx.effects.unreadable.append(letter.reason)
            key = key_of(letter.tenant, letter.contact) if letter.tenant and letter.contact else ctx.key
            ctx.effects.emit(letter, key)
    _drive(ctx)


def admit(ctx: Context) -> None:
    """Start the contact's next turn. The partition calls this when the contact is free and the ring has room."""
    if ctx.agenda.queue:
        turn = ctx.turn(next(iter(ctx.agenda.queue)))
        if turn.phase != "queued":  # Or it would be tried for ever.
            raise RuntimeError("the agenda and its turn disagree")
        ctx.fire(turn, "admitted")
        _drive(ctx)


def _drive(ctx: Context) -> None:
    while (turn := ctx.running) and turn.phase == "ready":
        ctx.fire(turn, "next_step")


def _on_event(ctx: Context, entry: Received) -> None:
    event = entry.event
    at = event.at = event.at or ctx.now
    if respelling.belongs_to_a_former_id(ctx, entry):
        return
    if isinstance(event, Redrive):
        redrives.on_redrive(ctx, event, entry)
        return
    if isinstance(event, StartsATurn) and ctx.records.find(Turn, event.id):
        return
    # A tenant whose policy doesn't load can start no turn, but must not miss a takeover.
    only_a_record = entry.formerly or (ctx.policies.is_unavailable(ctx.tenant) and not isinstance(event, StartsATurn))
    if not (ctx.policies.knows(ctx.tenant) or only_a_record):
        _on_unknown_tenant(ctx, entry)
        return
    if history.is_repeat(ctx, event.id):
        return
    if isinstance(event, StartsATurn | Sent | ConversationUpdate):
        expiry.expire_conversation(ctx, event.conversation)
        ctx.records.load(History, event.conversation).active = ctx.now
    match event:
        case Message() | Task() | OutsideDraft():
            ctx.records.drop(Ended, event.id)  # Of an earlier turn whose id has been used again.
            ctx.fire(arrivals.new_turn(ctx, event), "arrived", entry)
        case Sent():
            arrivals.on_sent(ctx, event, at)
        case ContactUpdate():
            flags.update_contact(ctx, event, at)
        case ConversationUpdate():
            flags.update_conversation(ctx, event.conversation, event.model_dump(), at)
            if entry.history:
                history.put_before(ctx, event.conversation, entry.history)
        case Decision():
            decisions.route(ctx, event)


def _on_unknown_tenant(ctx: Context, entry: Received) -> None:
    """The tenant may be a moment from being rolled out. So an opt-out counts, and any event can be published again."""
    event = entry.event
    if history.has_seen(ctx, event.id) or history.is_repeat(ctx, f"unknown tenant/{event.id}"):
        return
    if isinstance(event, ContactUpdate) and event.erase:
        erasure.erase(ctx)
    if entry.keyword == "stop" or (isinstance(event, ContactUpdate) and event.opted_out):
        flags.set_opted_out(ctx, True, event, whatever_its_time=entry.keyword == "stop")
    if isinstance(event, StartsATurn):
        ctx.fire(arrivals.new_turn(ctx, event), "arrived", entry)
    else:
        finishing.refuse_event(ctx, event, "UNKNOWN_TENANT", arrivals.no_tenant(ctx))


def _on_tick(ctx: Context, tick: Tick) -> None:
    """By the tick's own time, so that a deadline set while it waited in the log is not cut short."""
    agenda = ctx.agenda
    for name, until in (*agenda.sleeping.items(), (agenda.running, agenda.deadline)):
        if name and until and until <= tick.at:
            turn = ctx.turn(name)
            ctx.fire(turn, TIMERS[turn.phase])
    if agenda.resend and agenda.resend <= tick.at and (running := ctx.running):
        ctx.fire(running, "lap_overdue")
    chasing.on_tick(ctx, tick.at)
