"""Each provider's rule, with a stand-in that is as strict about it as the provider."""

import asyncio
import json
import ssl
import subprocess

import pytest

from streams import http
from streams.agents import model
from tests.support.broker import free_port
from tests.support.records import TEMPLATES, decide, message, task
from tests.support.world import Http, calls

GREEN = {"risk": "green"}
REMINDER = {"tasks": {"remind": {**GREEN, "purpose": "transactional", "template": "See you soon."}}}


def completion(finish_reason="stop", **message):
    return Http(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


def call(tool, **more):
    return {"id": tool, "function": {"name": tool, "arguments": "{}"}, **more}


def refusing(why, status=400):
    return Http(status, {"error": {"message": why}})


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited, wait = [], model._wait
    monkeypatch.setattr(model, "_wait", lambda *why: waited.append(wait(*why)) or 0)
    return waited


@pytest.mark.parametrize(
    "broken",
    [
        *(completion(why, content="Yes, unless") for why in ("content_filter", "error", "SAFETY", "length", "novel")),
        completion("length", tool_calls=[call("act")]),
        completion("content_filter", tool_calls=[call("act")]),
        completion(content="Yes, unless", refusal="I can't help with that."),
        completion(content=[{"type": "text", "text": "Yes, unless"}, {"type": "refusal", "refusal": "No."}]),
        Http(200, {**completion(content="Yes, unless").body, "error": {"code": 502, "message": "Upstream died."}}),
        Http(200, {"choices": [{"message": {"content": "Yes, unless"}, "error": {"message": "Upstream died."}}]}),
    ],
    ids=lambda step: str(step.body)[25:90],
)
def test_nothing_of_an_unfinished_reply_is_used(play, world, broken):
    world.model = {"m1": [broken, "Ask your pharmacist."], "m2": [broken]}

    outputs = play(message("m1"), message("m2"), tools={"act": GREEN}, gates={"length": {"mode": "disabled"}})

    assert (outputs.texts, world.tool_calls) == (["Ask your pharmacist.", TEMPLATES.fallback], [])


@pytest.mark.parametrize("why", [None, "STOP", "end_turn", "eos_token"])
def test_each_server_s_word_for_a_normal_stop_is_one(play, world, why):
    world.model = {"m1": [completion(why, content="Hello.", refusal=None)]}
    assert play(message("m1")).texts == ["Hello."]


def test_fields_that_are_nested_too_deep_fail_only_that_turn(play, world):
    deep = json.loads("[" * 194 + "]" * 194)
    world.model = {"m1": [completion(tool_calls=[call("act", extra_content=deep)])]}
    assert play(message("m1"), message("m2"), tools={"act": {}}).endings == ["m1 FAILED MODEL_UNAVAILABLE", "m2 SENT"]


@pytest.mark.parametrize(
    "full",
    [
        Http(400, {"error": {"code": "context_length_exceeded"}}),
        Http(200, {"error": {"code": 400, "message": "This endpoint's maximum context length is 8192 tokens."}}),
        refusing("prompt is too long: 210000 tokens > 200000 maximum"),
        refusing("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
        refusing("the request exceeds the available context size, try increasing it", 500),
    ],
    ids=["OpenAI", "OpenRouter", "Anthropic", "Gemini", "llama.cpp"],
)
def test_a_full_context_is_trimmed_and_what_fits_is_remembered(play, world, full):
    world.refuses = lambda messages: len(json.dumps(messages)) > 6000 and full

    outputs = play(*(message(f"m{number}", f"{number} {'words ' * 150}") for number in range(20)))

    assert {record["status"] for record in outputs["audit"]} == {"SENT"}
    assert world.refused == 1
    assert "18 words" in json.dumps(world.prompts["m19"][0].body)


def test_a_message_that_is_too_long_by_itself_fails_alone(play, world):
    world.refuses = lambda messages: len(json.dumps(messages)) > 6000 and refusing("maximum context length")
    outputs = play(message("m1", "words " * 2000), message("m2"))
    assert outputs.endings == ["m1 FAILED MODEL_UNAVAILABLE", "m2 SENT"]


def test_gemma_takes_only_roles_that_start_with_the_user_and_alternate(play, world):
    def gemma(messages):
        roles = [each["role"] for each in messages[1:]]
        return roles != (["user", "assistant"] * 9)[: len(roles)] and refusing("Conversation roles must alternate")

    world.refuses = gemma
    assert play(task("t1", "remind"), message("m1"), message("m2"), **REMINDER).endings[1:] == ["m1 SENT", "m2 SENT"]


def test_gemini_wants_its_signature_on_each_step_s_first_call_since_the_last_user_message(play, world):
    def gemini(messages):
        last = max(number for number, each in enumerate(messages) if each["role"] == "user")
        firsts = [each["tool_calls"][0] for each in messages[last:] if each.get("tool_calls")]
        return not all("extra_content" in each for each in firsts) and refusing("missing a thought_signature")

    signed = {"extra_content": {"google": {"thought_signature": "abc"}}}
    world.refuses = gemini
    world.model = {
        "m1": [completion(tool_calls=[call("refund", **signed)]), "Anything else?"],
        "m2": [completion(tool_calls=[call("find", **signed), call("note")]), "Still waiting."],
    }
    outputs = play(
        message("m1"), message("m2"), decide("m1/1"), tools={"refund": {}, "find": {"reads": True}, "note": GREEN}
    )

    assert (outputs.endings, world.refused) == (["m2 SENT", "m1 SENT"], 0)


@pytest.mark.parametrize(("field", "value"), [("reasoning_content", "Hm."), ("reasoning_details", [{"data": "x"}])])
def test_the_reasoning_of_a_turn_with_calls_comes_back_in_later_turns(play, world, field, value):
    world.model = {
        "m1": [completion(tool_calls=[call("note")], **{field: value}), completion(content="Thanks.", **{field: value})]
    }
    outputs = play(message("m1"), message("m2"), tools={"note": GREEN})

    for turn, count in (("m1", 1), ("m2", 2)):
        messages = world.prompts[turn][-1].body["messages"]
        assert [each.get(field) for each in messages if each["role"] == "assistant"] == [value] * count
    assert field not in json.dumps(outputs["audit"])


def test_deepseek_wants_reasoning_even_on_messages_that_it_did_not_write(play, world):
    def deepseek(messages):
        lacking = any(each["role"] == "assistant" and "reasoning_content" not in each for each in messages)
        return lacking and refusing("The `reasoning_content` in the thinking mode must be passed back to the API.")

    world.refuses = deepseek
    assert play(task("t1", "remind"), message("m1"), **REMINDER).endings[-1] == "m1 SENT"


def test_retry_after_ms_comes_before_retry_after(play, world, waits):
    world.model = {"m1": [Http(429, headers={"retry-after-ms": "2500", "Retry-After": "9"}), "Hello."]}
    assert (play(message("m1")).texts, waits) == (["Hello."], [2.5])


def test_a_spent_quota_is_not_waited_out(play, world):
    world.model = {"m1": [Http(429, {"error": {"type": "insufficient_quota"}})]}
    assert "insufficient_quota" in play(message("m1"))["dead-letter"][0]["detail"]
    assert len(world.prompts["m1"]) == 1


@pytest.mark.parametrize(("exempt", "ending"), [("", "m1 SENT"), ("127.0.0.1", "m1 FAILED MODEL_UNAVAILABLE")])
def test_the_proxy_variables_are_honoured(play, world, monkeypatch, request, exempt, ending):
    """Nothing listens at the model's own address, so only the proxy can answer."""
    monkeypatch.setenv("http_proxy", world.url)
    monkeypatch.setenv("no_proxy", exempt)
    http._proxy_for.cache_clear()
    request.addfinalizer(http._proxy_for.cache_clear)

    assert play(message("m1"), agent={"base_url": f"http://127.0.0.1:{free_port()}/v1"}).endings == [ending]


def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(tmp_path):
    pem = tmp_path / "server.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {pem} -out {pem}"
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    async def ask():
        server = await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context)
        async with server, http.session() as session:
            await http.post(session, f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", {}, {}, 10)

    with pytest.raises(http.NoResponse, match=r"not trusted.*self.signed") as raised:
        asyncio.run(ask())
    assert not (raised.value.sent or raised.value.passing)


def test_the_model_is_told_when_an_earlier_day_s_messages_were_written(play, world):
    night = {"gates": {"hours": {"from": "09:00", "to": "18:00"}}, "timezone": "Europe/Paris"}
    play(
        message("m1", "Tomorrow?", at="2026-03-03T22:30:00Z"), message("m2", "Yes", at="2026-03-04T08:10:00Z"), **night
    )

    for turn in ("m1", "m2"):
        assert (
            world.prompts[turn][0].body["messages"][1]["content"].endswith("Tuesday, 2026-03-03, at 23:30:\nTomorrow?")
        )
    assert world.prompts["m2"][0].body["messages"][-1]["content"] == "Yes"


def test_the_agent_may_stay_silent_but_not_after_an_action(play, world):
    world.model = {"m1": [calls("find"), calls("stay_silent")], "m2": [calls("note"), calls("stay_silent"), "Thanks."]}
    tools = {"find": {"reads": True}, "note": GREEN}

    outputs = play(message("m1"), message("m2"), tools=tools, agent={"silence_tool": True})

    assert (outputs.endings, outputs.texts) == (["m1 HANDLED", "m2 SENT"], ["Thanks."])
    assert ["stay_silent" in json.dumps(each.body["tools"]) for each in world.prompts["m2"]] == [True, False, False]
