"""Takes Twilio's webhooks, and publishes them as Turngate's events. It needs aiohttp and aiokafka.

Usage: python examples/producer.py [HOST PORT]

TWILIO_AUTH_TOKEN  checks each request's signature
PUBLIC_URL         this server as Twilio knows it, such as https://sms.example.com, which the signature covers
TURNGATE_BOOTSTRAP_SERVERS and TURNGATE_TOPIC_PREFIX are as for the workers.
"""

import asyncio
import base64
import hmac
import json
import os
import sys
from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web
from aiokafka import AIOKafkaProducer

Event = dict[str, Any]
Form = Mapping[str, str]

KAFKA = {"bootstrap_servers": os.environ.get("TURNGATE_BOOTSTRAP_SERVERS", "localhost:9092")}  # Add TLS and SASL here.
INBOUND = f"{os.environ.get('TURNGATE_TOPIC_PREFIX', 'turngate')}.inbound"
PRODUCER = web.AppKey("producer", AIOKafkaProducer)
UNSUBSCRIBED = "21610"
PATIENCE_SECONDS = 10


def message_of(form: Form) -> Event:
    """Twilio's id is the event's, so a webhook that comes twice is answered once."""
    media = [
        {"url": form[f"MediaUrl{number}"], "content_type": form.get(f"MediaContentType{number}")}
        for number in range(int(form.get("NumMedia") or 0))
    ]
    return {
        "type": "message",
        "id": form["MessageSid"],
        "contact": form["From"],
        "channel": "whatsapp" if form["From"].startswith("whatsapp:") else "sms",
        "text": form.get("Body", ""),
        "media": media,
        "provider_replied": bool(form.get("OptOutType")),
        "metadata": {"our_number": form["To"]},  # It comes back on the reply.
    }


def events_of_message(form: Form) -> list[Event]:
    """Twilio may know keywords that Turngate doesn't, so its verdict is passed on too.

    In this order such a keyword finds the contact opted out, and never reaches the model.
    """
    message = message_of(form)
    flag = {"type": "contact", "id": f"{message['id']}-flag", "contact": message["contact"]}
    if form.get("OptOutType") == "STOP":
        return [flag | {"opted_out": True}, message]
    if form.get("OptOutType") == "START":  # With no time, an opt-in lifts nothing.
        return [message, flag | {"opted_out": False, "at": datetime.now(UTC).isoformat()}]
    return [message]


def events_of_status(form: Form) -> list[Event]:
    """A Messaging Service may accept a message, and say only here that its recipient has unsubscribed."""
    if form.get("ErrorCode") != UNSUBSCRIBED:
        return []
    return [{"type": "contact", "id": f"{form['MessageSid']}-unsubscribed", "contact": form["To"], "opted_out": True}]


async def publish(producer: AIOKafkaProducer, event: Event) -> None:
    """The key keeps a contact's events in order."""
    await producer.send_and_wait(INBOUND, json.dumps(event).encode(), event["contact"].encode())


def signature_of(url: str, form: Form, token: str) -> bytes:
    signed = url + "".join(name + value for name, value in sorted(form.items()))
    return base64.b64encode(hmac.digest(token.encode(), signed.encode(), "sha1"))


async def webhook(request: web.Request) -> web.Response:
    """Twilio hears of success only once Kafka has the event."""
    form = dict(parse_qsl((await request.read()).decode(errors="replace"), keep_blank_values=True))
    url = os.environ["PUBLIC_URL"].rstrip("/") + request.raw_path
    claimed = request.headers.get("X-Twilio-Signature", "").encode(errors="replace")
    if not hmac.compare_digest(claimed, signature_of(url, form, os.environ["TWILIO_AUTH_TOKEN"])):
        raise web.HTTPForbidden(text="The signature does not fit PUBLIC_URL and TWILIO_AUTH_TOKEN.")
    try:
        events = events_of_message(form) if request.match_info["kind"] == "message" else events_of_status(form)
    except KeyError as missing:
        raise web.HTTPBadRequest(text=f"The form has no {missing}.") from None
    async with asyncio.timeout(PATIENCE_SECONDS):
        for event in events:
            await publish(request.app[PRODUCER], event)
    return web.Response(text="<Response/>", content_type="text/xml")  # No reply here: the sender delivers it.


async def kafka(app: web.Application) -> AsyncIterator[None]:
    async with AIOKafkaProducer(**KAFKA, enable_idempotence=True) as app[PRODUCER]:
        yield


if __name__ == "__main__":
    if missing := [name for name in ("TWILIO_AUTH_TOKEN", "PUBLIC_URL") if not os.environ.get(name)]:
        sys.exit(f"Set {' and '.join(missing)}.")
    host, port = sys.argv[1:] or ("127.0.0.1", "8081")
    app = web.Application()
    app.cleanup_ctx.append(kafka)
    app.add_routes([web.post("/twilio/{kind:message|status}", webhook)])
    web.run_app(app, host=host, port=int(port))
