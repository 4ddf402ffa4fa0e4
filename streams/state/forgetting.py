"""What state lets go of: records that have expired, and a person who asks to be erased. Never an opt-out."""

from datetime import timedelta

from schemas import limits
from schemas.base import Record
from schemas.outputs import Review
from schemas.state import Contact, ContactTasks, Conversation, History, PersonTasks, Seen, Usage
from schemas.turn import Ended, Turn
from schemas.verdict import Verdict
from streams.state import endings, memory, repeats, reviews
from streams.state.work import Work


def expire(work: Work, kind: type[Record], name: str | None = None) -> None:
    """Trim or drop one stored record. A host shows each of them to this in turn."""
    match work.find(kind, name):
        case History() | Conversation() if name:
            expire_conversation(work, name)
        case Seen():
            memory.seen_ids(work)
        case Usage():
            memory.trim_uses(work)
        case ContactTasks(holders=holders) | PersonTasks(holders=holders):
            repeats.trim(work, holders)
        case Contact() as flags:
            oldest = work.now - timedelta(days=work.policy.conversation_days)
            flags.last_wrote = {
                channel: at
                for channel, at in flags.last_wrote.items()
                if at > min(oldest, work.now - timedelta(hours=work.policy.gates.window_hours(channel) or 0))
            }
        case Ended(at=at) if work.now - at > limits.REDRIVE_HORIZON:
            work.drop(Ended, name)
        case Turn(finished=True, trail=[*_, last]) if work.now - last.at > limits.REDRIVE_HORIZON:
            work.drop(Turn, name)  # The tool's result that it was kept for will not come now.


def expire_conversation(work: Work, name: str) -> None:
    """A takeover or a close stays, since forgetting it would let the agent speak."""
    history, flags = work.load(History, name), work.load(Conversation, name)
    blocks = flags.takeover or flags.status != "open"
    if not history.active:
        if history.lines or history.evidence or (flags.changed and not blocks):
            history.active = work.now
    elif work.now - history.active > timedelta(days=work.policy.conversation_days) and work.agenda.is_empty:
        work.drop(History, name)
        if not blocks:
            work.drop(Conversation, name)


def erase(work: Work) -> None:
    """The digests of event ids stay until they expire, or a replay of old input would bring the history back."""
    for name in list(work.agenda.reviews):
        review = work.load(Review, name)
        review.shown, review.metadata, review.detail = {}, {}, ""
        reviews.close(work, review, "withdrawn", "The contact was erased.")
    for name in work.names(Turn):
        if not (turn := work.load(Turn, name)).finished:
            _end(work, turn)
    for kind in (Turn, Ended, History, Conversation):
        for name in work.names(kind):
            work.drop(kind, name)
    work.drop(Usage)
    work.drop(ContactTasks)
    flags = work.flags
    work.put(
        Contact(opted_out=True, changed={"opted_out": flags.changed["opted_out"]}) if flags.opted_out else Contact()
    )


def _end(work: Work, turn: Turn) -> None:
    """An action that may have happened leaves a dead letter, as nothing else would tell a person."""
    blank = {"text": "[erased]", "metadata": {}, **({"media": []} if turn.is_reply else {"data": {}})}
    turn.event = turn.event.model_copy(update=blank)
    for mark in turn.trail:
        mark.detail = mark.span = mark.evidence = mark.arguments = None
    work.mark(turn, "erased")
    if (call := turn.next_call()) and call.action:
        detail = f"The contact was erased. The call to {call.tool} (Idempotency-Key {call.action}) may have happened."
        endings.finish(work, turn, "FAILED", Verdict(then="fail", reason="OUTCOME_UNKNOWN", detail=detail))
    else:
        endings.finish(work, turn, "REJECTED")
