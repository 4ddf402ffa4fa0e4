"""Runs gates. A gate that raises is closed, and a gate in shadow only leaves a mark."""

from collections.abc import Iterable, Iterator
from typing import get_args

from gates import registry
from gates.gate import Gate, Place
from gates.text import secrets
from schemas.policy import Policy
from schemas.ring import Lap
from schemas.turn import Call
from schemas.verdict import Then, Verdict

GRAVITY = get_args(Then)


def run(
    gates: Iterable[Gate], lap: Lap, policy: Policy, stage: str | None = None, call: Call | None = None
) -> Iterator[Verdict]:
    """Lazily yield the verdicts that are enforced. With a stage, verdicts are marked in the turn's trail."""
    for gate in gates:
        name, mode = gate.name, gate.mode_in(policy)
        if mode == "disabled":
            continue
        try:
            verdict = gate.check(call, lap, policy) if call else gate.check(lap, policy)
        except (Exception, SystemExit) as error:
            verdict = Verdict(then="fail", reason="GATE_ERROR", detail=f"The {name} gate raised {error!r}.")
        if verdict is None:
            continue
        verdict = verdict.model_copy(update={"gate": verdict.gate or name})
        # Verdicts are stored and shown to people, and may quote a draft that holds a card number.
        verdict.detail = secrets.masked(verdict.detail, policy.secrets)
        verdict.span = verdict.span and secrets.masked(verdict.span, policy.secrets)
        verdict.spans = verdict.spans and [secrets.masked(span, policy.secrets) for span in verdict.spans]
        if stage and (mode == "shadow" or not call):
            mark(verdict, lap, stage, shadow=mode == "shadow")
        if mode == "enforce":
            yield verdict


def first(gates: Iterable[Gate], lap: Lap, policy: Policy, stage: str | None = None) -> Verdict | None:
    return next(run(gates, lap, policy, stage), None)


def judge_call(call: Call, lap: Lap, policy: Policy, stage: str | None = None) -> Verdict | None:
    """The action gate. Every call passes it, whether `agent` or `state` is about to make it.

    Only shadow verdicts are marked. The caller marks the one that is returned, together with the call.
    """
    refusals, *rest = registry.at(policy, "action")
    return next(run([refusals], lap, policy, call=call), None) or gravest(run(rest, lap, policy, stage, call))


def before_the_agent(lap: Lap, policy: Policy, stage: str | None = None) -> list[Verdict]:
    """The pre-gates up to the first block, and a new task's intent gates, bar what a reviewer has let through."""
    verdicts = []
    gates = registry.at(policy, "pre", "intent") if lap.turn.is_new_task else registry.at(policy, "pre")
    for verdict in run(gates, lap, policy, stage):
        if verdict.then == "block":
            return [verdict]
        if verdict.then != "review" or verdict.reason not in lap.turn.reviewed_for:
            verdicts.append(verdict)
    return verdicts


def judges_to_ask(lap: Lap, policy: Policy, place: Place) -> list[Gate]:
    """Bar one whose objection to the task, or whose absence, a reviewer has already accepted."""
    gates, accepted = registry.judges(policy, place), set(lap.turn.reviewed_for)
    if place == "verify":
        return gates
    is_open = (place == "pre" or lap.turn.is_new_task) and "JUDGE_UNAVAILABLE" not in accepted
    return [gate for gate in gates if is_open and gate.judge and gate.judge.reason not in accepted]


def gravest(verdicts: Iterable[Verdict]) -> Verdict | None:
    """The first of the gravest. One review answers all that ask for one, so it has all their details and urgency."""
    verdicts = list(verdicts)
    verdict = min(verdicts, key=lambda each: GRAVITY.index(each.then), default=None)
    if not verdict or verdict.then != "review":
        return verdict
    details = dict.fromkeys(each.explanation for each in verdicts if each.explanation != verdict.explanation)
    urgent = any(each.urgency == "immediate" for each in verdicts)
    merged = {"detail": " ".join((verdict.detail, *details)), "urgency": "immediate" if urgent else "queue"}
    return verdict.model_copy(update=merged | {"parts": verdicts})


def mark(verdict: Verdict, lap: Lap, stage: str, shadow: bool = False) -> None:
    fields = verdict.model_dump(include={"reason", "detail", "span", "evidence"})
    lap.mark(stage, verdict.then, gate=verdict.gate or None, shadow=shadow or None, **fields)
