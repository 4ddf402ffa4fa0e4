"""The checker is only worth what it catches. Each test breaks one mechanism, and the simulation must show it."""

import pytest

from gates import table
from gates.action import risk, unknown_outcome
from gates.pre import caps
from schemas.ring import ToolResult
from streams.state import actions, agenda, decisions, laps, memory
from streams.state.partition import Partition
from tests.faults.checker import FINDINGS, UNREADABLE, check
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


@shows_as("replies duplicated")
def any_ticket_is_taken(patch):
    on_answer = laps.on_answer

    def gullible(work, answer):
        if work.running and work.running.ticket:
            answer.ticket = work.running.ticket
        on_answer(work, answer)

    patch.setattr(laps, "on_answer", gullible)


@shows_as("turns ended twice", "replies duplicated", UNREADABLE)
def repeated_events_are_not_dropped(patch):
    patch.setattr(memory, "is_repeat", lambda *_: False)


@shows_as(RELEASES, ACTIONS)
def only_the_pre_gates_check_and_there_is_no_last_check(patch):
    patch.setattr(laps, "_may_go_on", lambda *_: True)


@shows_as(RELEASES, ACTIONS)
def an_opt_out_blocks_nothing(patch):
    for gates in (table.STANDING, table.STATE):
        patch.setitem(gates, "opt_out", no_objection)


@shows_as(RELEASES, ACTIONS)
def a_takeover_blocks_nothing(patch):
    for gates in (table.STANDING, table.STATE):
        patch.setitem(gates, "takeover", no_objection)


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
    on_no_result = actions.on_no_result

    def again(work, turn, call):
        if call.action and (tool := work.policy.tools.get(call.tool)):
            actions._order(work, turn, call, tool)
        else:
            on_no_result(work, turn, call)

    patch.setattr(actions, "on_no_result", again)


@shows_as("cut-off actions not shown as unknown")
def an_unknown_outcome_counts_as_a_failure(patch):
    def failed(work, turn, call, seen):
        work.agenda.deadline = None
        actions.settle(work, turn, call, ToolResult(outcome="failed", result=seen))

    patch.setattr(actions, "_ask_a_person", failed)


@shows_as("actions without approval")
def the_risk_gate_is_open(patch):
    patch.setattr(risk, "check", no_objection)


@shows_as("actions without approval")
def an_edit_approves_the_original_arguments(patch):
    patch.setattr(decisions, "_edit_call", no_objection)


@shows_as("actions without approval")
def a_tool_runs_while_its_last_outcome_is_unknown(patch):
    patch.setattr(unknown_outcome, "check", no_objection)


@shows_as("bookings claimed but not made")
def the_claims_gate_is_open(patch):
    patch.setitem(table.POST, "claims", no_objection)


@shows_as("caps overrun")
def usage_is_not_counted(patch):
    patch.setattr(caps, "counted", lambda *_: 0)


@shows_as("replies out of order")
def a_new_turn_does_not_wait_for_the_running_one(patch):
    enqueue = agenda.enqueue

    def push_in(work, turn):
        enqueue(work, turn)
        if work.running and work.running.ticket:
            enqueue(work, work.running)

    patch.setattr(agenda, "enqueue", push_in)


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
