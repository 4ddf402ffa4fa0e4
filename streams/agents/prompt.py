"""What the agent is told. The prompt explains the rules that apply to this turn; the gates enforce them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain

from gates.action.refusals import unavailable
from gates.post import ai_tells, banned_phrases, facts, voice
from gates.post.internal_leak import NOTE
from gates.post.length import max_length
from gates.pre.hours import zone_of
from schemas.base import Json
from schemas.events import Task
from schemas.json_text import as_text
from schemas.policy import Policy
from schemas.policy.tools import OPT_OUT_TOOL, SILENCE_TOOL
from schemas.ring import Lap
from schemas.state import Line
from schemas.turn import Call, Step, Turn
from streams.agents.completions import ECHO

ALWAYS = (
    "Your reply goes to the customer as you write it. Never show tool names, codes, JSON or notes from the system.",
    "Say that something is done (booked, paid, refunded, cancelled, changed, sent or handed over) only after a tool "
    "call for it has succeeded, and give the details from its result.",
    "If a call fails or is refused, say plainly that you couldn't do it.",
    "Don't offer to do what you have just done.",
    "Write plainly, with no stock phrases. Never give a whole card number, a password or a key.",
)
OPT_OUT_DESCRIPTION = (
    "Unsubscribe the customer from all messages. Call it when they ask, in any words, not to be contacted again, "
    "or say that you have the wrong person. It is not for cancelling an order or an appointment."
)
LATE = f"{NOTE} This message of the customer's got no proper answer at the time. Answer it now:"
RESUMED = f"{NOTE} Staff have now decided about this earlier message of the customer's. Go on with it:"
SILENCE_DESCRIPTION = "Send no reply. Call it, alone, only when the customer needs none, as after a thumbs-up."
FRESH = timedelta(hours=1)
NO_PARAMETERS = {"type": "object", "properties": {}}
NOT_DONE = {
    "pending": "The request is still pending. Say that you have asked for it, and not that it is done or has failed.",
    "failed": "The call failed.",
    "refused": "The call was refused and did not run.",
    "rejected": "A member of staff declined the call, and it did not run.",
}


def request(lap: Lap, policy: Policy) -> tuple[list[Json], list[Json]]:
    """The messages and the tools. The turn's own message follows the history, bar what was said while it was held."""
    candidates = {} if lap.turn.run else policy.tools  # A workflow's calls are its steps, and no others.
    usable = {name: tool for name, tool in candidates.items() if not unavailable(name, lap, policy)}
    tools = [function(name, tool.description, tool.offered) for name, tool in usable.items()]
    if policy.offers_opt_out(lap.turn.event):
        tools.append(function(OPT_OUT_TOOL, OPT_OUT_DESCRIPTION, NO_PARAMETERS))
    if policy.offers_silence(lap.turn):
        tools.append(function(SILENCE_TOOL, SILENCE_DESCRIPTION, NO_PARAMETERS))
    rules = "\n".join(f"- {rule}" for rule in _rules(lap, policy, [name for name in candidates if name not in usable]))
    parts = {
        "": policy.agent.instructions,
        "Your voice:\n": voice.SETTINGS.of(policy).persona,
        "The source of truth:\n": facts.source_of_truth(policy),
        "Rules:\n": rules,
    }
    past = [_past(line, number, lap, policy) for number, line in enumerate(lap.history)]
    held = next((number for number, line in enumerate(lap.history) if line.turn == lap.turn.id), len(past))
    opening = _dated(_opening(lap.turn), lap.turn.event.at if lap.turn.is_reply else None, lap, policy)
    messages = [*chain(*past[:held]), _user(opening), *chain(*past[held:])]
    # Gemini 3 wants its own signature on each call since the last user message, so only this turn's may follow one.
    if lap.turn.attempt > 1 and past[held:]:
        messages.append(_user(f"{LATE} {opening}"))
    elif any(line.turn != lap.turn.id for line in lap.history[held:]):
        messages.append(_user(f"{RESUMED} {opening}"))
    messages += (message for step in lap.turn.steps for message in _step(step, step.model or policy.agent.model))
    if messages[0]["role"] != "user":  # Gemma's template and Gemini refuse that.
        messages.insert(0, _user(f"{NOTE} The conversation so far:"))
    system = "\n\n".join(f"{title}{text.strip()}" for title, text in parts.items() if text)
    return [{"role": "system", "content": system}, *_alternating(messages)], tools


def _user(content: str) -> Json:
    return {"role": "user", "content": content}


