"""Moving a turn between the places where it can be: running, queued, sleeping, or none while under review."""

from datetime import datetime

from schemas.turn import Turn
from streams.state.work import Work


def enqueue(work: Work, turn: Turn) -> None:
    remove(work, turn)
    work.agenda.queue[turn.id] = turn.is_reply


def sleep(work: Work, turn: Turn, until: datetime) -> None:
    remove(work, turn)
    work.agenda.sleeping[turn.id] = until


def remove(work: Work, turn: Turn) -> None:
    work.effects.marks += turn.trail[turn.reported :]
    turn.reported = len(turn.trail)
    agenda = work.agenda
    if agenda.running == turn.id:
        agenda.running = agenda.deadline = turn.ticket = None
    agenda.queue.pop(turn.id, None)
    agenda.sleeping.pop(turn.id, None)
    agenda.bursts.pop(turn.id, None)


def wake(work: Work, up_to: datetime | None = None) -> None:
    """Queue the sleeping turns that are due, or all of them, in the order in which they fell asleep."""
    for name, until in list(work.agenda.sleeping.items()):
        if up_to is None or until <= up_to:
            enqueue(work, work.load(Turn, name))
