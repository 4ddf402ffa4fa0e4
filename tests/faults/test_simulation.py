"""`TURNGATE_TEST_SEEDS=7` repeats one seed, and `TURNGATE_TEST_SEEDS=0-999` tries many."""

import os

import pytest

from tests.faults.checker import check, describe
from tests.faults.simulation import simulate

FIRST, _, LAST = (os.environ.get("TURNGATE_TEST_SEEDS") or "0-14").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_the_promises_hold_in_any_order_and_through_crashes(seed):
    print(f"To repeat this: TURNGATE_TEST_SEEDS={seed} uv run pytest tests/faults/test_simulation.py")

    history = simulate(seed)

    assert not (findings := describe(check(history))), f"seed {seed}\n{findings}"
    assert [letter for letter in history.outputs["dead-letter"] if letter["reason"] == "GATE_ERROR"] == []
    assert any(audit["status"] == "SENT" for audit in history.outputs["audit"])


def test_a_seed_repeats_its_run_exactly():
    first, second = simulate(2), simulate(2)

    assert (first.inputs, first.outputs, first.ledger) == (second.inputs, second.outputs, second.ledger)
