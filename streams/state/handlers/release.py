"""The only code that sends a customer anything. It runs the last check itself, so no caller can skip that."""

from typing import Literal

from gates.inputs import scopes
from gates.pre import set_aside
from gates.text.language import language_files
from schemas.outputs import Outbound
from schemas.state import Line
from schemas.turn import Turn
from schemas.verdict import Sending, Verdict
from streams.state import gating
from streams.state.context import Context
from streams.state.enrich import enrich
from streams.state.handlers.pauses import PAUSED
from streams.state.reviews import outcomes
from streams.state.storage import history

Message = Literal["draft", "held", "fallback", "opt_out", "opt_in", "help", "say"]
MARKS: dict[Message, Sending] = {
    "draft": "released",
    "held": "sent held",
    "fallback": "sent fallback",
    "opt_out": "sent opt_out",
    "opt_in": "sent opt_in",
    "help": "sent help",
    "say": "sent say",
}
COMPLIANCE = ("opt_out", "opt_in", "help")


def release(ctx: Context, turn: Turn, message: Message, words: str | None = None) -> list[Verdict]:
    """Send the turn's draft, a template, or a rule's `words`. Returns what stopped it, if anything did."""
    if stopping := _check(ctx, turn, message):
        return stopping
    event = turn.event
    text = (turn.draft or "") if message == "draft" else words or _template(ctx, message)
    ctx.mark(turn, MARKS[message])
    turn.outbound_count += 1
    ctx.effects.for_a_customer |= turn.is_reply
    if turn.is_reply and event.at and turn.attempt == 1 and not turn.review_count:
        ctx.effects.answered.append(event.at)
    outbound = Outbound(
        **ctx.about(turn),
        id=ctx.stable_id(turn, "outbound", turn.outbound_count),
        to=event.contact,
        conversation=event.conversation,
        channel=event.channel,
        purpose="compliance" if message in COMPLIANCE else turn.purpose,
        text=text,
        template=turn.template if message == "draft" else None,
    )
    ctx.effects.emit(outbound, ctx.key, event.traceparent)
    outcomes.on_sent(ctx, turn, text)
    echo = history.echo_of(ctx, turn.steps[-1]) if message == "draft" and turn.steps else None
    history.add_line(ctx, event.conversation, Line(who="agent", turn=turn.id, text=text, echo=echo))
    if message not in COMPLIANCE:
        history.add_use(ctx, scopes.of_turn(turn), held_by=turn.id if message == "held" else None)
    return []


def _template(ctx: Context, name: str) -> str:
    """The operator's own in the contact's language, then their top-level one, and only then a built-in translation."""
    templates, tag = ctx.policy.templates, (ctx.flags.language or ctx.flags.writes or "en").lower()
    primary = tag.partition("-")[0]
    own = (getattr(templates.languages[code], name) for code in (tag, primary) if code in templates.languages)
    built_in = None if name in templates.model_fields_set else language_files("templates").get(primary, {}).get(name)
    return str(next(filter(None, own), None) or built_in or getattr(templates, name))


def _check(ctx: Context, turn: Turn, message: Message) -> list[Verdict]:
    lap = enrich(ctx, turn)
    if ctx.pause.paused and message not in COMPLIANCE:
        return [PAUSED]
    if message == "draft":
        return gating.on_the_draft(lap, ctx.policy)
    if message in COMPLIANCE:  # The law wants these sent whatever the other gates say.
        verdict = set_aside.check(lap, ctx.policy)
    elif message == "say":  # It doesn't wait for opening hours.
        verdict = gating.block(lap, ctx.policy)
    else:  # Without the operator's own gates, since one of them may be what has failed.
        verdict = gating.last_check(lap, ctx.policy, with_custom=False)
    return [verdict] if verdict else []
