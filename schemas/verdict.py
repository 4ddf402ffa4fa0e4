"""A gate's verdict, and the marks that make up a turn's trail."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SkipValidation

from schemas import limits
from schemas.base import Json, Model, Urgency

Detail = Annotated[str, AfterValidator(lambda text: text[: limits.DETAIL_CHARACTERS])]

# Gravest first. A block is silent, while a dropped draft is replaced by the fallback.
Then = Literal["fail", "block", "alert", "drop", "refuse", "redraft", "wait", "try", "review"]


# What a mark records. Audit records show these codes, so they never change; `turngate trace` words them for people.
Progress = Literal[
    "received", "redriven", "enriched", "passed", "judged", "filled the template", "drafted", "composed",
    "policy changed", "handed off again", "stayed silent", "erased",
]  # fmt: skip
KeywordRead = Literal["stop keyword", "start keyword", "help keyword"]
Sending = Literal["released", "sent held", "sent fallback", "sent opt_out", "sent opt_in", "sent help", "sent say"]
Calling = Literal[
    "proposed", "ordered", "not started", "ok", "pending", "failed", "unknown",
    "undo_proof ordered", "undo_proof ok", "undo_proof failed", "undo_proof unknown",
    "test_path ordered", "test_path ok", "test_path failed", "test_path unknown",
]  # fmt: skip
Reviewing = Literal[
    "held for review", "approved", "rejected", "withdrawn", "edited", "edit refused",
    "shown", "values approved", "revised", "stopped the run",
]  # fmt: skip
What = Progress | KeywordRead | Sending | Calling | Reviewing | Then


class Verdict(Model):
    """Why a gate stops something, and what happens next. A gate that has no objection returns None."""

    then: Then
    reason: str
    detail: Detail = ""
    """A plain sentence. Reviewers read it, and so does the model after a refusal or a redraft."""
    span: Detail | None = None
    """The words of the draft that tripped the gate."""
    spans: list[Detail] | None = None
    """Each such place, from a gate that looks past the first."""
    evidence: Detail | None = None
    """What was looked for."""
    until: datetime | None = None
    urgency: Urgency = "queue"
    gate: str = ""
    say: str | None = None
    """Fixed words, to send in place of a reply."""
    sets: Json | None = None
    parts: list["Verdict"] = Field([], exclude=True)
    """The verdicts that one review answers, if this stands for them all."""

    @property
    def explanation(self) -> str:
        return f'"{self.span}": {self.detail}' if self.span else self.detail


class Mark(Model):
    """One thing that happened to a turn."""

    stage: str
    what: SkipValidation[What]
    """Not checked on reading, so that a later release can add one."""
    at: datetime
    gate: str | None = None
    reason: str | None = None
    detail: Detail | None = None
    span: str | None = None
    evidence: str | None = None
    shadow: bool | None = None
    tool: str | None = None
    arguments: Json | None = None
    review: str | None = None
    reviewer: str | None = None
