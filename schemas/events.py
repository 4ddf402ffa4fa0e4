"""What platforms and reviewers publish."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from schemas import json_text, limits
from schemas.base import (
    AnyCase,
    ConversationStatus,
    Json,
    Keyword,
    Language,
    Model,
    Name,
    Object,
    Record,
    Text,
    Time,
    Traceparent,
    Zone,
    at_most,
)

Small = AfterValidator(at_most(limits.OBJECT_BYTES))


class BaseEvent(Record):
    id: Name
    contact: Name
    tenant: Name = "default"
    at: Time | None = None
    traceparent: Traceparent = None


class Media(Model):
    url: str
    content_type: str | None = None


class Message(BaseEvent):
    """A customer wrote. Starts a turn."""

    type: Literal["message"] = "message"
    text: Text | None = None
    media: Annotated[list[Media], Small] = []
    conversation: Name = "default"
    channel: Keyword = "sms"
    provider_replied: bool = False
    metadata: Object = {}

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.text is None and not self.media:
            raise ValueError("text: a message needs text or media")
        return self

    @property
    def words(self) -> str:
        """As the model and the history have it."""
        attached = (f"[attachment: {item.content_type or 'file'}]" for item in self.media)
        return " ".join((self.text or "", *attached)).strip() or "[empty message]"


class Task(BaseEvent):
    """The business wants to write first. Starts a turn."""

    type: Literal["task"] = "task"
    task: Name
    text: Text | None = None
    data: Object = {}
    expires_at: Time | None = None
    conversation: Name = "default"
    channel: Keyword = "sms"
    metadata: Object = {}


def _from_json_text(value: object) -> object:
    """Chat completions give a call's arguments as text, which may be empty."""
    return json_text.loads(value.strip() or "{}") if isinstance(value, str) else {} if value is None else value


class OutsideCall(Model):
    tool: Name
    ok: bool
    arguments: Annotated[Json, BeforeValidator(_from_json_text, json_schema_input_type=Json | str | None)] = {}
    result: Any = None


def _calls_fit(calls: list[OutsideCall]) -> list[OutsideCall]:
    """Measured as they are written to the log, so that `state` can read whatever `intake` accepts."""
    at_most(limits.TEXT_BYTES)([dict(call) for call in calls])
    return calls


class OutsideDraft(BaseEvent):
    """The platform's own agent wants to send this. Starts a turn."""

    model_config = ConfigDict(serialize_by_alias=True)

    type: Literal["draft"] = "draft"
    draft: Text = Field(alias="text")
    calls: Annotated[list[OutsideCall], Field(max_length=limits.EVIDENCE_ITEMS), AfterValidator(_calls_fit)] = []
    sources: Annotated[list[Any], AfterValidator(at_most(limits.TEXT_BYTES))] = []
    purpose: Annotated[Literal["reply", "transactional", "marketing"], AnyCase] = "reply"
    conversation: Name = "default"
    channel: Keyword = "sms"
    metadata: Object = {}

    @property
    def text(self) -> None:
        """Gates trust an event's `text` as the customer's or the business's words, and a draft is neither."""

    @property
    def words(self) -> str:
        return ""


class Sent(BaseEvent):
    """A member of staff wrote to the customer."""

    type: Literal["sent"] = "sent"
    text: Text
    author: Name | None = None
    conversation: Name = "default"
    proves: Annotated[list[Keyword], Field(max_length=32)] = []


class ImportedProof(Model):
    """The first STOP of an opt-out, as `turngate opt-outs export` writes it."""

    at: Time
    text: Annotated[str, Field(max_length=limits.DETAIL_CHARACTERS)] | None = None
    channel: Keyword | None = None


class ContactUpdate(BaseEvent):
    type: Literal["contact"] = "contact"
    opted_out: bool | None = None
    proof: ImportedProof | None = None
    consent: Annotated[dict[Name, bool | None], Small] = {}
    timezone: Zone | None = None
    language: Language | None = None
    attributes: Object = {}
    person: Name | None = None
    erase: bool = False
    set_aside: Literal[False] | None = None


class ConversationUpdate(BaseEvent):
    type: Literal["conversation"] = "conversation"
    conversation: Name = "default"
    takeover: bool | None = None
    status: Annotated[ConversationStatus, AnyCase] | None = None
    stage: Name | None = None


class Decision(BaseEvent):
    type: Literal["decision"] = "decision"
    review: Annotated[str, Field(max_length=2 * limits.NAME_BYTES)]
    reviewer: Name
    decision: Annotated[Literal["approve", "reject", "edit"], AnyCase]
    reason: Annotated[str, Small] | None = None
    text: Text | None = None
    arguments: Object | None = None
    confirms: Annotated[list[Name], Small] | None = None
    """If given, an edit is refused when a gate would hold it for review for a reason that is not listed."""

    @model_validator(mode="after")
    def _edit_has_a_value(self) -> Self:
        if self.decision == "edit" and self.text is None and self.arguments is None:
            raise ValueError("decision: an edit needs text or arguments")
        return self


class TenantUpdate(Record):
    """Pause a tenant, or let it go on. It is the one event that names no contact."""

    type: Literal["tenant"] = "tenant"
    id: Name
    tenant: Name = "default"
    at: Time | None = None
    paused: bool
    discard: bool = False


StartsATurn = Message | Task | OutsideDraft
TurnEvent = Annotated[StartsATurn, Field(discriminator="type")]


class Redrive(BaseEvent):
    """Run a dead-lettered turn again, as its next attempt."""

    type: Literal["redrive"] = "redrive"
    turn: Name
    attempt: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    event: TurnEvent

    @model_validator(mode="after")
    def _holds_its_turn(self) -> Self:
        if self.event.id != self.turn:
            raise ValueError("event.id: must be the same as turn")
        return self


Event = Annotated[
    StartsATurn | Sent | ContactUpdate | ConversationUpdate | Decision | Redrive, Field(discriminator="type")
]
Input = Annotated[Event | TenantUpdate, Field(discriminator="type")]
