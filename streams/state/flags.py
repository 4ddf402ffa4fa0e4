"""Updates to a contact's and a conversation's flags.

Between two updates of a flag the later `at` wins, whatever their order in the log, and in a tie the restrictive one.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from gates import runner, table
from schemas import limits
from schemas.base import size
from schemas.events import ContactUpdate, ConversationUpdate
from schemas.policy.tools import Sets
from schemas.state import Contact, Conversation
from schemas.turn import Turn
from streams.state import agenda, endings, forgetting, reviews
from streams.state.work import Work

RESTRICTIVE: dict[str, Callable[[Any], bool]] = {
    "opted_out": bool,
    "takeover": bool,
    "status": lambda status: status != "open",
    "consent": lambda given: not given,
}


def set_opted_out(work: Work, value: bool, at: datetime) -> bool:
    """Returns whether this update won."""
    if not _wins(work.flags, "opted_out", value, at):
        return False
    if work.flags.opted_out and not value:
        _keep_blocks(work)
    work.flags.opted_out = value
    if value:
        agenda.wake(work)
        for review in reviews.open_ones(work, "reply", "turn"):
            turn = reviews.close(work, review, "withdrawn", "The contact opted out.")
            if turn and (verdict := runner.first(table.STANDING, work.lap(turn), work.policy, "state")):
                endings.stop(work, turn, verdict, "pre-gates" if review.kind == "turn" else "state")
    return True


def update_contact(work: Work, event: ContactUpdate, at: datetime) -> None:
    if event.erase:
        forgetting.erase(work)
    flags = work.flags
    if event.opted_out is not None:
        set_opted_out(work, event.opted_out, at)
    if event.erase:
        return
    if event.timezone not in (None, flags.timezone):
        agenda.wake(work)  # Their opening hours were worked out in the old zone.
    for name in ("timezone", "person"):
        if (value := getattr(event, name)) is not None and _wins(flags, name, value, at):
            setattr(flags, name, value)
    for name in ("consent", "attributes"):
        before = dict(getattr(flags, name)), dict(flags.changed)
        _merge(flags, name, getattr(event, name), at)
        if size(flags) > limits.FLAGS_BYTES:
            setattr(flags, name, before[0])
            flags.changed = before[1]
            endings.refuse_event(work, event, "TOO_LARGE", f"{name}: would pass {limits.FLAGS_BYTES:,} bytes in all")
            # Withdrawing consent must work even then, and can only shrink the record.
            withdrawn = {key: False for key, given in event.consent.items() if not given and flags.consent.get(key)}
            _merge(flags, "consent", withdrawn, at)


def update_conversation(work: Work, name: str, update: ConversationUpdate | Sets, at: datetime) -> None:
    conversation = work.load(Conversation, name)
    if conversation.takeover or conversation.status != "open":
        _keep_blocks(work)
    for flag in ("takeover", "status", "stage"):
        if (value := getattr(update, flag)) is not None and _wins(conversation, flag, value, at):
            setattr(conversation, flag, value)


def _merge(flags: Contact, name: str, update: dict[str, Any], at: datetime) -> None:
    values = getattr(flags, name)
    for key, value in update.items():
        if _wins(flags, f"{name}.{key}", value, at):
            values[key] = value
            if value is None:
                del values[key]


def _wins(record: Contact | Conversation, flag: str, value: object, at: datetime) -> bool:
    """Whether the update counts. If so, its time is noted."""
    last, restrictive = record.changed.get(flag), RESTRICTIVE.get(flag.partition(".")[0])
    if last and (at < last or (at == last and restrictive and not restrictive(value))):
        return False
    record.changed[flag] = at
    return True


def _keep_blocks(work: Work) -> None:
    """Before a block is lifted: turns under way stay blocked, as they would have been with a quicker model.

    Otherwise the agent would answer a message that staff dealt with during a short takeover.
    """
    for name in filter(None, (work.agenda.running, *work.agenda.queue, *work.agenda.sleeping)):
        turn = work.load(Turn, name)
        if turn.is_reply or name not in work.agenda.sleeping:
            turn.blocked = turn.blocked or runner.first(table.STANDING, work.lap(turn), work.policy)
