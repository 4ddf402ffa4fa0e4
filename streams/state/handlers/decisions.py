"""A reviewer's decision. It only puts the turn back in the queue, so the gates still have the last word."""

from collections.abc import Iterable

from gates import registry, runner
from gates.action import risk, unknown_outcome
from gates.action.refusals import unbound
from gates.inputs.cases import bound
from schemas import limits
from schemas.events import Decision
from schemas.outputs import Finding, Review
from schemas.ring import ToolResult
from schemas.turn import Call, Step, Turn
from schemas.verdict import Verdict
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers import actions, finishing, reviews, workflows
from streams.state.reviews import topic
from streams.state.scheduling.agenda import QUEUED, Next
from streams.state.storage import history

# What these say of a call doesn't depend on its arguments, so an edit has nothing to confirm.
NO_NEWS = (risk.GATE.name, unknown_outcome.GATE.name)


def route(ctx: Context, decision: Decision) -> None:
    review = ctx.records.find(Review, decision.review)
    why = _why_ignored(review, decision) if review else "not_open"
    if why or not review:
        ctx.effects.ignored.append((decision.review, why))
    elif (turn := ctx.records.find(Turn, review.turn)) and turn.review == review.review:
        ctx.fire(turn, "decision", decision)
    else:  # An alert, or the report of a late result. No turn waits for those.
        reviews.close(ctx, review, "rejected" if decision.decision == "reject" else "approved", decision)


def on_decision(ctx: Context, turn: Turn, decision: Decision) -> Next | None:
    review, approved = ctx.records.load(Review, decision.review), decision.decision != "reject"
    if decision.decision == "edit" and not _edit(ctx, turn, review, decision):
        return None
    if review.kind == "workflow" and not approved and not (decision.reason or "").strip():
        why = ", which the agent revises by" if turn.run and turn.run.revisions_left else ""
        _refuse(ctx, review, decision, f"A rejection needs a reason{why}.")
        return None
    reviews.close_for(ctx, turn, "approved" if approved else "rejected", decision)
    if turn.run and review.kind == "workflow":
        return workflows.on_decision(ctx, turn, turn.run, decision)
    if call := turn.next_call():
        _decide_call(ctx, turn, call, review, approved)
    elif not approved:
        return finishing.finish(ctx, turn, "REJECTED")
    elif review.kind == "reply":
        turn.approved = turn.recheck = True
    return QUEUED


def _why_ignored(review: Review, decision: Decision) -> str:
    if review.owner not in (None, decision.reviewer):
        return "not_the_owner"
    return "not_editable" if decision.decision == "edit" and review.kind not in ("reply", "action") else ""


def _refuse(ctx: Context, review: Review, decision: Decision, cause: str, unconfirmed: Iterable[Finding] = ()) -> None:
    review.at, review.refused, review.decision_id, review.unconfirmed = ctx.now, cause, decision.id, list(unconfirmed)
    topic.publish(ctx, review)


def _decide_call(ctx: Context, turn: Turn, call: Call, review: Review, approved: bool) -> None:
    why = (review.decision_reason or "")[: limits.DETAIL_CHARACTERS]
    if review.kind == "outcome":
        call.assumed = True
        said = f"A member of staff checked, and it {'happened' if approved else 'did not happen'}. {why}".strip()
        actions.settle(ctx, turn, call, ToolResult(outcome="ok" if approved else "failed", result=said))
    elif approved:
        call.approved = review.shown["arguments"]
    else:
        call.outcome, call.result = "rejected", f"Their reason: {why}" if why else "They gave no reason."
        history.add_call(ctx, turn, call)


def _edit(ctx: Context, turn: Turn, review: Review, decision: Decision) -> bool:
    """Put the edited value in place if it passes the gates that the original did. If not, tell the reviewer."""
    call = turn.next_call()
    verdicts = _edit_call(ctx, turn, call, review, decision) if call else _edit_text(ctx, turn, review, decision)
    if not (verdict := runner.gravest(verdicts)):
        ctx.mark(turn, "edited", review=review.review, reviewer=decision.reviewer)
        return True
    if sum(mark.what == "edit refused" for mark in turn.trail) < limits.REFUSED_EDITS_IN_TRAIL:
        ctx.mark(turn, "edit refused", review=review.review, reviewer=decision.reviewer, reason=verdict.reason)
    if verdict.then == "review":
        cause = f"The edit needs confirming. {verdict.explanation}"
        _refuse(ctx, review, decision, cause, map(reviews.finding_of, verdicts))
    else:
        _refuse(ctx, review, decision, f"{verdict.explanation} ({verdict.reason})")
    return False


def _unconfirmed(verdicts: Iterable[Verdict], review: Review, decision: Decision) -> list[Verdict]:
    """The objections that the reviewer has neither confirmed nor already seen marked."""
    if decision.confirms is None:
        return []
    marked = {(finding.reason, span) for finding in review.findings for span in finding.spans}

    def is_news(finding: Finding) -> bool:
        is_marked = finding.spans and all((finding.reason, span) in marked for span in finding.spans)
        return not is_marked and finding.reason not in (decision.confirms or ())

    return [each for each in verdicts if each.then == "review" and is_news(reviews.finding_of(each))]


def _edit_text(ctx: Context, turn: Turn, review: Review, decision: Decision) -> list[Verdict]:
    text = (decision.text or "").strip()
    last = turn.steps[-1] if turn.steps else Step(fixed=True)
    edited = turn.model_copy(
        update={
            "draft": text,
            "origin": "reviewer",
            "steps": [*turn.steps[:-1], last.model_copy(update={"text": text})],
        }
    )
    verdicts = list(runner.run(registry.for_draft(edited, ctx.policy), enrich(ctx, edited), ctx.policy))
    if stopping := [each for each in verdicts if each.then != "review"] or _unconfirmed(verdicts, review, decision):
        return stopping
    turn.put_draft_away()
    turn.draft, turn.origin, turn.steps, turn.template = text, "reviewer", edited.steps, None
    review.original, review.shown["text"] = {"text": review.shown.get("text", "")}, text
    review.shown.pop("span", None)
    return []


def _edit_call(ctx: Context, turn: Turn, call: Call, review: Review, decision: Decision) -> list[Verdict]:
    if decision.arguments is None:
        return [Verdict(then="refuse", reason="INVALID_ARGUMENTS", detail="An action's edit needs arguments.")]
    lap, tool = enrich(ctx, turn), ctx.policy.tools.get(call.tool)
    edited = Call(id=call.id, tool=call.tool, arguments=unbound(decision.arguments, tool), fixed=call.fixed)
    verdict = runner.judge_call(edited, lap, ctx.policy)
    if not tool or (verdict and verdict.then not in ("review", "try")):
        return [verdict] if verdict else []
    arguments = bound(edited, tool, lap)
    if changed := [name for name, value in decision.arguments.items() if arguments[name] != value]:
        detail = f"The policy binds {changed[0]} to this customer."
        return [Verdict(then="refuse", reason="OUT_OF_SCOPE", detail=detail)]
    gates = [gate for gate in registry.at(ctx.policy, "action") if gate.name not in NO_NEWS]
    if unconfirmed := _unconfirmed(runner.run(gates, lap, ctx.policy, call=edited), review, decision):
        return unconfirmed
    review.original = {"arguments": review.shown["arguments"]}
    call.arguments, review.shown["arguments"] = edited.arguments, arguments
    return []
