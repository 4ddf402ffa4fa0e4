"""What is stored follows its id, when that id comes to mean another contact.

That happens in two ways. "07400 123456" is one contact under the region GB and another under US, so listing a tenant or
changing its region moves it. And format v1 kept `12025550143@c.us` apart from its phone number.

The two contacts may be in different partitions, so all goes through the log. If nothing can reach the old id any more,
its flags and history are copied to the new one. Its unfinished turns stay, and the new one forwards what concerns them.
If the old id may still be somebody's, only an opt-out is copied.
"""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from schemas.base import EARLIEST
from schemas.events import ContactUpdate, ConversationUpdate, Decision, Event, Redrive, StartsATurn
from schemas.outputs import DeadLetter, Review
from schemas.policy import Policies
from schemas.ring import Received
from schemas.state import Agenda, Contact, Conversation, History, Spelling
from schemas.turn import Ended, Turn
from streams.identity import canonical
from streams.state.context import Context
from streams.state.storage import history
from streams.state.storage.records import PREFIX, Store, parts_of

# Format v1 cut `NUMBER:3@s.whatsapp.net` down to its device, and so merged strangers.
MERGED = re.compile(r"\d{1,5}@(?:s\.whatsapp\.net|c\.us)")
E164 = re.compile(r"\+[0-9]+")


def candidates(store: Store, policies: Policies) -> Iterator[tuple[str, str]]:
    """The stored contacts that `follow` may have to act on, those with an opt-out first. It parses no record."""
    for key, value in store.scan(PREFIX[Spelling]):
        if b'"written_as"' in value:
            yield _address(key)
    for kind in (Contact, Conversation, Agenda, Ended, History):
        for key in _keys_bar_phone_numbers(store, PREFIX[kind]):
            tenant, contact = _address(key)
            if MERGED.fullmatch(contact) or canonical(contact, policies.of(tenant).region) != contact:
                yield tenant, contact


def _keys_bar_phone_numbers(store: Store, prefix: bytes) -> Iterator[bytes]:
    """Ids in E.164 never move, and sort together, so each tenant's are jumped over."""
    start: bytes | None = b""
    while start is not None:
        rows, start = store.scan(prefix, start), None
        for key, _ in rows:
            tenant, _, rest = key.removeprefix(prefix).partition(b"/")
            if rest.startswith(b"+") and b"@" not in rest:
                start = prefix + tenant + b"/,"
                break
            yield key


def _address(key: bytes) -> tuple[str, str]:
    tenant, contact, *_ = parts_of(key)[1]
    return tenant, contact


def follow(ctx: Context) -> None:
    flags, spelling = ctx.flags, _spelling(ctx)
    target = canonical(spelling.written_as or ctx.contact, ctx.policy.region)
    if MERGED.fullmatch(ctx.contact) and flags.opted_out and not spelling.copied_to:
        spelling.copied_to = ctx.contact
        _report_merged(ctx)
    if target in (ctx.contact, spelling.copied_to):
        return
    spelling.copied_to = target
    if _is_unreachable(ctx):
        for entry in _everything(ctx, target):
            entry.formerly = ctx.contact
            ctx.effects.append_to_log(entry)
    elif flags.opted_out:
        ctx.effects.append_to_log(_opt_out_or_in(ctx, target))


def on_opt_out_or_in(ctx: Context, written_as: str) -> None:
    """Remember how an opt-out spelt the id, and copy it at once if `intake` read that under another region."""
    flags, spelling = ctx.flags, _spelling(ctx)
    if not _is_unreachable(ctx):
        depends_on_region = flags.opted_out and written_as != ctx.contact and not re.search("[+@]", written_as)
        spelling.written_as, spelling.copied_to = written_as if depends_on_region else None, None
        follow(ctx)
    for former in spelling.formerly:
        ctx.effects.append_to_log(_opt_out_or_in(ctx, former).model_copy(update={"forwarded": True}))


def belongs_to_a_former_id(ctx: Context, entry: Received) -> bool:
    """A decision or a redrive for a turn that this id doesn't have. It is forwarded."""
    event, find = entry.event, ctx.records.find
    if not (isinstance(event, Decision | Redrive) and _spelling(ctx).formerly):
        return False
    if isinstance(event, Decision):
        is_here = bool(find(Review, event.review))
    else:
        is_here = bool(find(Turn, event.turn) or find(Ended, event.turn)) or history.has_seen(ctx, event.turn)
    if not is_here:
        _forward(ctx, entry)
    return not is_here


