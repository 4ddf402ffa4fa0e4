"""The conversation as a review shows it: what led to the request, and every line since, within bounds."""

from itertools import dropwhile, takewhile

from schemas import limits
from schemas.base import Json
from schemas.events import Message
from schemas.state import History, Line
from schemas.turn import Turn
from streams.state.context import Context

LINES_BEFORE = 12
LATEST_LINES = 10
GAP: Json = {
    "who": "turngate",
    "text": "Too many messages came to show them all. Some are left out here: read the whole conversation first.",
    "since": True,
    "gap": True,
}


def at_opening(ctx: Context, turn: Turn) -> list[Json]:
    """The request is always there. A message that still waits for its own turn is news, as the agent hasn't read it."""
    lines, waiting = _spoken(ctx, turn.event.conversation), {*ctx.agenda.queue, *ctx.agenda.bursts}
    unread = [line for line in lines if line.who == "customer" and line.turn != turn.id and line.turn in waiting]
    read = [line for line in lines if line not in unread]
    request = next((n for n, line in enumerate(read) if (line.who, line.turn) == ("customer", turn.id)), None)
    start = max(len(read) - LINES_BEFORE, 0)
    shown = [{"who": line.who, "text": line.text} for line in read[start if request is None else min(start, request) :]]
    if request is None and isinstance(turn.event, Message):
        shown.insert(0, {"who": "customer", "text": _cut(turn.event.words)})
    return extended(ctx, turn.event.conversation, shown, unread)


def leading_to(ctx: Context, conversation: str, line: Line, shown: list[Json]) -> list[Line]:
    """A new line, after what the agent has said since the one before, which alone rewrites no review."""
    earlier = dropwhile(
        lambda each: each is line or (bool(line.turn) and each.turn == line.turn), reversed(_spoken(ctx, conversation))
    )
    known = [each["text"] for each in takewhile(lambda each: each["who"] == "agent", reversed(shown))]
    replies = [each for each in takewhile(lambda each: each.who == "agent", earlier) if each.text not in known]
    return [*reversed(replies), line]


def extended(ctx: Context, conversation: str, shown: list[Json], lines: list[Line]) -> list[Json]:
    """Past the limit, the first lines stay, and a gap comes before the conversation's latest."""
    before = [line for line in shown if not line.get("since")]
    since = [*(line for line in shown if line.get("since")), *map(_since, lines)]
    if GAP in since or len(since) > limits.REVIEW_LINES_SINCE:
        latest = _spoken(ctx, conversation)[-LATEST_LINES:]
        since = [*since[: limits.REVIEW_LINES_SINCE - LATEST_LINES], GAP, *map(_since, latest)]
    return [*before, *since]


def _spoken(ctx: Context, conversation: str) -> list[Line]:
    return [line for line in ctx.records.load(History, conversation).lines if line.who != "tool"]


def _since(line: Line) -> Json:
    return {"who": line.who, "text": _cut(line.text), "since": True}


def _cut(text: str) -> str:
    half, extra = limits.REVIEW_LINE_CHARACTERS // 2, len(text) - limits.REVIEW_LINE_CHARACTERS
    return f"{text[:half]} [{extra:,} characters left out] {text[-half:]}" if extra > 0 else text
