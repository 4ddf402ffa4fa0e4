"""The `intake` stage: from a platform's bytes to an entry in the contact log."""

import base64
import codecs
import hashlib
import json
import re
from contextlib import suppress
from datetime import datetime
from typing import get_args

import orjson
from pydantic import TypeAdapter, ValidationError

from gates.inbound import redact
from gates.inbound.keywords import keyword_of, language_of
from gates.text.language import detect
from schemas import json_text, limits
from schemas.base import Json, Name, Object
from schemas.events import ContactUpdate, Decision, Event, Input, Message, Redrive, TenantUpdate
from schemas.outputs import DeadLetter
from schemas.policy import Policies
from schemas.ring import PauseEntry, Received, Unreadable
from streams.identity import canonical

EVENT: TypeAdapter[Input] = TypeAdapter(Input)
NAME: TypeAdapter[str] = TypeAdapter(Name)
METADATA: TypeAdapter[Json] = TypeAdapter(Object)
TYPES = [kind.model_fields["type"].default for kind in (*get_args(get_args(Event)[0]), TenantUpdate)]
# Without these, an opt-out could be applied to the wrong person, or to nobody.
ESSENTIAL = {"type", "id", "tenant", "contact", "opted_out"}
KEPT_OF_A_STOP = 20_000  # Characters, which are within the limit for a text however they are escaped.
# Schema Registry puts a magic byte and an id, or another magic byte and a GUID, before the JSON.
REGISTRY_PREFIX = {b"\x00": 5, b"\x01": 17}
JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class Refused(Exception):
    def __init__(self, detail: str, reason: str = "MALFORMED_EVENT") -> None:
        self.detail, self.reason = detail, reason


def read(
    raw: bytes, source: Json, now: datetime, policies: Policies, topic: str | None = None
) -> Received | PauseEntry | Unreadable:
    """Never raises on bad input. `topic` is the input topic's short name, if the bytes came from one."""
    fields: Json = {}
    event: Input | None
    is_stop = False
    try:
        fields = fields_of(raw)
        event = _event(fields, policies)
    except Refused as refusal:
        if not (event := _opt_out_in(raw, policies)):
            return _unreadable(raw, fields, source, now, refusal, policies)
        is_stop = isinstance(event, Message)
    if topic and isinstance(event, Decision | TenantUpdate) != (topic == "decisions"):
        misplaced = Refused("type: decision and tenant events go on the decisions topic, and nothing else does")
        return _unreadable(raw, fields, source, now, misplaced, policies)
    if isinstance(event, TenantUpdate):
        return PauseEntry(tenant=event.tenant, contact="", event=event)
    policy = policies.of(event.tenant)
    if isinstance(event, ContactUpdate) and event.opted_out is False and event.at is None:
        event.opted_out = None  # An undated CRM sync must not undo a STOP.
    entry = Received(tenant=event.tenant, contact=canonical(event.contact, policy.region), event=event)
    said = event.event if isinstance(event, Redrive) else event
    if isinstance(said, Message) and said.text:
        entry.keyword = "stop" if is_stop else keyword_of(said.text, policy)
        entry.language = detect(said.text) or (language_of(said.text) if entry.keyword else None)
        said.text = redact.redacted(said.text, _to_redact(event.tenant, policies))
    return entry


def _to_redact(tenant: str | None, policies: Policies) -> tuple[redact.Kind, ...]:
    """A file that doesn't load, or has yet to come, may ask for any of it. With no tenant, it could be anyone's."""
    if tenant is None:
        every = (policies.base, *policies.tenants.values())
        return redact.EVERY_KIND if policies.faults else tuple({k for each in every for k in redact.kinds_in(each)})
    is_missing = policies.is_unavailable(tenant) or (policies.has_folder and not policies.knows(tenant))
    return redact.EVERY_KIND if is_missing else redact.kinds_in(policies.of(tenant))


def _redacted_json(text: str, kinds: tuple[redact.Kind, ...]) -> str:
    """A string's escapes, such as those of line breaks between a card's groups, would hide a number."""

    def unescaped(found: re.Match[str]) -> str:
        with suppress(ValueError):
            if "\\" in found[0] and (said := json_text.loads(found[0])) != (masked := redact.redacted(said, kinds)):
                return json.dumps(masked)
        return found[0]

    return redact.redacted(JSON_STRING.sub(unescaped, text), kinds) if kinds else text


def _bare(raw: bytes) -> bytes:
    return raw[REGISTRY_PREFIX.get(raw[:1], 0) :].removeprefix(codecs.BOM_UTF8)


