"""A turn's life: its phases, and the one table of what moves it between them.

    new        its event is being read
    burst      waiting for the customer to pause
    queued     waiting for the contact's earlier turns, for a slot, or for a pause to end
    ready      about to take its next step; never stored
    in_ring    a lap is out with the stages
    claiming   asking whether another account of the same person has this task
    calling    a tool has been ordered
    sleeping   waiting for opening hours
    in_review  waiting for a person
    covered    a later message of its burst answers for it
    finished   it has its audit record

A handler returns the next phase, or None to stay. Nothing else sets a phase. The diagram in docs/architecture.md is
the output of `python -m streams.state.transitions`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from schemas.turn import Phase, Turn
from streams.state.context import Context, Trigger
from streams.state.handlers import actions, arrivals, chasing, decisions, erasure, laps, reviews, set_aside, steps
from streams.state.reviews import outcomes
from streams.state.scheduling import agenda
from streams.state.scheduling.agenda import QUEUED, READY, Next


class Transition(NamedTuple):
    handler: Callable[[Context, Turn, Any], Next | None]
    leads_to: tuple[Phase, ...]


WAKE = Transition(lambda *_: QUEUED, ("queued",))
TIME_OUT = Transition(laps.on_deadline, ("finished",))
WAITING: tuple[Phase, ...] = ("burst", "queued", "in_ring", "claiming", "calling", "sleeping", "in_review")

TABLE: dict[tuple[Phase, Trigger], Transition] = {
    ("new", "arrived"): Transition(arrivals.on_arrival, ("burst", "queued", "finished")),
    ("burst", "newer_message"): Transition(arrivals.on_newer_message, ("covered", "queued")),
    ("burst", "burst_over"): WAKE,
    ("burst", "opted_out"): WAKE,
    ("burst", "zone_changed"): WAKE,
    ("queued", "admitted"): Transition(lambda *_: READY, ("ready",)),
    ("ready", "next_step"): Transition(
        steps.take_next, ("ready", "queued", "in_ring", "claiming", "calling", "sleeping", "in_review", "finished")
    ),
    ("in_ring", "answer"): Transition(laps.on_answer, ("ready", "sleeping", "in_review", "finished")),
    ("in_ring", "lap_overdue"): Transition(laps.hand_off_again, ("in_ring",)),
    ("in_ring", "lap_deadline"): TIME_OUT,
    ("claiming", "claimed"): Transition(laps.on_claimed, ("ready",)),
    ("claiming", "claim_deadline"): TIME_OUT,
    ("calling", "result"): Transition(actions.on_result, ("ready", "in_review")),
    ("calling", "call_deadline"): Transition(actions.on_no_result, ("ready", "calling", "in_review")),
    ("sleeping", "hours_open"): WAKE,
    ("sleeping", "opted_out"): WAKE,
    ("sleeping", "zone_changed"): WAKE,
    ("in_review", "decision"): Transition(decisions.on_decision, ("queued", "finished")),
    ("in_review", "review_expired"): Transition(chasing.on_expiry, ("queued", "finished")),
    ("in_review", "result"): Transition(actions.on_late_result, ("queued",)),
    ("in_review", "staff_replied"): Transition(reviews.on_staff_reply, ("finished",)),
    ("in_review", "opted_out"): Transition(reviews.on_opt_out, ("finished",)),
    # A reviewer has answered for a call whose result comes after all.
    ("queued", "result"): Transition(actions.on_late_result, ()),
    ("in_ring", "result"): Transition(actions.on_late_result, ()),
    ("sleeping", "result"): Transition(actions.on_late_result, ()),
    ("finished", "result"): Transition(actions.on_late_result, ("finished",)),
    **{(phase, "erased"): Transition(erasure.end_turn, ("finished",)) for phase in WAITING},
    **{(phase, "set_aside"): Transition(set_aside.end_turn, ("finished",)) for phase in WAITING},
}


def fire(ctx: Context, turn: Turn, trigger: Trigger, entry: object = None) -> None:
    """A pair that is not in the table, such as a replayed answer for a turn that has gone on, is only counted."""
    if not (transition := TABLE.get((turn.phase, trigger))):
        ctx.effects.out_of_phase.append((turn.phase, trigger))
    elif to := transition.handler(ctx, turn, entry):
        if to.phase not in transition.leads_to:
            raise RuntimeError(f"{trigger} must not take a turn from {turn.phase} to {to.phase}")
        agenda.move(ctx, turn, to)
        outcomes.on_step(ctx, turn)


def diagram() -> str:
    """In Mermaid. Erasure and setting aside end a turn in any phase, and are left out."""
    arrows: dict[tuple[Phase, Phase], list[Trigger]] = {}
    for (phase, trigger), transition in TABLE.items():
        for to in transition.leads_to:
            if to != phase and trigger not in ("erased", "set_aside"):
                arrows.setdefault((phase, to), []).append(trigger)
    lines = (f"    {phase} --> {to}: {', '.join(triggers)}" for (phase, to), triggers in arrows.items())
    return "\n".join(("stateDiagram-v2", *lines))


if __name__ == "__main__":
    print(diagram())
