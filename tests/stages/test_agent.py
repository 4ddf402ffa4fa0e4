"""The model loop and its clients, over real HTTP."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from streams.agents import model, prompt
from streams.clients import open_clients
from tests.support import build
from tests.support.broker import free_port
from tests.support.records import PHONE, TEMPLATES, decide, event, message
from tests.support.world import Held, Http, calls

GREEN = {"risk": "green"}
SORRY = "Sorry, I couldn't do that."


def last_messages(world, turn):
    return world.prompts[turn][-1].body["messages"]


def test_the_history_holds_what_really_happened(play, world):
    world.model = {"m1": [calls("find", q="hat"), "It is GREEN_HAT.", "It is green."]}
    world.tools = {"find": [{"colour": "green", "size": None}]}

    play(
        message("m1", "Which hat?", metadata={"secret": "north-desk"}),
        event("sent", text="It is on sale too."),
        message("m2", "", media=[{"url": "https://example.com/a", "content_type": "image/png"}]),
        tools={"find": {"reads": True}},
    )

    messages = last_messages(world, "m2")
    assert [m["role"] for m in messages] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert json.loads(messages[3]["content"]) == {"colour": "green", "size": None}
    assert messages[4]["content"] == "It is green."
    assert messages[5]["content"].endswith("It is on sale too.\n\n[attachment: image/png]")
    assert "north-desk" not in json.dumps([request.body for request in world.prompts["m1"]])
    assert "GREEN_HAT" in last_messages(world, "m1")[-1]["content"]


def test_the_prompt_has_the_rules_and_only_the_tools_that_can_be_used(play, world):
    parameters = {"properties": {"customer": {"type": "string"}, "day": {"type": "string"}}, "required": ["customer"]}
    play(
        message("m1"),
        tools={"book": {"parameters": parameters, "bind": {"customer": "contact.id"}}, "pay": {"stages": ["billing"]}},
        gates={"banned_phrases": {"phrases": ["risk free"]}},
        agent={"options": {"temperature": 0}},
    )

    request = world.prompts["m1"][0].body
    assert [tool["function"]["name"] for tool in request["tools"]] == ["book", "opt_out"]
    assert "customer" not in json.dumps(request["tools"][0])
    assert request["temperature"] == 0
    assert all(words in request["messages"][0]["content"] for words in ("risk free", "1600", "pay"))


def test_calls_of_one_step_run_in_order_each_with_its_own_key(play, world, monkeypatch):
    monkeypatch.setenv("TOKEN", "tool-token")
    world.model = {
        "é/1": [[*calls("find"), *calls("note", n=1), *calls("find"), *calls("note", n=2)], "Anything else?"]
    }
    note = {**GREEN, "headers": {"Authorization": "Bearer ${TOKEN}"}, "bind": {"phone": "contact.id"}}

    outputs = play(message("é/1", conversation="a\nb"), tools={"find": {"reads": True}, "note": note})

    assert outputs.endings == ["é/1 SENT"]
    assert [request.name for request in world.tool_calls] == ["find", "note", "find", "note"]
    assert [request.body for request in world.called("note")] == [{"n": 1, "phone": PHONE}, {"n": 2, "phone": PHONE}]
    assert len({request.headers.get("idempotency-key") for request in world.tool_calls} - {None}) == 2
    headers = world.called("note")[0].headers
    assert (headers["authorization"], headers["x-turngate-conversation"]) == ("Bearer tool-token", "a\nb")
    assert "tool-token" not in json.dumps(outputs.topics)


@pytest.mark.parametrize(
    ("tool", "answers", "outcome", "attempts"),
    [
        ({}, [Http(204, b"")], "ok", 1),
        ({}, [Http(200, b"x" * 200_000)], "ok", 1),
        ({}, [{"ok": False}], "failed", 1),
        ({}, [Http(409)], "failed", 1),
        ({}, [Http(503), {}], "unknown", 1),
        ({}, [Http(307, headers={"Location": "/tools/act"})], "unknown", 1),
        ({"timeout_seconds": 0.2}, [Held({})], "unknown", 1),
        ({"idempotent": True}, [Http(503), {}], "ok", 2),
        ({"idempotent": True}, [Http(503), Http(409)], "unknown", 2),
        ({"idempotent": True}, [Http(503)], "unknown", 3),
        ({"reads": True}, [Http(503)], "failed", 1),
        ({"url": f"http://127.0.0.1:{free_port()}/"}, [], "failed", 0),
    ],
)
def test_what_a_tools_answer_means(play, world, tool, answers, outcome, attempts):
    world.model, world.tools = {"m1": [calls("act"), SORRY]}, {"act": answers}

    outputs = play(message("m1"), decide("m1/1", "reject"), tools={"act": {**GREEN, **tool}})

    marks = [mark["what"] for mark in outputs["audit"][0]["trail"] if mark["what"] in ("ok", "failed", "unknown")]
    assert (marks[0], len(world.tool_calls)) == (outcome, attempts)


def test_a_refused_call_goes_back_to_the_model_in_words(play, world):
    broken = {"choices": [{"message": {"tool_calls": [{"function": {"name": "book", "arguments": "{oops"}}]}}]}
    world.model = {"m1": [Http(200, broken), calls("book", day=5), calls("invented"), calls("cancel"), SORRY]}
    tools = {
        "book": {**GREEN, "parameters": {"properties": {"day": {"type": "string"}}}},
        "cancel": {**GREEN, "bind": {"customer": "contact.attributes.crm"}},
    }

    outputs = play(message("m1"), tools=tools)

    reasons = [mark["reason"] for mark in outputs["audit"][0]["trail"] if mark["what"] == "refuse"]
    assert reasons == ["INVALID_ARGUMENTS", "INVALID_ARGUMENTS", "ACTION_UNAVAILABLE", "OUT_OF_SCOPE"]
    told = " ".join(m["content"] for m in last_messages(world, "m1") if m["role"] == "tool")
    assert "day: 5 is not of type" in told
    assert not any(reason in told for reason in reasons)
    assert (world.tool_calls, outputs.texts) == ([], [SORRY])


def test_an_action_does_not_run_on_the_last_step(play, world):
    world.model = {"m1": [calls("book")]}
    outputs = play(message("m1"), tools={"book": {**GREEN, "repeatable": True}}, agent={"max_steps": 3})

    assert (len(world.prompts["m1"]), len(world.tool_calls)) == (3, 2)
    assert (outputs.endings, outputs.texts) == (["m1 FAILED STEP_BUDGET_SPENT"], [TEMPLATES.fallback])


def test_a_cap_on_a_tool_counts_its_calls(play, world):
    world.model = {"m1": [calls("find"), calls("find"), SORRY]}
    cap = {"max": 1, "per_hours": 1, "applies_to": ["tool:find"]}

    assert play(message("m1"), tools={"find": {"reads": True}}, gates={"caps": [cap]}).texts == [SORRY]
    assert len(world.tool_calls) == 1


def test_the_model_can_report_an_opt_out(play, world):
    world.model = {"m1": [[*calls("note"), *calls("opt_out")]]}
    outputs = play(message("m1", "Farewell."), message("m2"), tools={"note": GREEN})

    assert (outputs.texts, world.tool_calls) == ([TEMPLATES.opt_out], [])
    assert outputs.endings == ["m1 HANDLED", "m2 PRE_GATE_BLOCKED CONTACT_OPTED_OUT"]


@pytest.fixture
def waits(monkeypatch):
    """What the client would have waited between attempts."""
    waited, wait = [], model._wait
    monkeypatch.setattr(model, "_wait", lambda *why: waited.append(wait(*why)) or 0)
    return waited


def test_passing_faults_are_retried_and_retry_after_is_honoured(play, world, waits):
    world.model = {"m1": [Http(429, headers={"Retry-After": "7"}), Http(200, b"<html>"), Held(""), "Hello."]}

    assert play(message("m1"), agent={"timeout_seconds": 1}).texts == ["Hello."]
    assert waits[0] == 7


@pytest.mark.parametrize("status", [400, 401])
def test_a_lasting_fault_is_not_retried_and_shows_no_key(play, world, monkeypatch, status):
    monkeypatch.setenv("MODEL_KEY", "sk-model-secret")
    world.model = {"m1": [Http(status, {"error": "no good: sk-model-secret"})]}

    outputs = play(message("m1"), agent={"api_key_env": "MODEL_KEY"})

    [request] = world.prompts["m1"]
    assert request.headers["authorization"] == "Bearer sk-model-secret"
    assert f"HTTP {status}" in outputs["dead-letter"][0]["detail"]
    assert "sk-model" not in json.dumps(outputs.topics)


def test_a_model_that_loops_on_an_action_runs_it_once(play, world):
    world.model = {"m1": [calls("charge", amount=5)]}
    play(message("m1"), tools={"charge": GREEN})
    assert len(world.tool_calls) == 1


def test_a_turn_that_resumes_sees_the_conversation_in_order(play, world):
    world.model = {"m1": [calls("refund"), "Anything else?"], "m2": ["Noted."]}
    play(message("m1", "Refund me"), message("m2", "Never mind"), decide("m1/1"), tools={"refund": {}})

    said = [each["content"] for each in last_messages(world, "m1")[1:-2]]
    assert said == ["Refund me", TEMPLATES.held, "Never mind", "Noted.", f"{prompt.RESUMED} Refund me"]


def test_waiting_out_an_outage_ends_before_the_laps_deadline(world):
    world.model = {"m1": [Http(503, headers={"Retry-After": "50"})]}
    lap = build.lap(deadline=datetime.now(UTC) + timedelta(seconds=45))

    async def ask():
        async with open_clients(waits_out_outages=True) as clients:
            await clients.model.complete(build.policy(agent={"base_url": f"{world.url}/v1"}), "agent", lap, [], [])

    with pytest.raises(model.ModelUnavailable, match="HTTP 503"):
        asyncio.run(ask())
    assert len(world.prompts["m1"]) == 1


def test_a_rate_limit_that_lets_others_through_spends_no_retry(world):
    world.model = {"m1": [*[Http(429)] * 3, "At last."]}
    policy = build.policy(agent={"base_url": f"{world.url}/v1", "retries": 0})
    lap, other = build.lap(deadline=datetime.now(UTC) + timedelta(minutes=5)), build.lap()
    other.turn.event.id = "other"

    async def ask():
        async with open_clients(waits_out_outages=True) as clients:
            limited = asyncio.create_task(clients.model.complete(policy, "agent", lap, [], []))
            while not limited.done():
                await clients.model.complete(policy, "agent", other, [], [])
                await asyncio.wait([limited], timeout=0.1)
            return limited.result().message.text

    assert asyncio.run(ask()) == "At last."


def test_what_a_provider_attaches_to_a_call_is_passed_back(play, world):
    call = {"id": "a", "function": {"name": "note", "arguments": {"n": 1}}, "extra_content": {"signature": "s"}}
    first = {"content": [{"type": "text", "text": "Noting."}], "reasoning_content": "Hm.", "tool_calls": [call]}
    world.model = {"m1": [Http(200, {"choices": [{"message": first}]}), "Anything else?"]}

    play(message("m1"), tools={"note": GREEN})

    echoed = last_messages(world, "m1")[2]
    assert (echoed["content"], echoed["reasoning_content"]) == ("Noting.", "Hm.")
    assert (echoed["tool_calls"][0]["extra_content"], world.tool_calls[0].body) == ({"signature": "s"}, {"n": 1})
