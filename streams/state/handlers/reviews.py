"""Opening and closing reviews. A turn under review frees its contact."""

from collections.abc import Iterator
from typing import Literal

from gates import runner
from gates.pre import opt_out
from schemas.base import Json
from schemas.events import Decision
from schemas.outputs import Finding, Review, ReviewKind
from schemas.state import OpenReview
from schemas.turn import ClosedReview, Turn
from schemas.verdict import Verdict
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers import finishing
from streams.state.handlers.release import release
from streams.state.reviews import advice, deadlines, outcomes, topic, transcript, updates
from streams.state.scheduling.agenda import IN_REVIEW, Next

Closed = Literal["approved", "rejected", "withdrawn"]


def hold(
    ctx: Context, turn: Turn, kind: ReviewKind, verdict: Verdict, shown: Json, proves: list[str] | None = None
) -> Next:
    turn.review = open_review(ctx, turn, kind, verdict, shown, updates.blocked_by(ctx, turn))
    ctx.agenda.reviews[turn.review].proves = proves
    if kind in ("action", "outcome") and turn.is_reply and not turn.told_held:
        turn.told_held = True
        release(ctx, turn, "held")
    return IN_REVIEW


def alert(ctx: Context, turn: Turn, verdict: Verdict, text: str) -> None:
    """It holds no turn. A contact's repeats for one reason share the open one, which then shows the latest."""
    review = next((each for each in open_ones(ctx, "alert") if each.reason == verdict.reason), None)
    if not review:
        open_review(ctx, turn, "alert", verdict, {"text": text})
    elif (review.shown.get("text"), review.stale) != (text, True):
        review.shown["text"], review.stale = text, True
        topic.rewrite(ctx, review)


def on_staff_reply(ctx: Context, turn: Turn, _: None) -> Next:
    close_for(ctx, turn, "withdrawn", "A member of staff answered.")
    return finishing.finish(ctx, turn, "REJECTED")


def on_opt_out(ctx: Context, turn: Turn, _: None) -> Next:
    close_for(ctx, turn, "withdrawn", "The contact opted out.")
    verdict = runner.first([opt_out.GATE], enrich(ctx, turn), ctx.policy, "state")
    assert verdict
    return finishing.stop(ctx, turn, verdict, "pre-gates" if turn.draft is None else "state")


def open_review(
    ctx: Context, turn: Turn, kind: ReviewKind, verdict: Verdict, shown: Json, blocked_by: str | None = None
) -> str:
    turn.review_count += 1
    name, conversation = f"{turn.id}/{turn.review_count}", turn.event.conversation
    gate = turn.run if kind == "workflow" else None
    if not gate:  # A permanent gate shows only what its author chose.
        shown = {name: value for name, value in {**shown, "span": verdict.span}.items() if value not in (None, "")}
        shown |= {"evidence": list(_evidence(turn)), "history": transcript.at_opening(ctx, turn)}
    entry = OpenReview(review=name, opened_at=ctx.now, kind=kind, conversation=conversation, tool=shown.get("tool"))
    entry.expires_at = deadlines.expiry(entry, ctx.policy.reviews)
    review = Review(
        **ctx.about(turn),
        review=name,
        kind=kind,
        reason=verdict.reason,
        detail=verdict.detail,
        urgency=verdict.urgency,
        findings=[finding_of(each) for each in verdict.parts or [verdict]],
        conversation=conversation,
        covers=turn.covers,
        opened_at=ctx.now,
        expires_at=entry.expires_at,
        shown=shown,
        stale=any(line.get("since") for line in shown.get("history", [])),
        blocked_by=blocked_by,
        recommendation="",
        if_unanswered="",
    )
    if gate:
        review.owner, review.revised, review.revisions_left = gate.owner, gate.rejected, gate.revisions_left
    advice.advise(review)
    ctx.records.drop(ClosedReview, name)  # Of an earlier turn whose id has been used again.
    ctx.records.put(review, name)
    ctx.agenda.reviews[name] = entry
    ctx.mark(turn, "held for review", review=name, reason=review.reason)
    topic.publish(ctx, review)
    return name


def finding_of(verdict: Verdict) -> Finding:
    spans = verdict.spans or ([verdict.span] if verdict.span else [])
    return Finding(reason=verdict.reason, detail=verdict.detail, spans=spans)


def close_for(ctx: Context, turn: Turn, status: Closed, by: Decision | str) -> None:
    """Close the review that holds this turn."""
    review = ctx.records.load(Review, turn.review)
    close(ctx, review, status, by, turn)
    turn.review = None
    ctx.mark(turn, status, review=review.review, reviewer=review.reviewer, detail=review.decision_reason)


def close(ctx: Context, review: Review, status: Closed, by: Decision | str, held: Turn | None = None) -> None:
    """`by` is the decision, or why the review is withdrawn."""
    review.at, review.status, review.refused, review.unconfirmed = ctx.now, status, None, []
    review.reviewer, review.decision_reason = (None, by) if isinstance(by, str) else (by.reviewer, by.reason)
    review.decision_id = None if isinstance(by, str) else by.id
    topic.publish(ctx, review)
    ctx.records.drop(Review, review.review)
    ctx.agenda.reviews.pop(review.review, None)
    outcomes.follow(ctx, review, held)


def withdraw_all(ctx: Context, why: str) -> None:
    for name in ctx.records.names(Review):
        review = ctx.records.load(Review, name)
        if (turn := ctx.records.find(Turn, review.turn)) and turn.review == name:
            close_for(ctx, turn, "withdrawn", why)
        else:
            close(ctx, review, "withdrawn", why)


def open_ones(ctx: Context, *kinds: ReviewKind, conversation: str | None = None) -> list[Review]:
    return [
        ctx.records.load(Review, name)
        for name, review in ctx.agenda.reviews.items()
        if review.kind in kinds and conversation in (None, review.conversation)
    ]


def _evidence(turn: Turn) -> Iterator[Json]:
    for call in turn.calls():
        if call.trial:
            yield {"tool": call.tool, **call.trial.model_dump(include={"barrier", "arguments", "outcome", "result"})}
        if call.outcome:
            yield call.model_dump(include={"tool", "arguments", "outcome", "result"})
