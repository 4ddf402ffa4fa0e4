"""A turn, from the event that starts it until its audit record."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, computed_field, field_serializer, model_validator

from schemas.base import BarrierKind, Json, Model, Purpose, Record, stored_as
from schemas.events import Message, Task, TurnEvent
from schemas.outputs import Review
from schemas.state import Conversation
from schemas.verdict import Mark, Verdict

# "refused" (by a gate) and "rejected" (by a reviewer) never ran.
Outcome = Literal["ok", "pending", "failed", "unknown", "refused", "rejected"]
# `streams/state/transitions.py` explains these, and has every move between them.
Phase = Literal[
    "new", "burst", "queued", "ready", "in_ring", "claiming", "calling", "sleeping", "in_review", "covered", "finished"
]
Origin = Literal["agent", "outside_agent", "reviewer", "template"]


class Draft(Model):
    text: str
    origin: Origin
    calls_before: int
    """How many of the turn's calls had been asked for when it was written."""


class Terms(Model):
    """What the policy said of a tool when it was ordered. A change to the policy during the call alters none of it."""

    at: datetime
    reads: bool = False
    proves: list[str] = []
    sets: Json = {}
    conversation: Conversation | None = None
    """Its flags when the call was ordered."""


class MayBePending(Model):
    """Format v1 has no such outcome, and took it for a success. So it is written as "ok", with `pending` beside it."""

    outcome: Outcome | None = None
    was_pending: bool | None = Field(None, validation_alias="pending", exclude=True)

    @model_validator(mode="after")
    def _read_pending(self) -> Self:
        if self.was_pending:
            self.outcome, self.was_pending = "pending", None
        return self

    @field_serializer("outcome", when_used="json")
    def _write_pending(self, outcome: Outcome | None) -> Outcome | None:
        return "ok" if outcome == "pending" else outcome

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pending(self) -> bool | None:
        return self.outcome == "pending" or None


class Trial(Model):
    """A barrier's call: a dry run, or a test path. It proves no claim, and the model never sees it."""

    barrier: BarrierKind
    action: str
    arguments: Json
    outcome: Outcome | None = None
    result: Any = None
    at: datetime | None = None
    """When the outcome came."""


class Call(MayBePending):
    """A tool call that the model or a workflow asked for."""

    id: str
    tool: str
    arguments: Json = {}
    """As the model sees them: without the values that the policy binds."""
    fixed: bool = False
    """A workflow's step, and not the model's choice."""
    trial: Trial | None = None
    result: Any = None
    approved: Json | None = None
    """The exact arguments, bound values included, that a reviewer let through."""
    warned_of: Annotated[list[str], stored_as("despite")] = []
    """The outcome reviews of the same tool that its reviewer was warned of."""
    action: str | None = None
    """Once ordered: the idempotency key."""
    ordered: Json | None = None
    """Once ordered: the exact arguments, which a retry repeats."""
    terms: Terms | None = None
    orders: int = 0
    results: int = 0
    not_started: list[int] = []
    """The numbers of its orders that are known never to have reached the tool."""
    assumed: bool = False
    """The outcome is a reviewer's word, not the tool's."""
    recorded: bool = False
    """Whether the conversation's history and evidence have it."""
    echo: Json | None = None
    """Fields that the model's provider wants back with the call."""


class Step(Model):
    """One answer of the model: calls, or a draft. A fixed one is a workflow's, or an outside agent's."""

    fixed: bool = False
    carried: bool = False
    """From an earlier attempt of the turn."""
    instruction: str | None = None
    text: str = ""
    calls: list[Call] = []
    note: str | None = None
    """Why the draft was stopped, as told to the model."""
    cut_off: bool = False
    sources: list[Any] | None = None
    """What the agent says that it retrieved. These back figures."""
    model: str | None = None
    """The model that answered, if it was a fallback."""
    echo: Json | None = None


def origin_of(draft: str | None, named: Origin | None, steps: list[Step]) -> Origin | None:
    """Format v1 names no origin, and there only a template has no steps."""
    return None if draft is None else named or ("agent" if steps else "template")


class Tokens(Model):
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "Tokens | None") -> "Tokens":
        other = other or Tokens()
        return Tokens(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
        )


class Run(Model):
    """A workflow under way."""

    steps: list[Json]
    """A copy, so that a change to the policy can't remove a gate from a run that has begun."""
    values: Json
    """`data`, and the results that steps have named."""
    owner: str | None = None
    revisions_left: int
    position: int = 0
    phase: Literal["starting", "ready", "calling", "replying", "revising"] = "starting"
    approved: bool = False
    """Whether the owner has approved a gate."""
    shown: Json = {}
    objection: str | None = None
    revisable: list[str] = []
    rejected: Json | None = None
    """The last rejection of the current gate, for `Review.revised`."""

    @property
    def call_id(self) -> str:
        """For the call of the current step."""
        return f"w{self.position:08d}"


