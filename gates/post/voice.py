"""Phrases that don't sound like the operator. The persona itself is for the agent and the judge."""

from gates.gate import Gate, Settings
from gates.text import phrases
from schemas import limits
from schemas.policy import Policy
from schemas.policy.fields import (
    Document,
    Phrases,
    Switchable,
)
from schemas.ring import Lap
from schemas.verdict import Verdict


class Voice(Switchable):
    persona: Document | None = None
    avoid: Phrases = ()


SETTINGS = Settings("voice", Voice())


def check(lap: Lap, policy: Policy) -> Verdict | None:
    avoid, draft = SETTINGS.of(policy).avoid, lap.turn.draft or ""
    if span := phrases.find(avoid, draft):
        spans = list(filter(None, (phrases.find((phrase,), draft) for phrase in avoid)))[: limits.SPANS]
        detail = "The voice avoids this phrase."
        return Verdict(then="review", reason="OFF_VOICE", detail=detail, span=span, spans=spans)
    return None


GATE = Gate("voice", "verify", check, SETTINGS)
