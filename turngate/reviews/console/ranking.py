"""The reviews in order, grouped by the fields that filters use, so that a page tests groups and not reviews."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, date, datetime, time
from operator import attrgetter
from typing import Any

from schemas.policy.reviewers import Reviewer
from streams.errors import UserError
from turngate.reviews.console.search import matcher
from turngate.reviews.items import Item

Order = Callable[[Item], Any]
RANK: Order = attrgetter("rank")
CLOSING: Order = attrgetter("at", "handle")
GROUP = attrgetter("tenant", "kind", "reason", "owner", "urgency", "reviewer", "decision", "call")


@dataclass(frozen=True)
class Filter:
    tenant: str | None = None
    kind: str | None = None
    reason: str | None = None
    owner: str | None = None
    reviewer: str | None = None
    decision: str | None = None
    call: str | None = None
    q: str | None = None
    """What to search for."""
    first_day: str | None = None
    last_day: str | None = None

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Filter":
        return cls(*(query.get(field.name) or None for field in fields(cls)))

    @property
    def query(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def passes(self, item: Item) -> bool:
        """By the fields that a group shares. `narrow` applies the others."""
        return (
            self.tenant in (None, item.tenant)
            and self.kind in (None, item.kind)
            and self.reason in (None, item.reason)
            and self.owner in (None, item.owner)
            and self.reviewer in (None, item.reviewer)
            and self.decision in (None, item.decision)
            and self.call in (None, item.call)
        )

    def narrow(self, groups: list[list[Item]], regions: Iterable[str]) -> list[list[Item]]:
        if self.first_day or self.last_day:
            start, end = _on(self.first_day or "0001-01-01", time.min), _on(self.last_day or "9999-12-31", time.max)
            groups = [[item for item in group if start <= item.at <= end] for group in groups]
        if self.q:
            fits = matcher(self.q, regions)
            groups = [list(filter(fits, group)) for group in groups]
        return [group for group in groups if group]


def _on(day: str, at: time) -> datetime:
    try:
        return datetime.combine(date.fromisoformat(day), at, UTC)
    except ValueError:
        raise UserError("Write a date as year-month-day, such as 2026-03-02.") from None


@dataclass(frozen=True)
class Selection:
    """Some of a ranking's groups. Use it before the next `await`, as the ranking changes those lists in place."""

    groups: list[list[Item]]
    order: Order

    def __iter__(self) -> Iterator[Item]:
        return iter(heapq.merge(*self.groups, key=self.order))

    def __reversed__(self) -> Iterator[Item]:
        return iter(heapq.merge(*map(reversed, self.groups), key=self.order, reverse=True))

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    def narrowed(self, wanted: Filter, regions: Iterable[str]) -> "Selection":
        return Selection(wanted.narrow(self.groups, regions), self.order)

    def where(self, wanted: Filter) -> "Selection":
        return self._only(wanted.passes)

    def decidable_by(self, name: str) -> "Selection":
        return self._only(lambda item: item.owner in (None, name))

    def without(self, *kinds: str) -> "Selection":
        return self._only(lambda item: item.kind not in kinds)

    def after(self, item: Item) -> "Selection":
        rest = (group[bisect_right(group, self.order(item), key=self.order) :] for group in self.groups)
        return Selection(list(filter(None, rest)), self.order)

    def counts(self, field: str) -> Counter[str]:
        counts = Counter[str]()
        for group in self.groups:
            if value := getattr(group[0], field):
                counts[value] += len(group)
        return counts

    def choices(self, field: str, wanted: Filter) -> list[tuple[str, int]]:
        """What one field of a filter could be set to, and how many reviews it would then show."""
        counts = self.where(replace(wanted, **{field: None})).counts(field)
        if chosen := getattr(wanted, field):
            counts[chosen] += 0
        return sorted(counts.items())

    @property
    def newest(self) -> datetime | None:
        return max((group[-1].opened_at for group in self.groups), default=None)

    def _only(self, passes: Callable[[Item], bool]) -> "Selection":
        return Selection([group for group in self.groups if passes(group[0])], self.order)


class Ranking:
    """Of the open reviews, or of the closed ones."""

    def __init__(self, items: Mapping[str, Item], order: Order) -> None:
        self._items, self._order, self._placed = items, order, dict(items)
        self._groups: dict[object, list[Item]] = {}
        for item in sorted(items.values(), key=order):
            self._groups.setdefault(GROUP(item), []).append(item)

    def seen_by(self, reviewer: Reviewer) -> Selection:
        return Selection([group for group in self._groups.values() if group[0].is_visible_to(reviewer)], self._order)

    def follow(self, changed: Item) -> None:
        """After a review has changed among the items, joined them or left them."""
        if old := self._placed.pop(changed.handle, None):
            group = self._groups[GROUP(old)]
            del group[bisect_left(group, self._order(old), key=self._order)]
            if not group:
                del self._groups[GROUP(old)]
        if item := self._items.get(changed.handle):
            insort(self._groups.setdefault(GROUP(item), []), item, key=self._order)
            self._placed[item.handle] = item
