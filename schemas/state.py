"""What `state` remembers about a contact. Each record has its own key in the changelog, as turns and reviews do."""

from datetime import datetime
from typing import Any, Literal

from schemas.base import ConversationStatus, Json, Model, Record


class Use(Model):
    """Something that a cap counts."""

    at: datetime
    scopes: list[str]
    model_calls: int = 0
    """Zero for a message or a tool call."""
    held_by: str | None = None
    """For a `held` message, its turn."""


class Proof(Model):
    """The first STOP of an opt-out. One that a platform reported has only its time, as has one after an erasure."""

    at: datetime
    text: str | None = None
    channel: str | None = None


class Contact(Record):
    opted_out: bool = False
    proof: Proof | None = None
    consent: dict[str, bool] = {}
    timezone: str | None = None
    language: str | None = None
    """As the platform gave it."""
    writes: str | None = None
    """The language of their last message that could be told, unless that was English."""
    attributes: Json = {}
    person: str | None = None
    changed: dict[str, datetime] = {}
    """When each flag was last set, so that an older update loses."""
    last_wrote: dict[str, datetime] = {}
    """By channel, for channels with a reply window."""


class Spelling(Record):
    """See `handlers/respelling.py`. It is apart from `Contact`, which a worker of format v1 rewrites without it."""

    written_as: str | None = None
    """The id as the opt-out spelt it, if which contact that means depends on the policy's `region`."""
    copied_to: str | None = None
    """The contact that this id has come to mean, once that has been told."""
    formerly: list[str] = []
    """The ids that this contact was stored under before, which may still have turns and reviews."""


class Pause(Record):
    """A tenant's, in each partition. Its contact is empty."""

    paused: bool = False
    at: datetime | None = None
    event: str | None = None
    """The id of the last event that was read, which `turngate pause` waits to see."""
    is_unlisted: bool | None = None
    """The policy had no such tenant then, so `turngate pause` warns of a misspelling."""
    discards: int = 0
    """How often a pause has ended by discarding what waited."""


class SetAside(Record):
    """While a contact has one, they are sent nothing."""

    at: datetime


class Usage(Record):
    uses: list[Use] = []


class Conversation(Record):
    takeover: bool = False
    status: ConversationStatus = "open"
    stage: str | None = None
    changed: dict[str, datetime] = {}


class Line(Model):
    """Something that the customer wrote or received, or a call that ran."""

    who: Literal["customer", "agent", "staff", "tool"]
    turn: str | None = None
    text: str = ""
    tool: str | None = None
    arguments: Json | None = None
    result: Any = None
    ok: bool = True
    pending: bool | None = None
    at: datetime | None = None
    """When the customer wrote it, or the call ended."""
    screened: bool | None = None
    """Moderation has seen it."""
    echo: Json | None = None
    """Reasoning that the provider wants back in later turns, under the name of the model that wrote it."""


class Evidence(Model):
    """The outcome of a call that can back a claim, or a member of staff's word."""

    proves: list[str]
    source: Literal["action", "read", "staff"]
    ok: bool = True
    pending: bool | None = None
    """Asked for, and neither done nor failed. `ok` is then false."""
    at: datetime
    turn: str | None = None
    tool: str | None = None
    arguments: Json = {}
    result: Any = None
    """For staff, what they wrote."""


class EarlierCalls(Model):
    """What rules must know of a conversation's calls, beyond those in its lines."""

    ran: list[Line] = []
    """Those that newer lines have pushed out."""
    cut: bool = False
    """Whether an action has been pushed out of this too."""
    held: list[Line] = []
    unknown: list[Line] = []
    """These two are filled in for a lap, from the open reviews and the approved calls that wait."""


class History(Record):
    """One conversation's past, oldest first."""

    lines: list[Line] = []
    evidence: list[Evidence] = []
    earlier_calls: EarlierCalls | None = None
    active: datetime | None = None
    """When something last happened in it."""


class Seen(Record):
    ids: dict[str, int] = {}
    """Digests of event ids, oldest first, each with the epoch second when it came."""


class Holder(Model):
    name: str
    since: datetime | None = None
    """None while the turn is under way."""


class ContactTasks(Record):
    holders: dict[str, Holder] = {}
    """By the task's fingerprint, the turn that has it."""


class PersonTasks(Record):
    holders: dict[str, Holder] = {}
    """By the task's fingerprint, the account that has it."""


class OpenReview(Model):
    review: str
    opened_at: datetime
    kind: str
    conversation: str
    tool: str | None = None
    call: str | None = None
    """For an action, the fingerprint of its arguments."""
    proves: list[str] | None = None
    """What its call would prove, if that call has been ordered."""
    is_escalated: bool | None = None
    expires_at: datetime | None = None
    """As its record says."""
    catch_up_at: datetime | None = None
    """When it is next written, in a flood of messages."""


class Agenda(Record):
    """A contact's unfinished turns. It is an index of their phases, which `scheduling/agenda.py` keeps."""

    running: str | None = None
    deadline: datetime | None = None
    """For the running turn's lap or action."""
    resend: datetime | None = None
    """When the running turn's lap is handed off again, in case it was lost."""
    queue: dict[str, bool] = {}
    """In order, each with whether it answers the customer."""
    sleeping: dict[str, datetime] = {}
    bursts: dict[str, str] = {}
    """The sleeping turns that wait for the customer to pause, each with its conversation."""
    reviews: dict[str, OpenReview] = {}

    @property
    def is_empty(self) -> bool:
        return not (self.running or self.queue or self.sleeping or self.reviews)

    @property
    def next_timer(self) -> datetime | None:
        return min((*self.sleeping.values(), *filter(None, (self.deadline, self.resend))), default=None)
