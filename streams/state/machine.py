"""The state machine of one contact.

Everything about a contact (messages, opt-outs, drafts, tool results, decisions and timers) comes through one ordered
log into `step`, and nothing else writes the output topics. So log order settles every race: a STOP that is in the log
before a draft comes back stops that draft.

A contact has one running turn at most, which waits for a lap, an action or a claim, always with a deadline. An entry
changes the records, and may end that wait. `_drive` then takes the turn on until it waits again, parks or ends:

    queued --admit--> running --> lap ----answer----> running
      ^                  |------> action --result---> running
      |                  |------> reply, or dead letter: finished
      |--tick------------|------> sleeping
      |--decision--------|------> under review
"""

from schemas.events import ContactUpdate, ConversationUpdate, Decision, Message, Redrive, Sent, Task
from schemas.ring import Answer, Claim, Claimed, Entry, Received, Result, Tick, Unreadable, key_of
from schemas.state import History
from schemas.turn import Ended, Turn
from streams.state import (
    actions,
    agenda,
    arrivals,
    decisions,
    endings,
    flags,
    forgetting,
    laps,
    memory,
    redrives,
    repeats,
)
from streams.state.work import Work


def step(work: Work, entry: Entry) -> None:
    match entry:
        case Received():
            _on_event(work, entry)
        case Answer():
            laps.on_answer(work, entry)
        case Claim():
            repeats.on_claim(work, entry)
        case Claimed():
            laps.on_claimed(work, entry)
        case Result():
            actions.on_result(work, entry)
        case Tick():
            _on_tick(work, entry)
        case Unreadable(letter=letter) if not memory.is_repeat(work, entry.id):
            work.effects.unreadable.append(letter.reason)
            work.emit(letter, key_of(letter.tenant, letter.contact) if letter.tenant and letter.contact else None)
    _drive(work)


def admit(work: Work) -> None:
    """Start the contact's next turn. The partition calls this when the contact is free and the ring has room."""
    work.agenda.running = next(iter(work.agenda.queue))
    del work.agenda.queue[work.agenda.running]
    _drive(work)


def _drive(work: Work) -> None:
    while not work.agenda.deadline and (turn := work.running):
        laps.advance(work, turn)


def _on_event(work: Work, entry: Received) -> None:
    event = entry.event
    at = event.at = event.at or work.now
    if isinstance(event, Redrive):
        redrives.on_redrive(work, event, entry)
        return
    if memory.is_repeat(work, event.id) or (isinstance(event, Message | Task) and work.find(Turn, event.id)):
        return
    if not work.policies.knows(work.tenant):
        _on_unknown_tenant(work, entry)
        return
    if not isinstance(event, ContactUpdate | Decision):
        forgetting.expire_conversation(work, event.conversation)
        work.load(History, event.conversation).active = work.now
    match event:
        case Message() | Task():
            work.drop(Ended, event.id)  # Of an earlier turn whose id has been used again.
            arrivals.on_turn(work, arrivals.new_turn(work, event), entry.keyword, entry.language)
        case Sent():
            arrivals.on_sent(work, event, at)
        case ContactUpdate():
            flags.update_contact(work, event, at)
        case ConversationUpdate():
            flags.update_conversation(work, event.conversation, event, at)
        case Decision():
            decisions.on_decision(work, event)


def _on_unknown_tenant(work: Work, entry: Received) -> None:
    event = entry.event
    if isinstance(event, ContactUpdate) and event.erase:
        forgetting.erase(work)
    if entry.keyword == "stop" or (isinstance(event, ContactUpdate) and event.opted_out):
        flags.set_opted_out(work, True, event.at or work.now)  # The tenant may be a moment from being rolled out.
    if isinstance(event, Message | Task):
        arrivals.refuse_tenant(work, arrivals.new_turn(work, event))
    else:
        endings.refuse_event(work, event, "UNKNOWN_TENANT", arrivals.no_tenant(work))


def _on_tick(work: Work, tick: Tick) -> None:
    """By the tick's own time, so that a deadline set while it waited in the log is not cut short."""
    agenda.wake(work, tick.at)
    deadline = work.agenda.deadline
    if not deadline or deadline > tick.at or not (turn := work.running):
        return
    if call := turn.next_call():
        actions.on_no_result(work, turn, call)
    else:
        endings.fail(work, turn, "TIMED_OUT", "The turn did not come back from the stages by its deadline.")
