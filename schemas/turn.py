"""A turn, from the event that starts it until its audit record."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from schemas.base import BarrierKind, Json, Model, Purpose, Record
from schemas.events import Message, TurnEvent
from schemas.verdict import Mark, Verdict

# "refused" (by a gate) and "rejected" (by a reviewer) never ran.
Outcome = Literal["ok", "failed", "unknown", "refused", "rejected"]


class Trial(Model):
    """A barrier's call: a dry run, or a test path. It proves no claim, and the model never sees it."""

    barrier: BarrierKind
    action: str
    arguments: Json
    outcome: Outcome | None = None
    result: Any = None
    at: datetime | None = None
    """When the outcome came."""


class Call(Model):
    """A tool call that the model or a workflow asked for."""

    id: str
    tool: str
    arguments: Json = {}
    """As the model sees them: without the values that the policy binds."""
    fixed: bool = False
    """A workflow's step, and not the model's choice."""
    trial: Trial | None = None
    outcome: Outcome | None = None
    result: Any = None
    approved: Json | None = None
    """The exact arguments, bound values included, that a reviewer let through."""
    despite: list[str] = []
    """The outcome reviews of the same tool that its reviewer was warned of."""
    action: str | None = None
    """Once ordered: the idempotency key."""
    ordered: Json | None = None
    """Once ordered: the exact arguments, which a retry repeats."""
    orders: int = 0
    results: int = 0
    assumed: bool = False
    """The outcome is a reviewer's word, not the tool's."""
    recorded: bool = False
    """Whether the conversation's history and evidence have it."""
    echo: Json | None = None
    """Fields that the model's provider wants back with the call."""


class Step(Model):
    """One answer of the model: calls, or a draft. A fixed one is a workflow's: a call, or an instruction to reply."""

    fixed: bool = False
    carried: bool = False
    """From an earlier attempt of the turn."""
    instruction: str | None = None
    text: str = ""
    calls: list[Call] = []
    note: str | None = None
    """Why the draft was stopped, as told to the model."""
    cut_off: bool = False
    echo: Json | None = None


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

    @property
    def call_id(self) -> str:
        """For the call of the current step."""
        return f"w{self.position:08d}"


class Turn(Record):
    event: TurnEvent
    purpose: Purpose
    attempt: int = 1
    covers: list[str] = []
    steps: list[Step] = []
    run: Run | None = None
    trail: list[Mark] = []

    draft: str | None = None
    template: Json | None = None
    """The provider's template that the draft stands for."""
    approved: bool = False
    recheck: bool = False
    """The post-gates passed the draft under another policy, or with older evidence."""

    ticket: str | None = None
    review: str | None = None
    blocked: Verdict | None = None
    """A block that was lifted while this turn was under way. It still counts for this turn."""
    own_flags: list[str] = []
    """The conversation flags that this turn's own tools set, and that so don't stop its reply."""
    cleared: list[str] = []
    """The reasons for which a reviewer was asked whether the turn may start."""
    claimed_by: str | None = None
    """Which of the person's accounts claimed this task first."""
    told_held: bool = False
    told_fallback: bool = False
    reported: int = 0
    """How many marks of the trail the metrics have counted."""

    outbound_count: int = 0
    action_count: int = 0
    review_count: int = 0
    finished: bool = False
    """The record outlives the turn while a result that could contradict a reviewer may still come."""
    dead_lettered: bool = False

    @property
    def id(self) -> str:
        return self.event.id

    @property
    def is_reply(self) -> bool:
        return isinstance(self.event, Message)

    @property
    def has_begun(self) -> bool:
        """Whether this attempt has got past its first pre-gates."""
        return self.has_stepped or bool(self.run and self.run.phase != "starting")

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

    def settled_steps(self) -> list[Step]:
        """What a later attempt must know: the actions that were ordered, and those that a reviewer rejected."""
        steps = (
            Step(carried=True, calls=[c for c in step.calls if c.action or c.outcome == "rejected"], echo=step.echo)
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
