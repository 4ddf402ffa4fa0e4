"""A contact's story as lines for people. The caller makes each printable."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import get_args

from schemas.outputs import Outbound
from schemas.verdict import Mark, Sending, What
from turngate.io.report import LISTED_HANDLE
from turngate.operations.trace.story import Attempt, Story
from turngate.reviews.console.wording import age, moment, pairs, quoted

# By a mark's `what`. Any other is shown as it is, as most are plain already.
WORDS: dict[What, str] = {
    "enriched": "handed to the stages, with current state",
    "policy changed": "ran the gates again, as these stages had another revision of the policy",
    "drafted": "the model wrote a draft",
    "composed": "fitted to the channel",
    "proposed": "the model asked to call",
    "ordered": "started the call",
    "ok": "success from",
    "pending": "accepted, and not yet done by",
    "not started": "could not start in time, and will order again",
    "failed": "failure from",
    "unknown": "no clear result from",
    "refuse": "refused the call",
    "released": "passed the last check",
    "block": "blocked",
    "drop": "dropped the draft",
    "fail": "failed",
    "redraft": "stopped the draft",
    "review": "needs a reviewer",
    "wait": "must wait",
    "stop keyword": "read as an opt-out",
    "start keyword": "read as an opt-in",
    "help keyword": "read as a request for help",
}
ENDINGS = {
    "SENT": "The reply is on outbound. Delivering it is the sender's job.",
    "HANDLED": "It needed no reply from the agent.",
    "REJECTED": "A reviewer said no, the review expired, staff answered first, or the contact was erased.",
    "PRE_GATE_BLOCKED": "Blocked before the model was called.",
    "POST_GATE_BLOCKED": "The agent's reply was not let out.",
    "FAILED": "It failed.",
    "INVALID": "The event was not valid.",
}
WAITS = {
    "running": "Running. It times out at {until}, if the stages or the tool have not answered by then.",
    "queued": "Queued, behind the contact's earlier turns or until `state` has room for it.",
    "sleeping": "Sleeping until {until}, when the hours open.",
    "burst": "Waiting until {until}, in case the customer writes more.",
}
OVERDUE_SECONDS = 5


def lines(story: Story, last: int) -> Iterator[str]:
    """Of the finished turns, only the `last`."""
    yield f"{story.contact}, of the tenant {story.tenant}"
    yield from (f"  {line}" for line in _standing(story))
    if hidden := max(0, sum(each.state == "finished" for each in story.turns) - last):
        yield from ("", f"{hidden:,} earlier ones are left out. --last {hidden + last} shows them.")
    for attempt in story.turns[hidden:]:
        yield from ("", _heading(attempt, story))
        yield from (f"  {line}" for line in (*_opening(attempt), *_timeline(attempt), *_outcome(attempt)))
    for refusal in story.refused[-last:]:
        yield from ("", f"{refusal.id or 'An event'}: {refusal.reason}, at {moment(refusal.at)}")
        yield f"  {refusal.detail}"
        yield f"  turngate dead-letter show {refusal.dead_letter[:LISTED_HANDLE]}"
    if story.pending:
        events = ", ".join(f"{event['type']} {event['id']}" for event in story.pending[-last:])
        yield from ("", f"Not yet taken by `state`: {events}. If this lasts, `state` is down or behind.")
    if not story.has_events:
        yield from ("", "No turns. The audit topic keeps finished ones for 30 days by default.")
    if story.unread is None or story.unread["inbound"] or (any(story.unread.values()) and not story.has_events):
        yield from ("", *lag(story.unread))


def lag(unread: dict[str, int] | None) -> Iterator[str]:
    if unread is None:
        yield "The lag of `intake` could not be read. A newer event may still be in an input topic."
    elif behind := [f"{count:,} in {topic}" for topic, count in unread.items() if count]:
        yield f"`intake` has yet to read {' and '.join(behind)}, of any contact. If this lasts, it is down or behind."
    else:
        yield "`intake` has no lag, so no event is waiting in an input topic."


def _standing(story: Story) -> Iterator[str]:
    flags = story.flags
    if story.paused_since:
        yield f"The tenant is paused since {moment(story.paused_since)}. Turns wait for `turngate resume`."
    if flags.opted_out:
        since = f" since {moment(flags.proof.at)}" if flags.proof else _since(flags.changed, "opted_out")
        yield f"Opted out{since}. Only STOP, START and HELP are answered."
        if flags.proof and flags.proof.text:
            yield f"They wrote {quoted(flags.proof.text)} by {flags.proof.channel}."
    else:
        yield f"Opted in{_since(flags.changed, 'opted_out')}." if "opted_out" in flags.changed else "Not opted out."
    if story.set_aside:
        yield "A record was set aside, so nothing is sent. See its RECORD_SET_ASIDE dead letter."
    if story.formerly:
        yield f"Earlier turns are under {', '.join(story.formerly)}."
    if flags.consent:
        yield f"Consent: {pairs(flags.consent)}."
    if flags.timezone:
        yield f"Time zone: {flags.timezone}."
    for name, conversation in story.conversations.items():
        if conversation.takeover:
            yield f"A person has had the conversation {name}{_since(conversation.changed, 'takeover')}: a takeover."
        if conversation.status != "open":
            yield f"The conversation {name} is {conversation.status}{_since(conversation.changed, 'status')}."
        if conversation.stage:
            yield f"The conversation {name} is at the stage {conversation.stage}."


def _since(changed: dict[str, datetime], flag: str) -> str:
    return f" since {moment(changed[flag])}" if flag in changed else ""


def _heading(attempt: Attempt, story: Story) -> str:
    several = attempt.attempt > 1 or sum(each.turn == attempt.turn for each in story.turns) > 1
    ending = " ".join(filter(None, (attempt.status, attempt.reason))) or "not finished"
    return f"{attempt.turn}{f', attempt {attempt.attempt}' if several else ''}: {ending}"


def _opening(attempt: Attempt) -> Iterator[str]:
    if attempt.revision:
        yield f"Under revision {attempt.revision} of the tenant's policy."
    if attempt.task:
        yield f"The task {attempt.task}."
    if attempt.covers:
        yield f"It also answers {', '.join(attempt.covers)}, which came just before."
    for name, text in attempt.wrote.items():
        yield f"The customer wrote {quoted(text)}{f' in {name}' if attempt.covers else ''}"


def _timeline(attempt: Attempt) -> Iterator[str]:
    """Each reply follows the mark that let it out, which has the same time."""
    replies = list(attempt.sent)
    alerts = {mark.reason for mark in attempt.trail if mark.what == "alert" and not mark.shadow}
    for mark in attempt.trail:
        yield _row(mark.at, mark.stage, _told(mark, alerts))
        if _sends(mark) and replies and replies[0].at == mark.at:
            yield _sent(replies.pop(0))
    yield from map(_sent, replies)


def _sent(reply: Outbound) -> str:
    return _row(reply.at, "outbound", f"{quoted(reply.text)} to {reply.to} by {reply.channel}, id {reply.id}")


def _row(at: datetime, stage: str, words: str) -> str:
    return f"{moment(at)}  {stage:<10}  {words}"


def _told(mark: Mark, alerts: set[str | None]) -> str:
    if mark.what == "held for review" and mark.reason in alerts:  # An alert has that mark, though it holds nothing.
        return f"opened the alert {mark.review}: {mark.reason}"
    call = mark.tool and (mark.tool if mark.arguments is None else f"{mark.tool}({pairs(mark.arguments)})")
    values = pairs(mark.arguments) if mark.arguments and not mark.tool else None
    what = (WORDS.get(mark.what, mark.what), call, mark.review, mark.reviewer and f"by {mark.reviewer}")
    why = " ".join(filter(None, (mark.reason, mark.span and quoted(mark.span), mark.detail, values)))
    words = ": ".join(filter(None, (" ".join(filter(None, what)), why)))
    return f"in shadow, with no effect: {words}" if mark.shadow else words


def _outcome(attempt: Attempt) -> Iterator[str]:
    if attempt.status:
        silence = "Nothing was sent." if not attempt.sent and not any(map(_sends, attempt.trail)) else None
        is_left = attempt.status == "HANDLED" and attempt.trail[-1].what == "passed"
        ending = "It was left to the outside agent." if is_left else ENDINGS[attempt.status]
        yield " ".join(filter(None, (ending, attempt.detail, silence)))
        if attempt.dead_letter:
            yield f"turngate dead-letter show {attempt.dead_letter[:LISTED_HANDLE]}"
    elif (review := attempt.review) and attempt.review_handle:
        whom = review.owner or "a reviewer"
        yield f"Waiting for {whom} on the {review.kind} review {review.review}, opened {age(review.opened_at)}."
        yield f"turngate review show {attempt.review_handle[:LISTED_HANDLE]}"
    else:
        yield WAITS[attempt.state].format(until=attempt.until and moment(attempt.until))
        if attempt.until and (datetime.now(UTC) - attempt.until).total_seconds() > OVERDUE_SECONDS:
            yield "That time has passed, so `state` is down or behind."


def _sends(mark: Mark) -> bool:
    return mark.what in get_args(Sending)