def _dated(text: str, at: datetime | None, lap: Lap, policy: Policy) -> str:
    """A customer's "tomorrow" or "in an hour" counts from when they wrote it."""
    if not at:
        return text
    zone = zone_of(lap, policy)
    if lap.now - at < FRESH and at.astimezone(zone).date() >= lap.now.astimezone(zone).date():
        return text
    return f"{NOTE} Written on {at.astimezone(zone):%A, %Y-%m-%d, at %H:%M}:\n{text}"


def function(name: str, description: str, parameters: Json) -> Json:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _opening(turn: Turn) -> str:
    event = turn.event
    if not isinstance(event, Task):
        return event.words
    data = turn.run.values["data"] if turn.run else event.data
    asked = f"{NOTE} Write the customer a message for the task {event.task}. {event.text or ''}"
    return f"{asked}\nData: {as_text(data)}" if data else asked


def call_id(letter: str, number: int) -> str:
    """Nine letters and digits, which the strictest endpoints demand."""
    return f"{letter}{number:08d}"


def _rules(lap: Lap, policy: Policy, withheld: list[str]) -> Iterator[str]:
    yield from ALWAYS
    if facts.SETTINGS.of(policy):
        yield "Give only numbers, prices, dates, times and links that you were given. Don't work out or guess others."
    lists = banned_phrases.SETTINGS.of(policy).phrases, voice.SETTINGS.of(policy).avoid
    if banned := (*chain(*lists), *ai_tells.SETTINGS.of(policy).phrases):
        yield f"Never use these phrases: {'; '.join(banned)}."
    channel = lap.turn.event.channel
    yield f"The channel is {channel}." + (" Write plain text, with no Markdown." if channel in ("sms", "x") else "")
    if most := max_length(lap, policy):
        yield f"Write {most} characters at most."
    if (task := policy.task(lap.turn.event)) and task.min_words:
        yield f"Write at least {task.min_words} words."
    if lap.conversation.stage:
        yield f"The conversation is at the stage {lap.conversation.stage}."
    if withheld:
        yield f"These tools can't be used now, so don't promise what they do: {', '.join(withheld)}."
    if waiting := sorted({review.tool for review in lap.reviews if review.tool}):
        yield f"Staff are still checking an earlier call to {', '.join(waiting)}. Don't repeat it or say it is done."
    # Last, so that the provider can cache what comes before.
    yield f"For the customer it is now {lap.now.astimezone(zone_of(lap, policy)):%A, %Y-%m-%d, %H:%M %Z}."


def _past(line: Line, number: int, lap: Lap, policy: Policy) -> Iterator[Json]:
    model, echo = next(iter((line.echo or {}).items()), ("", None))
    if line.who == "tool":
        call = Call(id=call_id("h", number), tool=line.tool or "", arguments=line.arguments or {}, result=line.result)
        call.outcome = "pending" if line.pending else "ok" if line.ok else "failed"
        yield from _step(Step(calls=[call], echo=echo), model)
    elif line.who == "staff":
        yield _user(f"{NOTE} A member of staff wrote to the customer: {line.text}")
    elif line.who == "customer":
        yield _user(_dated(line.text, line.at, lap, policy))
    elif line.text.strip():
        yield {"role": "assistant", "content": line.text, **_echo(echo, model)}


def _echo(fields: Json | None, model: str) -> Json:
    return {ECHO: {model: fields}} if fields else {}


def _step(step: Step, model: str) -> Iterator[Json]:
    if step.calls:
        asked = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.tool, "arguments": as_text(call.arguments)},
                **_echo(call.echo, model),
            }
            for call in step.calls
        ]
        yield {"role": "assistant", "content": step.text or None, "tool_calls": asked, **_echo(step.echo, model)}
        for call in step.calls:
            result = call.result if call.result not in (None, "") else {"ok": call.outcome == "ok"}
            content = f"{NOT_DONE.get(call.outcome or '', '')} {as_text(result)}".strip()
            yield {"role": "tool", "tool_call_id": call.id, "content": content}
    elif step.text.strip():
        yield {"role": "assistant", "content": step.text, **_echo(step.echo, model)}
    if step.instruction:
        yield _user(f"{NOTE} {step.instruction}")
    if step.note:
        yield _user(f"{NOTE} That draft was not sent. Write it again.\n{step.note}")


def _alternating(messages: list[Json]) -> list[Json]:
    """Many chat templates refuse two messages in a row from one side."""
    merged: list[Json] = []
    for message in messages:
        last = merged[-1] if merged else {}
        if message["role"] == last.get("role") != "tool":
            merged[-1] = {**message, "content": "\n\n".join(filter(None, (last["content"], message["content"])))}
        else:
            merged.append(message)
    return merged
