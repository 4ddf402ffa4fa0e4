"""The lists behind the intent gates: which tasks a contact has lately had, and which a person has.

A person is one more key in the contact log. An account claims a task there and waits for the answer, so log order
picks one winner among accounts that live in different partitions.
"""

from gates.intent.repeats import WITHIN, fingerprint
from schemas import limits
from schemas.events import Task
from schemas.outputs import Status
from schemas.ring import Claim, Claimed
from schemas.state import ContactTasks, Holder, PersonTasks
from schemas.turn import Turn
from streams.state.work import Work


def earlier_turn(work: Work, turn: Turn) -> str | None:
    """The turn that this task repeats. If there is none, this one now holds the task."""
    if not isinstance(turn.event, Task) or turn.has_begun or not work.policy.gates.intent.duplicate_task:
        return None
    holder = _hold(work, work.load(ContactTasks).holders, fingerprint(turn.event), Holder(name=turn.id))
    return holder.name if holder.name != turn.id else None


def note_ending(work: Work, turn: Turn, status: Status) -> None:
    """A task that did nothing can be tried again at once."""
    if not isinstance(turn.event, Task) or not work.policy.gates.intent.duplicate_task:
        return
    holders, task = work.load(ContactTasks).holders, fingerprint(turn.event)
    writes = {name for name, tool in work.policy.tools.items() if not tool.reads}
    if status in ("SENT", "HANDLED") or any(call.tool in writes and call.outcome == "ok" for call in turn.calls()):
        holders[task] = Holder(name=turn.id, since=work.now)
    elif task in holders and holders[task].name == turn.id:
        del holders[task]


def claim(work: Work, turn: Turn) -> Claim | None:
    """The claim that this turn has yet to make."""
    person, intent = work.flags.person, work.policy.gates.intent
    if not (isinstance(turn.event, Task) and person and intent.same_person) or turn.claimed_by or turn.has_begun:
        return None
    return Claim(tenant=work.tenant, contact=f"person:{person}", task=fingerprint(turn.event), account=work.contact)


def on_claim(work: Work, asked: Claim) -> None:
    holder = _hold(work, work.load(PersonTasks).holders, asked.task, Holder(name=asked.account, since=work.now))
    if holder.name == asked.account:
        holder.since = work.now
    work.append(Claimed(tenant=work.tenant, contact=asked.account, ticket=asked.ticket, account=holder.name))


def trim(work: Work, holders: dict[str, Holder], keep: str = "") -> None:
    for name, holder in list(holders.items()):
        # In `turngate run` each contact has its own clock, so a person's can run backwards.
        expired = abs(work.now - holder.since) >= WITHIN if holder.since else False
        if expired or (name != keep and len(holders) > limits.REMEMBERED_TASKS):
            del holders[name]


def _hold(work: Work, holders: dict[str, Holder], task: str, candidate: Holder) -> Holder:
    trim(work, holders, task)
    return holders.setdefault(task, candidate)
