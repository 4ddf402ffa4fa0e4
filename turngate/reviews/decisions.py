"""What the decisions topic holds: decisions that no worker has answered yet, bulk rejections, and pauses."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from typing import Annotated

from pydantic import Field, TypeAdapter

from schemas.events import Decision, TenantUpdate
from schemas.state import Pause
from streams import intake
from streams.identity import canonical
from streams.state.handlers import pauses
from turngate.reviews.items import EDITABLE, Item, handle_of

BULK = "bulk-"
"""Starts the id of each decision of a bulk rejection, so that any replica can count them: `bulk-<name>.<number>`."""
BULKS_KEPT = 50
LAG_SECONDS = 60
"""How long a decision may be read before its review is."""
EVENT: TypeAdapter[Decision | TenantUpdate] = TypeAdapter(
    Annotated[Decision | TenantUpdate, Field(discriminator="type")]
)


@dataclass(frozen=True, slots=True)
class Stored:
    """A decision on the topic. Only what lists need is kept parsed."""

    id: str
    reviewer: str
    decision: str
    has_reason: bool
    at: datetime
    raw: bytes

    @classmethod
    def of(cls, event: Decision, at: datetime) -> "Stored":
        return cls(event.id, event.reviewer, event.decision, bool((event.reason or "").strip()), at, event.encode())

    @property
    def event(self) -> Decision:
        return Decision.model_validate_json(self.raw)

    def can_close(self, item: Item) -> bool:
        """`state` ignores or refuses the others."""
        return (
            self.at >= item.opened_at
            and item.owner in (None, self.reviewer)
            and (self.decision != "edit" or item.kind in EDITABLE)
            and (self.has_reason or (self.decision, item.kind) != ("reject", "workflow"))
        )


def _is_recent(at: datetime) -> bool:
    return (datetime.now(UTC) - at).total_seconds() < LAG_SECONDS


class Decisions:
    def __init__(self, find: Callable[[str], Item | None]) -> None:
        self.pauses: dict[str, Pause] = {}
        """By tenant, as far as the topic still says."""
        self.bulks: dict[str, set[str]] = {}
        """The handles of each of the latest bulk rejections."""
        self.is_readable = True
        """False if the ACLs keep this client from the topic. It then knows only its own decisions."""
        self._find = find
        self._stored: dict[str, dict[str, Stored]] = {}
        """By handle and then id, in the topic's order."""
        self._refused: dict[str, set[str]] = {}

    def read(self, raw: bytes | None, at: datetime, region_of: Callable[[str], str]) -> None:
        try:
            event = EVENT.validate_python(intake.fields_of(raw or b""))
        except (intake.Refused, ValueError):
            return  # `intake` makes a dead letter of it.
        if isinstance(event, TenantUpdate):
            pauses.apply(self.pauses.setdefault(event.tenant, Pause()), event, min(event.at or at, at))
            return
        handle = handle_of(event.tenant, event.contact, event.review)
        if not self._find(handle):
            handle = handle_of(event.tenant, canonical(event.contact, region_of(event.tenant)), event.review)
        self._stored.get(handle, {}).pop(event.id, None)  # If it is our own, it now takes its place in the order.
        self.note(handle, event, at)

    def note(self, handle: str, event: Decision, at: datetime) -> None:
        item = self._find(handle)
        if item.status == "open" if item else _is_recent(at):
            self._stored.setdefault(handle, {}).setdefault(event.id, Stored.of(event, at))
        if event.id.startswith(BULK):
            self.bulks.setdefault(event.id.partition(".")[0], set()).add(handle)
            if len(self.bulks) > BULKS_KEPT:
                del self.bulks[next(iter(self.bulks))]

    def forget_strays(self) -> None:
        """Those whose review has not come."""
        for handle in [handle for handle in self._stored if not self._find(handle)]:
            if not any(_is_recent(each.at) for each in self._stored[handle].values()):
                del self._stored[handle]

    def see(self, item: Item) -> None:
        if item.status != "open":
            self._stored.pop(item.handle, None)
            self._refused.pop(item.handle, None)
        elif item.decision_id:
            self._refused.setdefault(item.handle, set()).add(item.decision_id)

    def waiting(self, item: Item) -> list[Stored]:
        """In the order in which they will be applied. The first wins, unless it is an edit that the gates refuse."""
        if item.handle not in self._stored:
            return []
        refused = self._refused.get(item.handle, ())
        unanswered = list(takewhile(lambda each: each.id not in refused, reversed(self._stored[item.handle].values())))
        return [each for each in reversed(unanswered) if each.can_close(item)]

    def count_waiting(self) -> int:
        """Of the reviews that have a decision waiting."""
        return sum(bool(self.waiting(item)) for item in map(self._find, self._stored) if item)

    def refused(self, item: Item, decision_id: str) -> Stored | None:
        is_refused = decision_id in self._refused.get(item.handle, ())
        return self._stored.get(item.handle, {}).get(decision_id) if is_refused else None
