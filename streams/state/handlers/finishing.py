"""The end of a turn: its audit record, and its dead letter if it needs one."""

from gates.text import secrets
from schemas.base import Json
from schemas.events import Event
from schemas.outputs import Audit, DeadLetter, Status
from schemas.ring import Lap
from schemas.state import History
from schemas.turn import Call, Tokens, Turn
from schemas.verdict import Verdict
from streams.state import gating
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers import repeats
from streams.state.handlers.release import release
from streams.state.reviews import outcomes
from streams.state.scheduling.agenda import FINISHED, Next
from streams.state.storage import history

# What the gates read of a lap, of its turn, and of each call.
STATE = {"flags", "conversation", "uses", "history", "evidence", "reviews", "earlier_calls", "set_aside"}
TURN = {"purpose", "approved", "blocked", "flags_it_set", "reviewed_for", "claimed_by"}
CALL = {"tool", "arguments", "fixed", "result", "approved", "assumed", "trial", "terms"}
REASONING = {"history": {"__all__": {"echo"}}}


def stop(ctx: Context, turn: Turn, verdict: Verdict, stage: str) -> Next:
    """End a turn on a verdict. A block is silent; a failure or a last bad draft gets the fallback."""
    before = enrich(ctx, turn)
    if verdict.then != "block" and turn.is_a_message and not (turn.told_fallback or ctx.policy.agent.external):
        turn.told_fallback = not release(ctx, turn, "fallback")
    blocked: Status = "PRE_GATE_BLOCKED" if stage == "pre-gates" and not turn.has_stepped else "POST_GATE_BLOCKED"
    failed: Status = "INVALID" if verdict.reason == "MALFORMED_EVENT" else "FAILED"
    return finish(ctx, turn, failed if verdict.then == "fail" else blocked, verdict, stage, before)


def fail(ctx: Context, turn: Turn, reason: str, detail: str) -> Next:
    ctx.mark(turn, "fail", reason=reason, detail=detail)
    return stop(ctx, turn, Verdict(then="fail", reason=reason, detail=detail), "state")


def finish(
    ctx: Context,
    turn: Turn,
    status: Status,
    verdict: Verdict | None = None,
    stage: str = "state",
    seen: Lap | None = None,
) -> Next:
    """`seen` is the state that the gates saw, if sending something has changed it since."""
    reason = verdict.reason if verdict else None
    if verdict and status not in ("SENT", "HANDLED", "REJECTED"):
        turn.dead_lettered = True
        letter = DeadLetter(
            **ctx.about(turn),
            status=status,
            reason=verdict.reason,
            detail=verdict.explanation,
            stage=stage,
            attempt=turn.attempt,
            event=turn.event.model_dump(mode="json", exclude_none=True),
        )
        ctx.effects.emit(letter, ctx.key)
    is_erased = bool(turn.trail) and turn.trail[-1].what == "erased"
    answers = [step for step in turn.steps if not (step.fixed or step.carried)]
    audit = Audit(
        **ctx.about(turn),
        status=status,
        reason=reason,
        attempt=turn.attempt,
        covers=turn.covers,
        policy=ctx.policies.hash,
        revision=ctx.policies.revision(ctx.tenant),
        usage=dict(turn.usage or Tokens()),
        model=(answers[-1].model or ctx.policy.agent.model) if answers else None,
        trail=[mark.model_dump(mode="json", exclude_none=True) for mark in turn.trail],
        input=None if is_erased else _input(ctx, seen or enrich(ctx, turn)),
    )
    ctx.effects.emit(audit, ctx.key)
    ctx.effects.finished.append((ctx.tenant, turn.id, status, reason or ""))
    if (
        turn.is_a_message
        and status != "SENT"
        and not is_erased
        and gating.bars_its_message(enrich(ctx, turn), ctx.policy, verdict)
    ):
        history.forget_message(ctx, turn.event.conversation, turn.id)
    repeats.note_ending(ctx, turn, status)
    outcomes.on_end(ctx, turn, reason)
    return FINISHED


def call_in_doubt(turn: Turn, why: str) -> Verdict | None:
    """For a turn that is cut short. An action that may have happened needs a dead letter, or nobody would know."""
    if not ((call := turn.next_call()) and call.action):
        return None
    detail = f"{why} The call to {call.tool} (Idempotency-Key {call.action}) may have happened."
    return Verdict(then="fail", reason="OUTCOME_UNKNOWN", detail=detail)


def _input(ctx: Context, lap: Lap) -> Json:
    """Enough to decide the turn again. A draft that was stopped may hold a card number, which is masked."""
    turn = lap.turn
    drafts = [{**dict(draft), "text": secrets.masked(draft.text, ctx.policy.secrets)} for draft in turn.drafts()]
    # A task has no line of its own to start from, so for it any other line may have come meanwhile.
    lines = ctx.records.load(History, turn.event.conversation).lines
    since = next((n for n, line in enumerate(lines) if line.turn == turn.id and line.who == "customer"), None)
    extras = {
        "workflow": bool(turn.run),
        "carried": sum(len(step.calls) for step in turn.steps if step.carried),
        "masked": [n for n, draft in enumerate(turn.drafts()) if draft.text != drafts[n]["text"]],
        "overlapped": bool(ctx.agenda.queue) or any(line.turn != turn.id for line in lines[since:]),
    }
    event = turn.event.model_dump(mode="json", exclude={"v", "metadata", "calls"}, exclude_none=True)
    if turn.event.type == "draft":
        event["text"] = secrets.masked(event["text"], ctx.policy.secrets)
    return {
        "event": event,
        **turn.model_dump(mode="json", include=TURN, exclude_defaults=True),
        **{name: value for name, value in extras.items() if value},
        "drafts": drafts,
        "calls": [_call(call) for call in turn.calls()],
        "state": lap.model_dump(mode="json", include=STATE, exclude=REASONING, exclude_defaults=True),
    }


def _call(call: Call) -> Json:
    return call.model_dump(mode="json", include=CALL, exclude_defaults=True) | {"outcome": call.outcome}


def refuse_event(ctx: Context, event: Event, reason: str, detail: str, leaving_out: set[str] | None = None) -> None:
    """A dead letter for a readable event that starts no turn."""
    letter = DeadLetter(
        tenant=ctx.tenant,
        contact=ctx.contact,
        turn=event.id,
        at=ctx.now,
        status="INVALID",
        reason=reason,
        detail=detail,
        stage="state",
        event=event.model_dump(mode="json", exclude=leaving_out, exclude_none=True),
    )
    ctx.effects.emit(letter, ctx.key)
