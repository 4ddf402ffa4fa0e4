"""Running a dead-lettered turn again. The new attempt starts from the pre-gates, knowing what the last one did."""

from schemas import limits
from schemas.events import Redrive
from schemas.ring import Received
from schemas.turn import Ended, Run, Turn
from streams.state import arrivals, endings, memory
from streams.state.work import Work

# The numbering goes on, and the customer is not told the same thing twice.
CARRIED = ("covers", "outbound_count", "action_count", "review_count", "told_held", "told_fallback")


def on_redrive(work: Work, redrive: Redrive, entry: Received) -> None:
    ended = work.find(Ended, redrive.turn)
    last = work.find(Turn, redrive.turn) or (ended.turn if ended else None)
    if last and not (last.dead_lettered and last.attempt == redrive.attempt):
        return  # A repeat.
    event = redrive.event
    at = event.at = event.at or (last.event.at if last else None) or work.now
    if not last and (work.now - at > limits.DEDUPE_HORIZON or memory.is_repeat(work, event.id)):
        _refuse(work, redrive)
        return
    work.drop(Ended, event.id)
    turn = arrivals.new_turn(work, event)
    turn.attempt = redrive.attempt + 1
    work.mark(turn, "redriven")
    if last:
        _carry_over(last, turn)
    if work.policies.knows(work.tenant):
        arrivals.on_turn(work, turn, entry.keyword, entry.language)
    else:
        arrivals.refuse_tenant(work, turn)


def _carry_over(last: Turn, turn: Turn) -> None:
    for name in CARRIED:
        setattr(turn, name, getattr(last, name))
    turn.steps = last.settled_steps()
    if last.run and (last.run.position or turn.steps):
        turn.run = _resumed(last.run, turn)
    for number, call in enumerate(turn.calls()):
        call.id = call.id if call.fixed else f"r{number:08d}"  # Or the new attempt's own could collide with them.


def _resumed(run: Run, turn: Turn) -> Run:
    """At the step where it stopped. The owner's approval is spent, so the steps that are left are classified anew."""
    done = any(call.id == run.call_id for call in turn.calls())
    return run.model_copy(update={"phase": "calling" if done else "ready", "approved": False})


def _refuse(work: Work, redrive: Redrive) -> None:
    if not memory.is_repeat(work, f"redrive/{redrive.id}"):
        detail = (
            f"turn: there is no record of what {redrive.turn} did, so a redrive could repeat an action. It had no dead "
            f"letter, was erased, or ended over {limits.REDRIVE_HORIZON.days} days ago. Give it a new id instead."
        )
        # Without the turn's event, which would bring an erased person's words back.
        endings.refuse_event(work, redrive, "MALFORMED_EVENT", detail, leaving_out={"event"})
