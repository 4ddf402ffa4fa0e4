"""The checker is only worth what it catches. Each test breaks one mechanism, and the simulation must show it."""

import pytest

from gates import registry
from gates.pre import caps
from schemas.ring import ToolResult
from streams.state import gating, transitions
from streams.state.handlers import actions, arrivals, decisions, laps, pauses
from streams.state.handlers.order import order
from streams.state.reviews import outcomes
from streams.state.scheduling import agenda
from streams.state.scheduling.partition import Partition
from streams.state.storage import history
from tests.faults.checker import FINDINGS, PROMPTED, UNREADABLE, check
from tests.faults.simulated_state import Owner
from tests.faults.simulation import Simulation, simulate

MOST_SEEDS = 40
RELEASES, ACTIONS = (f"{what} after an opt-out, takeover or close" for what in ("releases", "actions"))
BREAKAGES = {}


def shows_as(*findings):
    def note(breakage):
        BREAKAGES[breakage] = set(findings)
        return breakage

    return note


def no_objection(*_):
    return None


def without(patch, name, place):
    patch.setattr(registry, "GATES", [gate for gate in registry.GATES if (gate.name, gate.at) != (name, place)])


def handle(patch, phase, trigger, handler):
    patch.setitem(transitions.TABLE, (phase, trigger), transitions.TABLE[phase, trigger]._replace(handler=handler))


@shows_as("replies duplicated")
def any_ticket_is_taken(patch):
    def gullible(ctx, turn, answer):
        answer.ticket = turn.ticket
        return laps.on_answer(ctx, turn, answer)

    handle(patch, "in_ring", "answer", gullible)


@shows_as("turns ended twice", "replies duplicated", UNREADABLE)
def repeated_events_are_not_dropped(patch):
    patch.setattr(history, "is_repeat", lambda *_: False)


@shows_as(RELEASES, ACTIONS)
def only_the_pre_gates_check_and_there_is_no_last_check(patch):
    patch.setattr(gating, "last_check", lambda *_, **__: None)


@shows_as(RELEASES, ACTIONS)
def an_opt_out_blocks_nothing(patch):
    without(patch, "opt_out", "pre")


@shows_as(RELEASES, ACTIONS)
def a_takeover_blocks_nothing(patch):
    without(patch, "takeover", "pre")


@shows_as("replies duplicated", "turns ended twice", "dead letters or review changes duplicated")
def outputs_are_committed_before_the_state(patch):
    patch.setattr(Owner, "steps", lambda self: [self.hand_off, self.write_outputs, self.write_state, self.call_tools])


@shows_as("turns lost")
def the_state_is_committed_before_the_outputs(patch):
    patch.setattr(Owner, "steps", lambda self: [self.hand_off, self.write_state, self.write_outputs, self.call_tools])


@shows_as("actions run twice")
def tools_are_called_before_the_commit(patch):
    def call_at_once(owner, effects):
        owner.call_tools(effects)
        while owner.simulation.orders:
            owner.simulation.call_a_tool()

    patch.setattr(
        Owner, "steps", lambda self: [self.hand_off, lambda effects: call_at_once(self, effects), self.commit]
    )


@shows_as("turns lost")
def no_deadline_ends_a_turn_whose_lap_was_dropped(patch):
    patch.setattr(Partition, "due", lambda *_: [])


@shows_as("actions run twice")
def any_call_with_no_result_is_made_again(patch):
    def again(ctx, turn, _):
        call = turn.next_call()
        to = order(ctx, turn, call) if call.action and call.tool in ctx.policy.tools else None
        return to if isinstance(to, agenda.Next) else actions.on_no_result(ctx, turn, None)

    handle(patch, "calling", "call_deadline", again)


@shows_as("cut-off actions not shown as unknown")
def an_unknown_outcome_counts_as_a_failure(patch):
    def failed(ctx, turn, call, seen):
        actions.settle(ctx, turn, call, ToolResult(outcome="failed", result=seen))
        return agenda.READY

    patch.setattr(actions, "_ask_a_person", failed)


@shows_as("actions without approval")
def the_risk_gate_is_open(patch):
    without(patch, "risk", "action")


@shows_as("actions without approval")
def an_edit_approves_the_original_arguments(patch):
    patch.setattr(decisions, "_edit_call", lambda *_: [])


@shows_as("actions without approval")
def a_tool_runs_while_its_last_outcome_is_unknown(patch):
    without(patch, "unknown_outcome", "action")


@shows_as("bookings claimed but not made")
def the_claims_gate_is_open(patch):
    without(patch, "claims", "post")


@shows_as("caps overrun")
def usage_is_not_counted(patch):
    patch.setattr(caps, "counted", lambda *_: 0)


@shows_as("replies out of order")
def a_new_turn_does_not_wait_for_the_running_one(patch):
    def push_in(ctx, turn, entry):
        to = arrivals.on_arrival(ctx, turn, entry)
        if to == agenda.QUEUED and ctx.running and ctx.running.ticket:
            agenda.move(ctx, turn, to)
            agenda.move(ctx, ctx.running, to)
            ctx.agenda.queue = {turn.id: turn.is_reply} | ctx.agenda.queue
            return None
        return to

    handle(patch, "new", "arrived", push_in)


@shows_as("releases or actions in a pause")
def a_pause_is_not_applied(patch):
    patch.setattr(pauses, "on_entry", no_objection)


@shows_as(PROMPTED)
def a_blocked_message_stays_in_the_history(patch):
    patch.setattr(history, "forget_message", no_objection)


@shows_as("reviews that misreport what came of them")
def a_closed_review_is_not_written_again(patch):
    for name in ("on_step", "on_end"):
        patch.setattr(outcomes, name, no_objection)


@shows_as("aborted input answered")
def intake_reads_uncommitted(patch):
    patch.setattr(Simulation, "is_visible", lambda *_: True)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_the_checker_catches_that(breakage, monkeypatch):
    breakage(monkeypatch)
    missed, seeds = set(BREAKAGES[breakage]), iter(range(MOST_SEEDS))

    while missed and (seed := next(seeds, None)) is not None:
        missed -= {finding for finding, cases in check(simulate(seed)).items() if cases}

    assert not missed


def test_every_finding_has_a_breakage_that_shows_it():
    assert set().union(*BREAKAGES.values()) == set(FINDINGS)
