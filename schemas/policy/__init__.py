"""The policy file: all of Turngate's behaviour. docs/policy.md describes each key."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Self

import phonenumbers
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from schemas.base import LANGUAGE_TAG, Json, Name, Zone
from schemas.case import CustomGate
from schemas.events import Message, StartsATurn, Task
from schemas.policy.fields import (
    FromTheEnvironment,
    Headers,
    OneOrMore,
    Risk,
    Seconds,
    Section,
    Url,
    Words,
    wrong,
)
from schemas.policy.gates import Gates
from schemas.policy.reviewers import Reviewer
from schemas.policy.rules import GateFile, Rule
from schemas.policy.tasks import UNLISTED_TASK, TaskPolicy
from schemas.policy.tools import Tool
from schemas.policy.workflows import Workflow
from schemas.turn import Turn


class Endpoint(Section):
    base_url: Url = Field(repr=False)
    model: Words
    api_key: Annotated[SecretStr | None, FromTheEnvironment] = Field(None, alias="api_key_env")
    headers: Headers = Field({}, repr=False)
    options: Json = {}


class Agent(Endpoint):
    base_url: Url = Field("", repr=False)
    model: Words = ""
    fallbacks: Annotated[tuple[Endpoint, ...], OneOrMore] = ()
    external: bool = False
    identify_contact: bool = False
    instructions: str = ""
    max_steps: PositiveInt = 12
    max_redrafts: NonNegativeInt = 2
    retries: NonNegativeInt = 3
    timeout_seconds: Seconds = 60
    deadline_seconds: Seconds = 300
    opt_out_tool: bool = True
    silence_tool: bool = False

    @model_validator(mode="after")
    def _has_a_model_unless_it_is_external(self) -> Self:
        for key in ("base_url", "model"):
            if not (self.external or getattr(self, key)):
                raise wrong((key,), "is required")
        return self


class Replies(Section):
    risk: Risk = "green"
    burst_seconds: Annotated[float, Field(ge=0, le=3600)] = 0


class Reviews(Section):
    escalate_after_minutes: Annotated[float, Field(gt=0, le=1_000_000)] | None = None
    expire_after_hours: Annotated[float, Field(gt=0, le=100_000)] | None = None


class Translation(Section):
    fallback: Words | None = None
    held: Words | None = None
    opt_out: Words | None = None
    opt_in: Words | None = None
    help: Words | None = None


class Templates(Section):
    fallback: Words = "Sorry, something went wrong on our side, and I can't give you a proper answer right now."
    held: Words = "I have asked the team to look at that, and will write again once they have."
    opt_out: Words = "You are unsubscribed and will get no more messages. Reply START to subscribe again."
    opt_in: Words = "You are subscribed. Reply HELP for help, or STOP to unsubscribe."
    help: Words = "Reply with your question and we will help. Reply STOP to unsubscribe."
    __pydantic_extra__: dict[str, Translation]
    """Any other key is a language's tag."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _other_keys_are_languages(cls, data: object) -> object:
        for key in data.keys() - cls.model_fields.keys() if isinstance(data, dict) else ():
            if not re.fullmatch(LANGUAGE_TAG, str(key)):
                raise wrong(
                    (key,), f"unknown key. Use {', '.join(cls.model_fields)}, or a language such as pt or pt-BR."
                )
        return data

    @cached_property
    def languages(self) -> dict[str, Translation]:
        return {tag.lower().replace("_", "-"): each for tag, each in self.__pydantic_extra__.items()}


class Policy(Section):
    """One tenant's policy."""

    agent: Agent
    region: str = "US"
    timezone: Zone = "UTC"
    conversation_days: Annotated[float, Field(gt=0, le=36500)] = 90
    replies: Replies = Replies()
    reviews: Reviews = Reviews()
    templates: Templates = Templates()
    tasks: dict[Name, TaskPolicy] = {}
    tools: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")], Tool] = {}
    workflows: dict[Name, Workflow] = {}
    gates: Gates = Gates()
    rules: tuple[Rule, ...] = ()
    custom_gates: Annotated[tuple[GateFile, ...], OneOrMore] = ()
    _secrets: frozenset[str] = PrivateAttr(frozenset())

    @field_validator("region")
    @classmethod
    def _is_a_region(cls, region: str) -> str:
        if region.upper() not in phonenumbers.SUPPORTED_REGIONS:
            raise ValueError("must be a two-letter ISO country code, such as US or GB")
        return region.upper()

    @model_validator(mode="after")
    def _note_the_secrets(self, info: ValidationInfo) -> Self:
        self._secrets = frozenset(info.context.secrets if info.context else ())
        return self

    @cached_property
    def secrets(self) -> frozenset[str]:
        """The credentials that came from the environment."""
        return self._secrets

    @cached_property
    def rules_and_functions(self) -> dict[str, tuple[Rule | CustomGate, str]]:
        """The operator's rules and functions by name, each with its mode."""
        functions = {name: (gate, file.mode) for file in self.custom_gates for name, gate in file.gates.items()}
        return {**{f"rules.{index}": (rule, rule.mode) for index, rule in enumerate(self.rules)}, **functions}

    def task(self, event: StartsATurn) -> TaskPolicy | None:
        """The settings of the task that an event starts, or None for a customer's message."""
        if not isinstance(event, Task):
            return None
        workflow = self.workflows.get(event.task)
        return workflow.as_task if workflow else self.tasks.get(event.task, UNLISTED_TASK)

    def offers_silence(self, turn: Turn) -> bool:
        """After an action the customer must be told how it went."""
        return self.agent.silence_tool and not turn.run and not turn.has_acted()

    def offers_opt_out(self, event: StartsATurn) -> bool:
        return self.agent.opt_out_tool and isinstance(event, Message)


@dataclass
class Policies:
    """A loaded policy file. A service keeps one, which `become` changes between two steps of its event loop."""

    base: Policy
    tenants: dict[str, Policy]
    hash: str
    """Of the whole file, and the files that it names."""
    reviewers: dict[str, Reviewer] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)
    """By tenant, with "" for the base: a hash that changes only with that tenant's policy."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why a tenant's policy doesn't load. It keeps its last good one in `tenants`, if it has had one."""
    has_folder: bool = False
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        every = (self.base, *self.tenants.values())
        self.tools = frozenset(name for policy in every for name in policy.tools)
        self.secrets = {secret for policy in every for secret in policy.secrets}
        self.regions = {"": self.base.region} | {
            name: policy.region for name, policy in self.tenants.items() if policy.region != self.base.region
        }
        self.chasing = {
            name: policy.reviews
            for name, policy in {"": self.base, **self.tenants}.items()
            if policy.reviews.escalate_after_minutes or policy.reviews.expire_after_hours
        }

    def become(self, newer: "Policies") -> None:
        """The set of secrets stays the same object, since the clients mask by it."""
        self.secrets |= newer.secrets
        vars(self).update(vars(newer), secrets=self.secrets)

    def knows(self, tenant: str) -> bool:
        return tenant in self.tenants or not (self.tenants or self.faults or self.has_folder)

    def is_unavailable(self, tenant: str) -> bool:
        return tenant in self.faults and tenant not in self.tenants

    def of(self, tenant: str) -> Policy:
        return self.tenants.get(tenant, self.base)

    def revision(self, tenant: str) -> str:
        return self.revisions.get(tenant) or self.revisions.get("", self.hash)
