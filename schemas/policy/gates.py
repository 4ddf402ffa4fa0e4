"""The `gates` section of the policy."""

import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from schemas import limits
from schemas.base import Keyword
from schemas.policy.fields import (
    EVERY_PURPOSE,
    Document,
    OneOrMore,
    Phrases,
    Scopes,
    Section,
    Switchable,
    Words,
    merged,
    wrong,
)
from schemas.policy.hours import Hours

CLAIM_KINDS = ("booking", "purchase", "payment", "refund", "cancellation", "update", "message", "handoff", "completion")

PRESETS = {
    name: {key: value for key, value in preset.items() if key != "also"}
    for first, preset in tomllib.loads((files(__package__) / "presets.toml").read_text(encoding="utf-8")).items()
    for name in (first, *preset.get("also", ()))
}

HourCount = Annotated[float, Field(gt=0, le=24 * 366)]


def _is_a_pattern(source: str) -> str:
    try:
        pattern = re.compile(source)
    except (re.error, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if pattern.search(""):
        raise ValueError("must not match empty text")
    return source


Patterns = Annotated[tuple[Annotated[str, AfterValidator(_is_a_pattern)], ...], OneOrMore]


class Cap(Section):
    max: Annotated[int, Field(ge=0, le=limits.CAP_MAX)]
    per_hours: HourCount
    applies_to: Scopes = EVERY_PURPOSE
    counts: Literal["messages", "model_calls"] = "messages"


class Consent(Section):
    required_for: Scopes = ("marketing",)


class OptOut(Section):
    phrases: Phrases = ()
    """Whole messages that opt out, beside the built-in ones."""


class Claims(Switchable):
    phrases: dict[Keyword, Phrases] = {}
    """By kind, new or built in: more wordings that assert it as done."""
    admissions: Phrases = ()
    """More wordings that admit a failure."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return (*CLAIM_KINDS, *self.phrases)


class PhraseList(Switchable):
    phrases: Phrases = ()


class BannedPhrases(PhraseList):
    patterns: Patterns = ()
    """Python regular expressions, for what a phrase can't say."""


class Allowing(Switchable):
    allow: Phrases = ()


class AiTells(PhraseList, Allowing):
    pass


class Length(Switchable):
    max: dict[Keyword, PositiveInt] = {}
    max_sms_segments: PositiveInt | None = None


class Facts(Switchable):
    source_of_truth: Document | None = None


class Voice(Switchable):
    persona: Document | None = None
    avoid: Phrases = ()


class Judged(Switchable):
    judge: bool = False
    model: Words | None = None


class Intent(Judged):
    duplicate_task: bool = True
    same_person: bool = True


class Gates(Section):
    preset: str | None = None
    opt_out: OptOut = OptOut()
    consent: Consent = Consent()
    caps: Annotated[tuple[Cap, ...], OneOrMore] = (Cap(max=30, per_hours=1, applies_to=("reply",)),)
    hours: Annotated[tuple[Hours, ...], OneOrMore] = ()
    channel_window_hours: dict[Keyword, HourCount | None] = {}

    intent: Intent = Intent()

    facts: Facts | None = None
    voice: Voice = Voice()
    verifier: Judged = Judged()

    sensitive_data: Allowing = Allowing()
    internal_leak: Allowing = Allowing()
    claims: Claims = Claims()
    contradictory_cta: Switchable = Switchable()
    banned_phrases: BannedPhrases = BannedPhrases()
    ai_tells: AiTells = AiTells()
    length: Length = Length()

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_preset(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("preset") is None:
            return data
        if (name := str(data["preset"]).lower()) not in PRESETS:
            raise wrong(("preset",), f"must be one of {', '.join(sorted(PRESETS))}")
        return merged(PRESETS[name], data)

    def window_hours(self, channel: str) -> float | None:
        """How long after the customer's last message the channel takes free-form text, if it has such a limit."""
        return self.channel_window_hours.get(channel, 24 if channel == "whatsapp" else None)
