"""When an open review escalates and expires. Both follow from the policy of today, so a change applies to them all."""

from datetime import datetime, timedelta

from schemas.policy import Policies, Reviews
from schemas.state import Agenda, OpenReview

EXPIRING = ("reply", "action", "turn")


def expiry(entry: OpenReview, settings: Reviews) -> datetime | None:
    hours = settings.expire_after_hours
    return entry.opened_at + timedelta(hours=hours) if hours and entry.kind in EXPIRING else None


def escalation(entry: OpenReview, settings: Reviews) -> datetime | None:
    minutes = settings.escalate_after_minutes
    return entry.opened_at + timedelta(minutes=minutes) if minutes and not entry.is_escalated else None


def next_timer(agenda: Agenda, policies: Policies, tenant: str) -> datetime | None:
    """The contact's, for its turns and its reviews."""
    times = [agenda.next_timer]
    for entry in agenda.reviews.values():
        times.append(entry.catch_up_at)
        if policies.knows(tenant):  # A tenant whose policy doesn't load may allow longer than the base does.
            settings = policies.of(tenant).reviews
            is_outdated = entry.expires_at != expiry(entry, settings)
            times += (escalation(entry, settings), entry.opened_at if is_outdated else entry.expires_at)
    return min(filter(None, times), default=None)
