"""Messages, tasks and what staff sent. STOP, START and HELP are answered here."""

from datetime import datetime, timedelta

from gates import registry, runner
from gates.pre.channel_window import window_hours
from schemas import limits
from schemas.events import Message, OutsideDraft, Sent, StartsATurn, Task
from schemas.ring import KeywordKind, Received
from schemas.state import Evidence, History, Line
from schemas.turn import Turn
from schemas.verdict import KeywordRead, Mark, Verdict
from streams.state import gating
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers import finishing, flags, inbound, outside, release, reviews, workflows
from streams.state.reviews import updates
from streams.state.scheduling.agenda import QUEUED, Next
from streams.state.storage import history

MARKS: dict[KeywordKind, KeywordRead] = {"stop": "stop keyword", "start": "start keyword", "help": "help keyword"}


def new_turn(ctx: Context, event: StartsATurn) -> Turn:
    task = ctx.policy.task(event)
    purpose = task.purpose if task else event.purpose if isinstance(event, OutsideDraft) else "reply"
    turn = ctx.records.put(Turn(event=event, purpose=purpose), event.id)
    if isinstance(event, Task) and (workflow := ctx.policy.workflows.get(event.task)):
        turn.run = workflows.begin(workflow, event)
    turn.trail.append(Mark(stage="intake", what="received", at=ctx.now))
    return turn


def on_arrival(ctx: Context, turn: Turn, entry: Received) -> Next:
    event = turn.event
    if not ctx.policies.knows(ctx.tenant):
        return refuse_tenant(ctx, turn)
    if isinstance(event, Message):
        to = _on_message(ctx, turn, event, entry)
        if turn.attempt == 1:
            updates.on_words(ctx, event.conversation, Line(who="customer", turn=event.id, text=event.words))
        return to
    refused = outside.take_draft(ctx, turn, event) if isinstance(event, OutsideDraft) else None
    return refused or _queue(ctx, turn)


def _on_message(ctx: Context, turn: Turn, event: Message, entry: Received) -> Next:
    """Inbound gates first, then keywords. A STOP counts whatever the gates say."""
    at, keyword = event.at or ctx.now, entry.keyword
    earlier = [line for line in ctx.records.load(History, event.conversation).lines if line.turn == turn.id]
    for line in (line for line in earlier if line.who == "customer" and line.text != event.words):
        line.screened = None  # The id has come back with other words, which moderation has not seen.
        line.text = line.text if turn.attempt == 1 else event.words
    if turn.attempt == 1 or not earlier:
        history.add_line(ctx, event.conversation, Line(who="customer", turn=event.id, text=event.words, at=at))
    if window_hours(event.channel, ctx.policy):
        ctx.flags.last_wrote[event.channel] = max(at, ctx.flags.last_wrote.get(event.channel, at))
    if entry.language and not (keyword and ctx.flags.writes):  # Languages share keywords, such as CANCELAR.
        ctx.flags.writes = None if entry.language == "en" else entry.language
    gates = registry.at(ctx.policy, "inbound")
    verdicts = list(runner.run(gates, enrich(ctx, turn), ctx.policy, "state")) if gates else []
    inbound.note(ctx, turn, verdicts, turn.id, event.words)
    if keyword == "yes":
        keyword = "start" if ctx.flags.opted_out and turn.attempt == 1 else None
    if keyword:
        comply(ctx, turn, keyword)
    if verdicts:
        return inbound.end(ctx, turn, verdicts, was_a_keyword=bool(keyword))
    return finishing.finish(ctx, turn, "HANDLED") if keyword else _queue(ctx, turn)


def on_sent(ctx: Context, event: Sent, at: datetime) -> None:
    history.add_line(ctx, event.conversation, line := Line(who="staff", text=event.text))
    if event.proves:
        evidence = Evidence(proves=event.proves, source="staff", at=at, result=event.text)
        history.add_evidence(ctx, event.conversation, evidence)
    for review in reviews.open_ones(ctx, "reply", conversation=event.conversation):
        ctx.fire(ctx.turn(review.turn), "staff_replied")
    updates.on_words(ctx, event.conversation, line)


def comply(ctx: Context, turn: Turn, keyword: KeywordKind) -> None:
    """Answer STOP, START or HELP at once, ahead of the contact's queue."""
    event = turn.event
    ctx.mark(turn, MARKS[keyword])
    answer: release.Message | None = "help"
    if keyword == "stop":
        repeated = ctx.flags.opted_out
        counts = flags.set_opted_out(ctx, True, event, whatever_its_time=turn.attempt == 1)
        answer = "opt_out" if counts and not repeated else None
    elif keyword == "start":
        answer = "opt_in" if flags.set_opted_out(ctx, False, event) else None
    if answer and not (isinstance(event, Message) and event.provider_replied):
        release.release(ctx, turn, answer)


def _queue(ctx: Context, turn: Turn) -> Next:
    waiting = len(ctx.agenda.queue) + len(ctx.agenda.sleeping) + len(ctx.agenda.reviews)
    if waiting >= limits.WAITING_TURNS:
        verdict = Verdict(
            then="block", reason="CAP_REACHED", detail=f"The contact already has {waiting} turns waiting."
        )
        ctx.mark(turn, "block", reason=verdict.reason, detail=verdict.detail)
        return finishing.finish(ctx, turn, "PRE_GATE_BLOCKED", verdict)
    if not (turn.is_a_message and turn.attempt == 1 and ctx.policy.replies.burst_seconds) or ctx.policy.agent.external:
        return QUEUED
    for name in [name for name, where in ctx.agenda.bursts.items() if where == turn.event.conversation]:
        ctx.fire(ctx.turn(name), "newer_message", turn)
    return Next("burst", ctx.now + timedelta(seconds=ctx.policy.replies.burst_seconds))


def on_newer_message(ctx: Context, turn: Turn, newer: Turn) -> Next:
    """The newest message of a burst takes the earlier ones over. A burst is bounded, so it does get an answer."""
    if turn.blocked or turn.event.channel != newer.event.channel or len(turn.covers) + 1 >= limits.BURST_MESSAGES:
        return QUEUED
    if gating.custom_pre_verdicts(enrich(ctx, turn), ctx.policy):  # It must not escape them under a later message.
        return QUEUED
    newer.covers = [*turn.covers, turn.id]
    return Next("covered")


def refuse_tenant(ctx: Context, turn: Turn) -> Next:
    if ctx.policies.is_unavailable(ctx.tenant):
        detail = "The tenant's policy has never loaded. The workers' logs and `turngate test` say why."
        ctx.mark(turn, "fail", reason="POLICY_UNAVAILABLE")
        return finishing.finish(ctx, turn, "FAILED", Verdict(then="fail", reason="POLICY_UNAVAILABLE", detail=detail))
    ctx.mark(turn, "block", reason="UNKNOWN_TENANT")
    return finishing.finish(ctx, turn, "INVALID", Verdict(then="block", reason="UNKNOWN_TENANT", detail=no_tenant(ctx)))


def no_tenant(ctx: Context) -> str:
    return f"tenant: the policy does not list {ctx.tenant}"
