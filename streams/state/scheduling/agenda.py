"""Moving a turn to its next phase. The contact's `Agenda` is the index of its turns' phases, and changes only here."""

from datetime import datetime
from typing import NamedTuple

from schemas.turn import Ended, Phase, Turn
from streams.state.context import Context, Timer

# A contact has one turn at most in these.
RUNNING: tuple[Phase, ...] = ("ready", "in_ring", "claiming", "calling")
TIMERS: dict[Phase, Timer] = {
    "burst": "burst_over",
    "sleeping": "hours_open",
    "in_ring": "lap_deadline",
    "claiming": "claim_deadline",
    "calling": "call_deadline",
}


class Next(NamedTuple):
    phase: Phase
    until: datetime | None = None
    """When its timer fires, for a phase that has one."""
    resend: datetime | None = None
    """When `lap_overdue` fires."""


QUEUED, READY, IN_REVIEW, FINISHED = Next("queued"), Next("ready"), Next("in_review"), Next("finished")


def move(ctx: Context, turn: Turn, to: Next) -> None:
    assert bool(to.until) == (to.phase in TIMERS)
    was_running = turn.phase in RUNNING
    if to.phase in ("burst", "queued") and turn.phase not in ("burst", "sleeping"):
        turn.discards = ctx.pause.discards or None
    agenda, turn.phase, turn.finished = ctx.agenda, to.phase, to.phase == "finished"
    if agenda.running == turn.id:
        agenda.running = agenda.deadline = agenda.resend = None
    for index in (agenda.queue, agenda.sleeping, agenda.bursts):
        index.pop(turn.id, None)
    if to.phase not in ("in_ring", "claiming"):
        turn.ticket = None
    if to.phase in RUNNING:
        agenda.running, agenda.deadline, agenda.resend = turn.id, to.until, to.resend
        return
    ctx.effects.marks += turn.trail[turn.reported :]
    turn.reported = len(turn.trail)
    if to.phase == "queued":
        entry = {turn.id: turn.is_reply}
        agenda.queue = entry | agenda.queue if was_running else agenda.queue | entry  # A paused turn keeps its place.
    elif to.until:
        agenda.sleeping[turn.id] = to.until
        if to.phase == "burst":
            agenda.bursts[turn.id] = turn.event.conversation
    elif to.phase == "covered":
        ctx.records.drop(Turn, turn.id)
    elif to.phase == "finished":
        _retire(ctx, turn)


def _retire(ctx: Context, turn: Turn) -> None:
    """The record outlives the turn while a result that could contradict a reviewer may still come."""
    if not any(call.assumed and call.results < call.orders for call in turn.calls()):
        ctx.records.drop(Turn, turn.id)
        if turn.dead_lettered or turn.attempt > 1:
            kept = {"steps": turn.settled_steps(), "trail": [], "draft": None, "earlier_drafts": []}
            ctx.records.put(Ended(at=ctx.now, turn=turn.model_copy(update=kept)), turn.id)