def fields_of(raw: bytes) -> Json:
    """Raises Refused."""
    if len(raw) > limits.EVENT_BYTES:
        detail = f"The event has {len(raw):,} bytes, and may have {limits.EVENT_BYTES:,}. raw holds that many."
        raise Refused(detail, "TOO_LARGE")
    try:
        return _tidied(json_text.loads(_bare(raw).decode()))
    except ValueError as error:
        raise Refused(f"The event is not JSON in UTF-8: {error}") from None


def _tidied(data: object) -> Json:
    if not isinstance(data, dict):
        raise Refused("The event is not a JSON object.")
    fields = {name: value for name, value in data.items() if value is not None}
    if isinstance(fields.get("type"), str):
        fields["type"] = fields["type"].strip().lower()
    return fields


def _event(fields: Json, policies: Policies) -> Input:
    if fields.get("type") == "redrive" and isinstance(fields.get("event"), dict):
        outer = {"id": fields.get("turn"), "contact": fields.get("contact"), "tenant": fields.get("tenant")}
        fields = {**fields, "event": _tidied(outer) | _tidied(fields["event"])}
    try:
        event = EVENT.validate_python(fields)
    except ValidationError as error:
        raise _refusal(error) from None
    if isinstance(event, Redrive):
        # The reply goes to the inner contact, and it is the outer one whose opt-out is checked.
        region = policies.of(event.tenant).region
        if len({(each.tenant, canonical(each.contact, region)) for each in (event, event.event)}) > 1:
            raise Refused("event: must have the same tenant and contact as the redrive")
    return event


def _refusal(error: ValidationError) -> Refused:
    problems = error.errors(include_input=False)
    if problems[0]["type"].startswith("union_tag"):
        known = f"type: must be {', '.join(TYPES[:-1])} or {TYPES[-1]}"
        return Refused("event.type: must be message, task or draft" if problems[0]["loc"] else known)
    details = (
        ": ".join(filter(None, (".".join(map(str, p["loc"][1:])), p["msg"].removeprefix("Value error, "))))
        for p in problems[:5]
    )
    return Refused("; ".join(details), "TOO_LARGE" if problems[0]["type"] == "too_large" else "MALFORMED_EVENT")


def _opt_out_in(raw: bytes, policies: Policies) -> Event | None:
    """An opt-out counts whatever is wrong beside it: a bad field, a NaN, a stray byte, or a long quoted e-mail."""
    with suppress(ValueError, Refused):
        fields = _tidied(json_text.loads(_bare(raw[: limits.RESPONSE_BYTES]).decode(errors="replace"), lenient=True))
        text = str(fields.get("text", ""))[: limits.EVENT_BYTES]
        fields["text"] = text[:KEPT_OF_A_STOP]
        try:
            event = EVENT.validate_python(fields)
        except ValidationError as error:
            bad = {problem["loc"][1] for problem in error.errors() if problem["loc"][1:]} - ESSENTIAL
            event = EVENT.validate_python({name: value for name, value in fields.items() if name not in bad})
        says_stop = isinstance(event, Message) and keyword_of(text, policies.of(event.tenant)) == "stop"
        opts_out = says_stop or (isinstance(event, ContactUpdate) and event.opted_out is True)
        if opts_out and not isinstance(event, TenantUpdate) and "\ufffd" not in event.contact + event.tenant:
            return event
    return None


def _unreadable(
    raw: bytes, fields: Json, source: Json, now: datetime, refusal: Refused, policies: Policies
) -> Unreadable:
    kept, kinds = (
        raw[: limits.EVENT_BYTES],
        _to_redact(str(fields.get("tenant", "default")) if fields else None, policies),
    )
    text = kept.decode(errors="replace")
    kept = kept if (masked := _redacted_json(text, kinds)) == text else masked.encode()[: limits.EVENT_BYTES]
    letter = DeadLetter(
        at=now,
        status="INVALID",
        reason=refusal.reason,
        detail=refusal.detail,
        stage="intake",
        raw=base64.b64encode(kept).decode(),
        source=source,
    )
    for name, field in (("tenant", "tenant"), ("contact", "contact"), ("turn", "id")):
        with suppress(ValidationError):
            setattr(letter, name, NAME.validate_python(fields.get(field)))
    with suppress(ValidationError):
        letter.metadata = METADATA.validate_python(fields.get("metadata"))
    if letter.contact:
        letter.tenant = letter.tenant or "default"
        letter.contact = canonical(letter.contact, policies.of(letter.tenant).region)
    # No event has an empty tenant. The bytes are in the id because a topic that is made anew reuses offsets.
    origin = f"{source.get('topic', '')}/{source.get('partition', '')}"
    position = hashlib.sha256(orjson.dumps(source) + raw).hexdigest()[:24]
    return Unreadable(tenant="", contact=origin, id=position, letter=letter)
