"""A review's parts as people read them, in the console and in the terminal. All of it is plain text."""

import json
import re
from datetime import UTC, datetime
from typing import NamedTuple

from schemas.base import Json
from schemas.outputs import Review
from turngate.io.report import printable
from turngate.reviews import reasons
from turngate.reviews.decisions import Stored

KINDS = {
    "reply": "Reply",
    "action": "Action",
    "turn": "Task",
    "workflow": "Workflow",
    "outcome": "Outcome",
    "alert": "Alert",
}
BARRIERS = {"undo_proof": "Dry run", "test_path": "Test call"}
SUMMARY_CHARACTERS = 160
ERASED = "The customer's words were erased."


class Result(NamedTuple):
    """What came of an approval. Only a success is `good`."""

    tone: str
    badge: str
    sentence: str


CALLS = {
    "ok": Result("good", "succeeded", "The call succeeded."),
    "pending": Result(
        "warning", "pending", "The call is pending: the tool accepted it, and has not said that it is done."
    ),
    "unknown": Result("warning", "unknown", "It is unknown whether the call went through."),
    "failed": Result("bad", "failed", "The call failed."),
    "not_run": Result("bad", "did not run", "The call did not run."),
}
STEPS_FAILED = Result(
    "bad", "failed", "A step failed or did not run. Earlier ones may have run, so check before you repeat any by hand."
)


def question(review: Review) -> str:
    tool = review.shown.get("tool", "the tool")
    return {
        "reply": "Send this reply?",
        "action": f"Run {tool}?",
        "turn": "Let this go ahead?",
        "workflow": str(review.shown.get("question", "Go on?")),
        "alert": "A customer needs a person",
        "outcome": f"Did the call to {tool} go through?",
    }[review.kind]


def summary(review: Review) -> str:
    shown = review.shown
    if review.erased:
        words = ERASED
    elif review.kind == "workflow":
        words = f"{question(review)} {pairs(shown.get('values', {}))}"
    elif "tool" in shown:
        words = f"{shown['tool']}({pairs(shown.get('arguments') or {})})"
    else:
        words = shown.get("text") or review.detail
    return shortened(words)


def subject(review: Review) -> str:
    """What the question is about, with no syntax."""
    values = review.shown.get("values") or review.shown.get("arguments")
    if review.erased or not values:
        return ERASED if review.erased else shortened(review.shown.get("text", ""))
    return shortened(" · ".join(pairs({label(name): value}) for name, value in values.items()))


def label(name: str) -> str:
    """Such as "Order id", for order_id or orderId."""
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda found: f" {found[0].lower()}", name).replace("_", " ").strip()
    return printable(spaced[:1].upper() + spaced[1:] or as_json(name))


def shortened(words: str) -> str:
    line = printable(" ".join(words[: 4 * SUMMARY_CHARACTERS].split()))
    return line if len(line) <= SUMMARY_CHARACTERS else f"{line[: SUMMARY_CHARACTERS - 1]}…"


def ending(review: Review) -> str:
    """Such as "approved by finance"."""
    settled = {"approved": "marked as happened", "rejected": "marked as not happened"}
    status = settled.get(review.status, review.status) if review.kind == "outcome" else review.status
    status = "acknowledged" if review.kind == "alert" and review.reviewer else status
    status = "edited" if review.original and status == "approved" else status
    return f"{status} by {review.reviewer}" if review.reviewer else status


def result(review: Review) -> Result | None:
    """None unless something was approved to be done."""
    if review.status != "approved" or review.kind in ("alert", "outcome"):
        return None
    if "outcome" not in review.model_fields_set or (review.erased and not (review.outcome and review.outcome.call)):
        return Result("", "result not recorded", "What came of it was not recorded here.")
    if not (outcome := review.outcome):
        return Result("", "no result yet", "There is no result yet.")
    why = f" {reasons.plain(outcome.reason)}." if outcome.reason else ""
    if outcome.call:
        call = STEPS_FAILED if (review.kind, outcome.call) == ("workflow", "failed") else CALLS[outcome.call]
        if outcome.reason in (None, "TOOL_FAILED", "OUTCOME_UNKNOWN"):
            return call
        after = "" if outcome.call == "not_run" else " The turn was then stopped."
        return call._replace(sentence=call.sentence + after + why)
    if why:
        badge = "not sent" if review.kind == "reply" else "stopped"
        return Result("bad", badge, f"It was {badge}.{why}")
    if review.kind == "workflow":
        return Result("", "went on", "The workflow went on.")
    if review.kind == "reply" and outcome.sent not in (None, review.shown.get("text")):
        return Result("bad", "not sent", "It was not sent. Another message went in its place.")
    return (
        Result("good", "sent", "The message was sent.") if outcome.sent else Result("", "not sent", "Nothing was sent.")
    )


def since(review: Review) -> list[Json]:
    """What the customer or staff have written since it opened."""
    return [line for line in review.shown.get("history", []) if line.get("since") and line["who"] != "agent"]


def unanswered(review: Review) -> str:
    expiry = f" The deadline is {exact_time(review.expires_at)}." if review.expires_at else ""
    return review.if_unanswered + expiry


def stored(decision: Stored, kind: str) -> str:
    """Such as "finance's approval"."""
    nouns = {"approve": "approval", "reject": "rejection", "edit": "edit"}
    if kind == "outcome":
        nouns |= {"approve": "answer that it happened", "reject": "answer that it did not happen"}
    return f"{decision.reviewer}'s {'acknowledgement' if kind == 'alert' else nouns[decision.decision]}"


def pairs(values: Json) -> str:
    return ", ".join(f"{name}: {item if isinstance(item, str) else as_json(item)}" for name, item in values.items())


def as_json(item: object, indent: int | None = None) -> str:
    return json.dumps(item, ensure_ascii=False, indent=indent)


def exact(item: object) -> str:
    """With invisible characters spelt out, as one could make a value read as another."""
    text = item if isinstance(item, str) and item else as_json(item, indent=2)
    return "\n".join(map(printable, text.split("\n")))


def quoted(text: str) -> str:
    """With its own quotation marks escaped, so that it can't seem to end early."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def exact_time(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M:%S} UTC"


def age(then: datetime) -> str:
    seconds = (datetime.now(UTC) - then).total_seconds()
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if seconds >= size * least:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"