def after(ctx: Context, entry: Received) -> None:
    """Keep the two ids in step, once an event has been applied."""
    spelling = _spelling(ctx)
    if entry.formerly and entry.formerly not in spelling.formerly:
        spelling.formerly.append(entry.formerly)
        for each in _flags(ctx, entry.formerly):  # What has happened here since the ids parted.
            ctx.effects.append_to_log(each.model_copy(update={"forwarded": True}))
    elif not (entry.formerly or isinstance(entry.event, StartsATurn | Decision | Redrive)):
        _forward(ctx, entry)
    if not entry.forwarded and _is_unreachable(ctx):  # An `intake` that is yet to be restarted sent it here.
        spelling.copied_to = None
        follow(ctx)


def _spelling(ctx: Context) -> Spelling:
    return ctx.records.load(Spelling)


def _is_unreachable(ctx: Context) -> bool:
    """An id in E.164 never moves, which saves parsing it."""
    return not E164.fullmatch(ctx.contact) and canonical(ctx.contact, ctx.policy.region) != ctx.contact


def _forward(ctx: Context, entry: Received) -> None:
    for former in _spelling(ctx).formerly:
        ctx.effects.append_to_log(entry.model_copy(update={"contact": former, "forwarded": True}))


def _everything(ctx: Context, target: str) -> Iterator[Received]:
    yield from _flags(ctx, target)
    facts = ctx.flags.model_dump(include={"consent", "timezone", "language", "attributes", "person"})
    yield _entry(ctx, target, ContactUpdate, "facts", at=max(ctx.flags.changed.values(), default=EARLIEST), **facts)
    for name in ctx.records.names(History):
        entry = _entry(ctx, target, ConversationUpdate, f"history/{name}", conversation=name)
        entry.history = ctx.records.load(History, name)
        yield entry


def _flags(ctx: Context, target: str) -> Iterator[Received]:
    """Each with its own time, so that a later update on the other side wins."""
    if "opted_out" in ctx.flags.changed:
        yield _opt_out_or_in(ctx, target)
    for name in ctx.records.names(Conversation):
        conversation = ctx.records.load(Conversation, name)
        for flag, at in conversation.changed.items():
            value = {flag: getattr(conversation, flag)}
            yield _entry(ctx, target, ConversationUpdate, f"{name}/{value}/{at}", conversation=name, at=at, **value)


def _opt_out_or_in(ctx: Context, target: str) -> Received:
    at, value = ctx.flags.changed["opted_out"], ctx.flags.opted_out
    proof = dict(ctx.flags.proof) if ctx.flags.proof else None
    return _entry(ctx, target, ContactUpdate, f"{value}/{at}", at=at, opted_out=value, proof=proof)


def _entry(ctx: Context, target: str, kind: type[Any], what: str, **fields: Any) -> Received:
    """Its id is the same each time, so the other side drops a repeat."""
    name = hashlib.sha256(f"{ctx.contact}/{what}".encode()).hexdigest()[:32]
    event: Event = kind(
        id=f"respelt/{name}", tenant=ctx.tenant, contact=_spelling(ctx).written_as or ctx.contact, **fields
    )
    return Received(tenant=ctx.tenant, contact=target, event=event)


def _report_merged(ctx: Context) -> None:
    detail = (
        f"An earlier release stored everyone who wrote from WhatsApp's linked device {ctx.contact} as one contact, and "
        f"one of them opted out at {ctx.flags.changed['opted_out'].isoformat()}. That is not carried over. Find who it "
        "was, by `to` in the confirmation on outbound or in your provider's log, and publish their opt-out."
    )
    letter = DeadLetter(at=ctx.now, status="INVALID", reason="MERGED_OPT_OUT", detail=detail, stage="state")
    ctx.effects.emit(letter.model_copy(update={"tenant": ctx.tenant, "contact": ctx.contact}), ctx.key)
    ctx.effects.unreadable.append("MERGED_OPT_OUT")