class Turn(Record):
    event: TurnEvent
    purpose: Purpose
    phase: Phase = "new"
    attempt: int = 1
    covers: list[str] = []
    steps: list[Step] = []
    usage: Tokens | None = None
    run: Run | None = None
    trail: list[Mark] = []

    draft: str | None = None
    origin: Origin | None = None
    """Who wrote the draft."""
    template: Json | None = None
    """The provider's template that the draft stands for."""
    approved: bool = False
    recheck: bool = False
    """The gates have yet to see the draft with today's policy and evidence."""
    earlier_drafts: list[Draft] = []

    ticket: str | None = None
    review: str | None = None
    blocked: Verdict | None = None
    """A block that was lifted while this turn was under way. It still counts for this turn."""
    flags_it_set: Annotated[list[str], stored_as("own_flags")] = []
    """The conversation flags that this turn's own tools set, and that so don't stop its reply."""
    reviewed_for: Annotated[list[str], stored_as("cleared")] = []
    """The reasons for which a reviewer was asked whether the turn may start."""
    claimed_by: str | None = None
    """Which of the person's accounts claimed this task first."""
    discards: int | None = None
    """The tenant's `Pause.discards` when the turn last began to wait. If that has grown since, it is discarded."""
    told_held: bool = False
    told_fallback: bool = False
    reported: int = 0
    """How many marks of the trail the metrics have counted."""

    outbound_count: int = 0
    action_count: int = 0
    review_count: int = 0
    finished: bool = False
    """Repeats the phase, for workers of format v1."""
    dead_lettered: bool = False

    @model_validator(mode="after")
    def _draft_has_an_origin(self) -> Self:
        self.origin = origin_of(self.draft, self.origin, self.steps)
        return self

    @property
    def id(self) -> str:
        return self.event.id

    @property
    def is_reply(self) -> bool:
        """Whether a customer has written, and is waiting."""
        return self.purpose == "reply"

    @property
    def is_a_message(self) -> bool:
        return isinstance(self.event, Message)

    @property
    def has_begun(self) -> bool:
        """Whether this attempt has got past its first pre-gates."""
        return self.has_stepped or bool(self.run and self.run.phase != "starting")

    @property
    def is_new_task(self) -> bool:
        return isinstance(self.event, Task) and not self.has_begun

    @property
    def has_stepped(self) -> bool:
        return any(not step.carried for step in self.steps)

    @property
    def model_calls(self) -> int:
        return sum(not (step.fixed or step.carried) for step in self.steps)

    @property
    def redrafts(self) -> int:
        return sum(step.note is not None for step in self.steps)

    def calls(self) -> Iterator[Call]:
        return (call for step in self.steps for call in step.calls)

    def has_acted(self) -> bool:
        """Whether one of its actions has been ordered, or put to a reviewer."""
        return any(
            call.outcome == "rejected" or (call.action and not (call.terms and call.terms.reads))
            for call in self.calls()
        )

    def drafts(self) -> list[Draft]:
        if self.draft is None or not self.origin:
            return self.earlier_drafts
        return [*self.earlier_drafts, Draft(text=self.draft, origin=self.origin, calls_before=len(list(self.calls())))]

    def put_draft_away(self) -> None:
        self.earlier_drafts, self.draft, self.origin, self.approved = self.drafts(), None, None, False

    def settled_steps(self) -> list[Step]:
        """What a later attempt must know: the actions that were ordered, and those that a reviewer rejected."""
        steps = (
            Step(
                carried=True,
                calls=[c for c in step.calls if c.action or c.outcome == "rejected"],
                echo=step.echo,
                model=step.model,
            )
            for step in self.steps
        )
        return [step for step in steps if step.calls]

    def next_call(self) -> Call | None:
        """The first call that has no final outcome."""
        return next((call for call in self.calls() if call.outcome in (None, "unknown")), None)


class Ended(Record):
    """What a redrive needs of a finished turn: its numbering, and the actions that ran."""

    at: datetime
    turn: Turn


class ClosedReview(Record):
    """Kept whole until its turn ends. Then it is retired, and only what an erasure must write again is left."""

    review: Review
    first_call: int | None = None
    end_call: int | None = None
    """The slice of the turn's calls that the review was about."""
    sent: str | None = None
    is_retired: bool = False
