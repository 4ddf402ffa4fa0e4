"""Messages, tasks and what staff sent."""

from datetime import datetime, timedelta

from schemas import limits
from schemas.events import Message, Sent, Task
from schemas.ring import KeywordKind
from schemas.state import Evidence, History, Line
from schemas.turn import Turn
from schemas.verdict import Mark, Verdict
from streams.state import agenda, endings, flags, memory, reviews, workflows
from streams.state.work import Work


def on_turn(work: Work, turn: Turn, keyword: KeywordKind | None, language: str | None) -> None:
    event, at = turn.event, turn.event.at or work.now
    if not isinstance(event, Message):
        _queue(work, turn)
        return
    if turn.attempt == 1 or all(line.turn != turn.id for line in work.load(History, event.conversation).lines):
        memory.add_line(work, event.conversation, Line(who="customer", turn=event.id, text=event.words))
    if work.policy.gates.window_hours(event.channel):
        work.flags.last_wrote[event.channel] = max(at, work.flags.last_wrote.get(event.channel, at))
    if keyword == "yes":
        keyword = "start" if work.flags.opted_out and turn.attempt == 1 else None
    if keyword:
        comply(work, turn, keyword, at, language)
    else:
        _queue(work, turn)
    if turn.attempt == 1:
        reviews.mark_stale(work, event.conversation)


def on_sent(work: Work, event: Sent, at: datetime) -> None:
    memory.add_line(work, event.conversation, Line(who="staff", text=event.text))
    if event.proves:
        evidence = Evidence(proves=event.proves, source="staff", at=at, result=event.text)
        memory.add_evidence(work, event.conversation, evidence)
    for review in reviews.open_ones(work, "reply", conversation=event.conversation):
        if turn := reviews.close(work, review, "withdrawn", "A member of staff answered."):
            endings.finish(work, turn, "REJECTED")


def comply(work: Work, turn: Turn, keyword: KeywordKind, at: datetime, language: str | None = None) -> None:
    """Answer STOP, START or HELP at once: ahead of the contact's queue, and past every gate."""
    work.mark(turn, f"{keyword} keyword")
    template: str | None = "help"
    if keyword == "stop":
        repeated = work.flags.opted_out
        template = "opt_out" if flags.set_opted_out(work, True, at) and not repeated else None
    elif keyword == "start":
        template = "opt_in" if flags.set_opted_out(work, False, at) else None
    if template and not (isinstance(turn.event, Message) and turn.event.provider_replied):
        work.mark(turn, f"sent {template}")
        endings.send(work, turn, work.policy.templates.text(template, language), "compliance")
    endings.finish(work, turn, "HANDLED")


def new_turn(work: Work, event: Message | Task) -> Turn:
    task = work.policy.task(event)
    turn = work.put(Turn(event=event, purpose=task.purpose if task else "reply"), event.id)
    if isinstance(event, Task) and (workflow := work.policy.workflows.get(event.task)):
        turn.run = workflows.begin(workflow, event)
    turn.trail.append(Mark(stage="intake", what="received", at=work.now))
    return turn


def _queue(work: Work, turn: Turn) -> None:
    waiting = len(work.agenda.queue) + len(work.agenda.sleeping) + len(work.agenda.reviews)
    if waiting >= limits.WAITING_TURNS:
        detail = f"The contact already has {waiting} turns waiting."
        work.mark(turn, "block", reason="CAP_REACHED", detail=detail)
        endings.finish(work, turn, "PRE_GATE_BLOCKED", Verdict(then="block", reason="CAP_REACHED", detail=detail))
    elif turn.is_reply and turn.attempt == 1 and work.policy.replies.burst_seconds:
        _wait_for_a_pause(work, turn)
    else:
        agenda.enqueue(work, turn)


def _wait_for_a_pause(work: Work, turn: Turn) -> None:
    """The newest message of a burst takes the earlier ones over. A burst is bounded, so it does get an answer."""
    conversation = turn.event.conversation
    for name in [name for name, where in work.agenda.bursts.items() if where == conversation]:
        earlier = work.load(Turn, name)
        if (
            earlier.blocked
            or earlier.event.channel != turn.event.channel
            or len(earlier.covers) + 1 >= limits.BURST_MESSAGES
        ):
            agenda.enqueue(work, earlier)
        else:
            turn.covers = [*earlier.covers, earlier.id]
            agenda.remove(work, earlier)
            work.drop(Turn, name)
    agenda.sleep(work, turn, work.now + timedelta(seconds=work.policy.replies.burst_seconds))
    work.agenda.bursts[turn.id] = conversation


def refuse_tenant(work: Work, turn: Turn) -> None:
    work.mark(turn, "block", reason="UNKNOWN_TENANT")
    endings.finish(work, turn, "INVALID", Verdict(then="block", reason="UNKNOWN_TENANT", detail=no_tenant(work)))


def no_tenant(work: Work) -> str:
    return f"tenant: the policy does not list {work.tenant}"
