"""A review as lists hold it, and the closed ones that are kept."""

import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from gates.text.cleaning import fold
from schemas.outputs import Review
from schemas.policy.reviewers import Reviewer
from schemas.ring import key_of

EDITABLE = {"reply": "text", "action": "arguments"}


def handle_of(tenant: str, contact: str, review: str) -> str:
    """Short and opaque, for URLs and buttons."""
    return hashlib.sha256(key_of(tenant, contact, review)).hexdigest()[:24]


def searchable(text: str) -> str:
    """Without case or accents, and as UTF-8, since one emoji would make each character of a string take four bytes."""
    return text.lower() if text.isascii() else fold(text).encode(errors="replace").decode("latin-1")


@dataclass(frozen=True, slots=True)
class Item:
    """A review's latest record. Only what lists need is kept parsed."""

    handle: str
    tenant: str
    contact: str
    kind: str
    reason: str
    urgency: str
    status: str
    decision: str
    """The status, or `edited`."""
    decision_id: str | None
    call: str | None
    """How its call ended."""
    reviewer: str | None
    owner: str | None
    opened_at: datetime
    at: datetime
    words: str
    """What a search looks through."""
    raw: bytes

    @classmethod
    def of(cls, raw: bytes) -> "Item":
        r = Review.model_validate_json(raw)
        return cls(
            handle=handle_of(r.tenant or "", r.contact or "", r.review),
            tenant=r.tenant or "",
            contact=r.contact or "",
            kind=r.kind,
            reason=r.reason,
            urgency=r.urgency,
            status=r.status,
            decision="edited" if r.status == "approved" and r.original else r.status,
            decision_id=r.decision_id,
            call=r.outcome.call if r.outcome and r.status == "approved" else None,
            reviewer=r.reviewer,
            owner=r.owner,
            opened_at=r.opened_at.astimezone(UTC),  # Times in pydantic's own zone are slow to compare.
            at=r.at.astimezone(UTC),
            words=searchable("\n".join(dict.fromkeys(_words(r)))),
            raw=raw,
        )

    @property
    def review(self) -> Review:
        return Review.model_validate_json(self.raw)

    @property
    def rank(self) -> tuple[bool, datetime, str]:
        """Urgent first, then oldest."""
        return self.urgency != "immediate", self.opened_at, self.handle

    def is_visible_to(self, reviewer: Reviewer) -> bool:
        return reviewer.sees(self.tenant)

    def can_be_decided_by(self, name: str, reviewer: Reviewer) -> bool:
        return self.is_visible_to(reviewer) and self.owner in (None, name)


def _words(review: Review) -> Iterator[str]:
    yield from (review.contact or "", review.review)
    yield from (str(line.get("text", "")) for line in review.shown.get("history", ()))
    for part in (review.shown, review.original or {}):
        yield from (str(part[name]) for name in ("text", "tool", "question", "arguments", "values") if name in part)


class Closed(dict[str, Item]):
    """The latest closed reviews, by handle. The tenant that has the most loses its oldest, so none can push out all
    of another's. Oldest is by closing time, not by arrival: at start-up one partition is read far ahead of another.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self._closing_times: dict[str, list[tuple[datetime, str]]] = {}

    def keep(self, item: Item) -> Item:
        """A review that is written again, as with its outcome, keeps the time at which it closed."""
        if earlier := self.get(item.handle):
            item = replace(item, at=earlier.at)
        else:
            heapq.heappush(self._closing_times.setdefault(item.tenant, []), (item.at, item.handle))
        self[item.handle] = item
        return item

    def trim(self) -> Iterator[Item]:
        """Yields those that it drops."""
        while len(self) > self.most:
            yield from self._drop_oldest(max(self._closing_times.values(), key=len))

    def expire(self, before: datetime) -> Iterator[Item]:
        """Yields those that it drops."""
        for times in self._closing_times.values():
            while times and times[0][0] < before:
                yield from self._drop_oldest(times)

    def _drop_oldest(self, times: list[tuple[datetime, str]]) -> Iterator[Item]:
        at, handle = heapq.heappop(times)
        if handle in self and self[handle].at == at:  # Or it has been opened again since.
            yield self.pop(handle)
