"""A run counts only if its outputs are right. Each check raises `VoidRun` otherwise."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from benchmarks.report import VoidRun
from benchmarks.workload import TOOLS, Turn, script

MODEL = "model"
MODEL_WITHOUT_HISTORY = "model, with too little history"

Outputs = Mapping[str, Sequence[bytes]]
"""The values read, by topic."""


class TimedOut(VoidRun):
    def __init__(self, turns: int) -> None:
        super().__init__(f"{turns:,} turns timed out.")
        self.turns = turns


def turngate(
    turns: Sequence[Turn], outputs: Outputs, calls: Mapping[str, list[str]], under_way: Sequence[Turn] = ()
) -> int:
    """Each turn has one right reply and one SENT audit, and made its script's calls, with its history.

    Turns in `under_way` need not have finished, but what they did put out must be right. Returns how many model
    calls and reads were repeated, which the at-least-once stages may do.
    """
    repeated = 0
    audits = _by_turn(outputs.get("audit", ()), "status", "reason")
    replies = _by_turn(outputs.get("outbound", ()), "contact", "text")
    if late := sum(("FAILED", "TIMED_OUT") in endings for endings in audits.values()):
        raise TimedOut(late)
    for topic in ("dead-letter", "review"):
        if records := outputs.get(topic):
            raise VoidRun(f"{len(records):,} records on {topic}, the first: {records[0][:1500]!r}")
    for group, finished in ((turns, True), (under_way, False)):
        for turn in group:
            audit, reply = audits.pop(turn.id, []), replies.pop(turn.id, [])
            if finished or audit:
                _expect(turn, "audit records", audit, [("SENT", None)])
            if finished or reply:
                wanted = script(turn.id)
                _expect(turn, "replies", reply, [(turn.contact, wanted.reply)])
                repeated += _repeated_calls(turn, calls.get(turn.id, []), wanted.tool)
    _none_left({**audits, **replies})
    return repeated


def plain(turns: Sequence[Turn], outputs: Outputs) -> None:
    """Each turn came out of the plain chain once."""
    arrivals = _by_turn(outputs.get("outbound", ()))
    for turn in turns:
        _expect(turn, "arrivals", len(arrivals.pop(turn.id, [])), 1)
    _none_left(arrivals)


def _repeated_calls(turn: Turn, made: list[str], tool: str | None) -> int:
    wanted = [MODEL, tool, MODEL] if tool else [MODEL]
    if set(made) != set(wanted) or made.count(MODEL) < wanted.count(MODEL) or made.count(TOOLS["action"]) > 1:
        _expect(turn, "calls", made, wanted)
    return len(made) - len(wanted)


def _by_turn(values: Iterable[bytes], *fields: str) -> dict[str, list[tuple[Any, ...]]]:
    found = defaultdict(list)
    for record in map(orjson.loads, values):
        found[record["turn"]].append(tuple(record[field] for field in fields))
    return found


def _expect(turn: Turn, what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise VoidRun(f"The {what} of turn {turn.id} are {found}, and should be {wanted}.")


def _none_left(turns: Mapping[str, object]) -> None:
    if turns:
        raise VoidRun(f"{len(turns):,} turns have outputs but were not sent in, such as {next(iter(turns))}.")
