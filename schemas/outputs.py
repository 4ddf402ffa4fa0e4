"""The records of the four output topics."""

from datetime import datetime
from typing import ClassVar, Literal

from pydantic_core import to_json

from schemas.base import Json, Model, Purpose, Record, Urgency
from schemas.verdict import Detail

Status = Literal["SENT", "HANDLED", "PRE_GATE_BLOCKED", "POST_GATE_BLOCKED", "REJECTED", "FAILED", "INVALID"]
ReviewKind = Literal["reply", "action", "turn", "workflow", "outcome", "alert"]
ReviewStatus = Literal["open", "approved", "rejected", "withdrawn"]
CallOutcome = Literal["ok", "pending", "failed", "unknown", "not_run"]


class Output(Record):
    topic: ClassVar[str]

    tenant: str | None = None
    contact: str | None = None
    turn: str | None = None
    at: datetime
    metadata: Json = {}

    def encode(self) -> bytes:
        """With every field present, so that consumers see one shape."""
        return to_json(self)


class Outbound(Output):
    topic = "outbound"

    id: str
    to: str
    conversation: str
    channel: str
    purpose: Purpose
    text: str
    template: Json | None = None


class DeadLetter(Output):
    topic = "dead-letter"

    status: Status
    reason: str
    detail: Detail
    stage: str
    attempt: int = 1
    event: Json | None = None
    raw: str | None = None
    source: Json | None = None


class Finding(Model):
    """What one gate objects to."""

    reason: str
    detail: Detail = ""
    spans: list[str] = []
    """Each place in the text that tripped it."""


class ReviewOutcome(Model):
    """What came of a closed review."""

    call: CallOutcome | None = None
    reason: str | None = None
    """Why the call or the reply was stopped."""
    sent: str | None = None
    """What the customer was then told."""


class Review(Output):
    topic = "review"

    turn: str
    review: str
    kind: ReviewKind
    status: ReviewStatus = "open"
    reason: str
    detail: Detail
    urgency: Urgency
    conversation: str
    covers: list[str] = []
    owner: str | None = None
    opened_at: datetime
    shown: Json
    recommendation: str
    if_unanswered: str
    stale: bool = False
    refused: str | None = None
    reviewer: str | None = None
    decision_reason: str | None = None
    decision_id: str | None = None
    """The id of the decision event that closed the review, or that was last refused."""
    findings: list[Finding] = []
    """Every objection that calls for a review, of which `reason` is the gravest."""
    unconfirmed: list[Finding] = []
    """What the last edit was refused for, and passes with once its `confirms` names these reasons."""
    blocked_by: str | None = None
    """The reason that would now stop the turn even after an approval, such as `HUMAN_TAKEOVER`."""
    escalated_at: datetime | None = None
    """When it had waited for `escalate_after_minutes`, whether or not it was urgent before."""
    expires_at: datetime | None = None
    revised: Json | None = None
    """Of a permanent gate that was rejected: the values `before`, and the `reviewer` and their `reason`."""
    revisions_left: int | None = None
    """Of a permanent gate. At 0, a rejection ends the run."""
    original: Json | None = None
    """After an edit, the first `text` or `arguments`."""
    outcome: ReviewOutcome | None = None
    erased: bool = False


class Audit(Output):
    topic = "audit"

    status: Status
    reason: str | None = None
    attempt: int = 1
    covers: list[str] = []
    policy: str
    revision: str | None = None
    """Of the tenant's policy."""
    usage: Json | None = None
    """`prompt_tokens` and `completion_tokens`, of the agent and the judges together."""
    model: str | None = None
    """The model that last answered as the agent."""
    trail: list[Json]
    input: Json | None = None
    """The event, the drafts, the calls and the state that the gates saw. Null for an erased contact."""
