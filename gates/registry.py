"""Every gate, in the order in which it runs. To add one, write its file and add its line here."""

from gates import custom
from gates.action import refusals, risk, unknown_outcome
from gates.gate import Gate, Place
from gates.inbound import moderation
from gates.inbound.keywords import wording
from gates.intent import conflict, duplicate_task, same_person
from gates.post import (
    ai_tells,
    banned_phrases,
    claims,
    contradictory_cta,
    empty,
    facts,
    instructions_leak,
    internal_leak,
    length,
    sensitive_data,
    unread_language,
    verifier,
    voice,
)
from gates.post.claims import model_reader
from gates.post.claims.language import languages as claims_languages
from gates.pre import (
    caps,
    channel_window,
    closed,
    consent,
    earlier_block,
    hours,
    opt_out,
    set_aside,
    takeover,
    task,
)
from schemas.policy import Policy
from schemas.turn import Turn

GATES = [
    opt_out.GATE,
    set_aside.GATE,
    takeover.GATE,
    closed.GATE,
    earlier_block.GATE,
    task.GATE,
    consent.GATE,
    caps.GATE,
    channel_window.GATE,
    hours.GATE,
    moderation.GATE,
    duplicate_task.GATE,
    same_person.GATE,
    conflict.GATE,
    refusals.GATE,
    unknown_outcome.GATE,
    risk.GATE,
    facts.GATE,
    voice.GATE,
    moderation.DRAFT_GATE,
    verifier.GATE,
    model_reader.GATE,
    empty.GATE,
    sensitive_data.GATE,
    internal_leak.GATE,
    instructions_leak.GATE,
    claims.GATE,
    unread_language.GATE,
    contradictory_cta.GATE,
    banned_phrases.GATE,
    ai_tells.GATE,
    length.GATE,
    risk.DRAFT_GATE,
]


def warm_up() -> None:
    """Compiles every language's patterns, which the first turns would otherwise wait for."""
    wording.screen()
    for language in claims_languages().values():
        language.compile_all()


def at(policy: Policy, *places: Place) -> list[Gate]:
    """The gates of these places that do no I/O. In each place, the operator's own follow the built-in ones."""
    gates = (*GATES, *custom.gates(policy))
    return [gate for place in places for gate in gates if gate.at == place and not gate.judge]


def judges(policy: Policy, place: Place) -> list[Gate]:
    """The gates of this place that ask a model, and are switched on."""
    return [gate for gate in GATES if gate.at == place and gate.judge and gate.judge.is_on(policy)]


def for_draft(turn: Turn, policy: Policy, *places: Place) -> list[Gate]:
    gates = at(policy, *(places or ("verify", "post")))
    return [gate for gate in gates if gate.reads_templates or turn.origin != "template"]


def last_check(policy: Policy, with_custom: bool = True) -> list[Gate]:
    return [gate for gate in (*GATES, *(custom.gates(policy) if with_custom else ())) if gate.again == "last_check"]


def sticky() -> list[Gate]:
    return [gate for gate in GATES if gate.sticky]
