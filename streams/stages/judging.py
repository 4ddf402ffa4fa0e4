"""Running the gates that ask a model."""

from dataclasses import replace

from gates import judge, runner
from gates.gate import Gate, Place
from gates.inbound import moderation
from schemas.base import Json
from schemas.policy import Policy
from schemas.ring import Lap
from schemas.verdict import Verdict
from streams.agents.completions import ModelUnavailable
from streams.clients import Clients


async def ask(place: Place, stage: str, lap: Lap, policy: Policy, clients: Clients) -> list[Verdict]:
    gates = [await answered(gate, stage, lap, policy, clients) for gate in runner.judges_to_ask(lap, policy, place)]
    return list(runner.run(gates, lap, policy, stage))


async def answered(gate: Gate, stage: str, lap: Lap, policy: Policy, clients: Clients) -> Gate:
    """The gate, with the model's verdict as its check, so that the runner applies its mode."""
    assert gate.judge
    try:
        outcome = await _outcome(gate.judge, lap, policy, clients)
    except ModelUnavailable as error:
        outcome = judge.unavailable(str(error))
    if isinstance(outcome, Verdict):
        return _saying(gate, outcome)
    lap.mark(stage, "judged", gate=gate.name, arguments=outcome or None)
    return _saying(gate, None)


async def screen_messages(stage: str, lap: Lap, policy: Policy, clients: Clients) -> list[Verdict]:
    """Returns what ends the turn. An earlier message that is blocked only leaves the lap's history."""
    gate, settings = moderation.GATE, moderation.SETTINGS.of(policy)
    if not (settings and settings.mode != "disabled" and (texts := moderation.unscreened(lap))):
        return []
    if not runner.judges_to_ask(lap, policy, "pre"):  # A reviewer let this turn's messages through, and no others.
        others = texts.keys() - {lap.turn.id, *lap.turn.covers} if settings.mode == "enforce" else set()
        lap.history = [line for line in lap.history if not (line.who == "customer" and line.turn in others)]
        return []
    try:
        results = await clients.model.moderate(settings, policy, lap, list(texts.values()))
    except ModelUnavailable as error:
        return list(runner.run([_saying(gate, judge.unavailable(str(error)))], lap, policy, stage))
    lap.mark(stage, "judged", gate=gate.name)
    ending = []
    for message, categories in zip(texts, results, strict=True):
        found = [_saying(gate, verdict) for verdict in moderation.on_a_message(categories, settings)]
        lap.screened[message] = list(runner.run(found, lap, policy, stage))
        for verdict in lap.screened[message]:
            if verdict.then == "block":
                lap.history = [line for line in lap.history if (line.who, line.turn) != ("customer", message)]
            if message == lap.turn.id or (verdict.then == "alert" and message in lap.turn.covers):
                ending.append(verdict)
    return ending


async def _outcome(asked: judge.Judge, lap: Lap, policy: Policy, clients: Clients) -> Verdict | Json:
    if asked is moderation.MODERATOR and (settings := moderation.SETTINGS.of(policy)):
        [categories] = await clients.model.moderate(settings, policy, lap, [lap.turn.draft or ""])
        return moderation.on_a_draft(categories, settings) or {}
    choice = await clients.model.complete(policy, asked.settings.key, lap, asked.messages(lap, policy), [])
    return asked.outcome(choice.message.text, lap, policy)


def _saying(gate: Gate, verdict: Verdict | None) -> Gate:
    return replace(gate, check=lambda *_: verdict)
