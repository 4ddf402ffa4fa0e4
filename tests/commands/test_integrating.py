"""docs/integrating.md, followed on a real broker: the import of opt-outs, and the examples around one worker."""

import base64
import json
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from aiohttp import web
from confluent_kafka import Producer

from tests.commands.support import pipeline_of
from tests.support.broker import free_port, wait_for_port
from tests.support.records import event, message, task
from tests.support.serving import in_a_thread

EXAMPLES = Path(__file__).parents[2] / "examples"
PRODUCER = runpy.run_path(EXAMPLES / "producer.py")
ACCOUNT, TOKEN, PUBLIC_URL = "AC1", "a-test-token", "https://sms.example.com"
OURS, DEFAULT_NUMBER = "+12025550198", "+12025550199"
HELLO = "Hello! Shall I book you a visit?"


class Twilio:
    """`script` has, by recipient, the answers that come before it accepts: a status with an error's code."""

    def __init__(self):
        self.accepted, self.asked, self.script = [], [], {}
        self.app = web.Application()
        self.app.add_routes([web.post(f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json", self._create)])

    async def _create(self, request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(f'{ACCOUNT}:{TOKEN}'.encode()).decode()}":
            return web.json_response({"code": 20003}, status=401)
        form = dict(await request.post())
        self.asked.append(form)
        step = (self.script.get(form["To"]) or [None]).pop(0)
        if step:
            return web.json_response({"code": step[1]}, status=step[0])
        self.accepted.append(form)
        return web.json_response({"sid": "SM1"}, status=201)

    def texts(self, to):
        return [form.get("Body") for form in self.accepted if form["To"] == to]


@contextmanager
def example(pipeline, name, *arguments, **variables):
    log = pipeline.folder / f"{name}.log"
    environment = pipeline.environment | {"TWILIO_ACCOUNT_SID": ACCOUNT, "TWILIO_AUTH_TOKEN": TOKEN} | variables
    with log.open("w") as output:
        command = [sys.executable, EXAMPLES / f"{name}.py", *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    process.log = log
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def pipeline(broker, tmp_path_factory):
    agent_port, webhook_port = free_port(), free_port()
    policy = {
        "agent": {"base_url": f"http://127.0.0.1:{agent_port}/v1"},
        "tools": {"book": {"risk": "green", "proves": "booking"}},
        "tasks": {"remind": {"risk": "green", "purpose": "transactional", "template": "See you {data.when}."}},
        "tenants": {"default": None, "uk": {"region": "GB"}},
    }
    policy["tasks"]["remind"]["provider_template"] = "HX01"
    with (
        pipeline_of(broker, tmp_path_factory.mktemp("integrating"), **policy) as pipeline,
        example(pipeline, "own_agent", "127.0.0.1", agent_port) as agent,
        example(pipeline, "producer", "127.0.0.1", webhook_port, PUBLIC_URL=PUBLIC_URL) as producer,
    ):
        pipeline.webhook = f"http://127.0.0.1:{webhook_port}"
        pipeline.start()
        wait_for_port(agent_port, agent, agent.log)
        wait_for_port(webhook_port, producer, producer.log)
        yield pipeline


@pytest.fixture
def twilio():
    twilio = Twilio()
    with in_a_thread(twilio.app) as (twilio.url, _):
        yield twilio


@contextmanager
def sender(pipeline, twilio, **variables):
    variables |= {"TWILIO_API_URL": twilio.url, "TWILIO_FROM": DEFAULT_NUMBER}
    with example(pipeline, "sender", pipeline.folder / "ledger.db", **variables) as process:
        yield process
        process.terminate()  # So that it leaves its group.
        process.wait(60)


def post(pipeline, path, form, token=TOKEN):
    headers = {"X-Twilio-Signature": PRODUCER["signature_of"](PUBLIC_URL + path, form, token).decode()}
    try:
        request = Request(pipeline.webhook + path, urlencode(form).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.status
    except HTTPError as error:
        return error.code


def text_us(pipeline, sid, sender, body, **more):
    form = {"MessageSid": sid, "From": sender, "To": OURS, "Body": body, "NumMedia": "0", **more}
    assert post(pipeline, "/twilio/message", form) == 200


def is_opted_out(pipeline, contact):
    return pipeline.ask("trace", contact, "--json").records[0]["flags"]["opted_out"]


def confirm(pipeline, events, *options, publish=True):
    file = pipeline.folder / "opt-outs.jsonl"
    file.write_text("".join(f"{json.dumps(each)}\n" for each in events))
    if publish:
        assert pipeline.ask("publish", file, "--bulk").status == 0
    return pipeline.ask("opt-outs", "confirm", file, "--policy", pipeline.policy, *options)


def test_once_an_import_is_confirmed_its_last_contact_gets_nothing(pipeline):
    imported = [event("contact", contact=f"(212) 555-01{number:02}", opted_out=True) for number in range(100)]
    imported.append(event("contact", contact="020 7946 0958", tenant="uk", opted_out=True))

    before = confirm(pipeline, imported, "--wait", "0", publish=False)
    after = confirm(pipeline, imported)
    pipeline.publish(message("first", contact="+442079460958", tenant="uk"))
    pipeline.wait_for_ends("first")

    assert (before.status, before.out) == (1, "0 of 101 contacts are opted out.\n")
    assert "Line 1: +12125550100 is not opted out." in before.err
    assert (after.status, after.out) == (0, "101 of 101 contacts are opted out.\n")
    assert pipeline.of("audit", "first")[0]["reason"] == "CONTACT_OPTED_OUT"


def test_lines_that_would_protect_nobody_fail_the_confirmation(pipeline):
    foreign = event("contact", contact="020 7946 0001", opted_out=True)
    faulty = [
        foreign,
        event("contact", opt_out=True),
        event("contact", tenant="UK", opted_out=True),
        {"type": "contact", "contact": "+12025550143", "opted_out": True},
    ]

    done = confirm(pipeline, faulty, publish=False)

    causes = ["is no phone number in US", "is no opt-out", "does not list the tenant UK", "id: Field required"]
    assert done.status == 1
    assert [cause in line for cause, line in zip(causes, done.err.splitlines(), strict=False)] == [True] * 4, done.err
    assert confirm(pipeline, [foreign], "--opaque-ids").status == 0
    assert "has no events" in confirm(pipeline, [], publish=False).err


def test_a_start_that_came_after_an_imported_opt_out_stands_and_is_reported(pipeline):
    pipeline.publish(message("back", "START", contact="+13125550100", provider_replied=True))
    pipeline.wait_for_ends("back")

    done = confirm(pipeline, [event("contact", contact="+13125550100", opted_out=True, at="2025-01-01T00:00:00Z")])

    assert (done.status, "1 opted in again" in done.out) == (0, True)


def test_the_signature_is_that_of_twilios_own_example():
    form = {"CallSid": "CA1234567890ABCDE", "Digits": "1234", "To": "+18005551212"}
    form |= dict.fromkeys(("From", "Caller"), "+14158675309")

    signature = PRODUCER["signature_of"]("https://mycompany.com/myapp.php?foo=1&bar=2", form, "12345")

    assert signature == b"RSOYDt4T1cUTdK1PDd93/VVr8B8="


def test_what_twilio_knows_of_an_opt_out_reaches_turngate_and_a_forgery_does_not(pipeline):
    custom, failed = "+14155550100", "+14155550101"
    forged = {"MessageSid": "SMforged", "From": custom, "To": OURS, "Body": "Hi"}
    assert post(pipeline, "/twilio/message", forged, token="another") == 403
    text_us(pipeline, "SMout", custom, "Pineapple", OptOutType="STOP")
    text_us(pipeline, "SMin", custom, "Mango", OptOutType="START")
    text_us(pipeline, "SMstop", "+14155550102", "STOP", OptOutType="STOP")
    for contact, code in ((custom, "30003"), (failed, "21610")):
        assert post(pipeline, "/twilio/status", {"MessageSid": f"SM{code}", "To": contact, "ErrorCode": code}) == 200
    pipeline.wait_for(lambda: is_opted_out(pipeline, failed))
    pipeline.wait_for_ends("SMout", "SMin", "SMstop")

    assert [pipeline.of("audit", turn)[0]["reason"] for turn in ("SMout", "SMin")] == ["CONTACT_OPTED_OUT"] * 2
    assert not is_opted_out(pipeline, custom)
    assert (pipeline.of("audit", "SMforged"), pipeline.of("outbound", "SMstop")) == ([], [])


def test_webhooks_are_answered_through_the_sender_once_each_and_in_order(pipeline, twilio):
    patient, gone, photo = "+16175550100", "+16175550101", "whatsapp:+16175550102"
    twilio.script = {patient: [(429, 20429)], gone: [(400, 21610)]}
    for sid, body in (("SM1", "Hi"), ("SM1", "Hi"), ("SM2", "Book me, s'il vous plaît")):
        text_us(pipeline, sid, patient, body)
    text_us(pipeline, "SM3", gone, "Hi")
    text_us(pipeline, "MM4", photo, "", NumMedia="1", MediaUrl0="https://example.com/1", MediaContentType0="image/png")
    pipeline.publish(task("t1", "remind", contact="617-555-0103", data={"when": "Friday"}))
    pipeline.wait_for_ends("SM1", "SM2", "SM3", "MM4", "t1")

    with sender(pipeline, twilio, TWILIO_AUTH_TOKEN="wrong") as refused:
        assert (refused.wait(60), "does not accept" in refused.log.read_text()) == (1, True)
    with sender(pipeline, twilio):
        pipeline.wait_for(lambda: len(twilio.accepted) == 4 and is_opted_out(pipeline, gone))

    assert twilio.texts(patient) == [HELLO, "You're booked."]
    assert {"To": photo, "From": f"whatsapp:{OURS}", "Body": HELLO} in twilio.accepted
    template = {"ContentSid": "HX01", "ContentVariables": '{"when": "Friday"}'}
    assert {"To": "+16175550103", "From": DEFAULT_NUMBER, **template} in twilio.accepted
    assert len(twilio.asked) == 6


def test_the_sender_repeats_nothing_after_a_restart_and_skips_aborted_replies(pipeline, twilio):
    to = "+17135550100"
    twilio.script = {to: [None, (500, 20500)]}
    writer = Producer({"bootstrap.servers": pipeline.servers, "transactional.id": pipeline.topic("test")})
    writer.init_transactions(60)

    def write(*ids, end=writer.commit_transaction):
        writer.begin_transaction()
        for id in ids:
            reply = {"id": id, "text": id, "tenant": "default", "contact": to, "to": to, "channel": "sms", "turn": id}
            writer.produce(pipeline.topic("outbound"), json.dumps(reply | {"metadata": {}, "template": None}), to)
        writer.flush(60)
        end(60)

    write("aborted", end=writer.abort_transaction)
    write("one", "unclear", "two")
    with sender(pipeline, twilio):
        pipeline.wait_for(lambda: "two" in twilio.texts(to))
    write("one", "unclear", "three")
    with sender(pipeline, twilio):
        pipeline.wait_for(lambda: "three" in twilio.texts(to))

    assert [form["Body"] for form in twilio.asked if form["To"] == to] == ["one", "unclear", "two", "three"]
    with closing(sqlite3.connect(pipeline.folder / "ledger.db")) as ledger:
        assert ledger.execute("SELECT id FROM replies WHERE outcome = 'unknown'").fetchall() == [("unclear",)]
