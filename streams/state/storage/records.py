"""One contact's stored records, each of which is parsed on first use and written back only if it changed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Protocol, TypeVar, cast
from urllib.parse import unquote

from schemas.base import Record
from schemas.outputs import Review
from schemas.ring import key_of
from schemas.state import (
    Agenda,
    Contact,
    ContactTasks,
    Conversation,
    History,
    Pause,
    PersonTasks,
    Seen,
    SetAside,
    Spelling,
    Usage,
)
from schemas.turn import ClosedReview, Ended, Turn
from streams.state.effects import Effects
from streams.state.storage import formats

R = TypeVar("R", bound=Record)
Slot = tuple[type[Record], str | None]

# A record's key is its prefix, then the tenant, the contact and its own name, if it has one.
PREFIX: dict[type[Record], bytes] = {
    Contact: b"contact/",
    Spelling: b"spelling/",
    SetAside: b"set-aside/",
    Pause: b"pause/",
    Usage: b"usage/",
    Seen: b"seen/",
    ContactTasks: b"tasks/",
    PersonTasks: b"person-tasks/",
    Agenda: b"agenda/",
    Conversation: b"conversation/",
    History: b"history/",
    Turn: b"turn/",
    Review: b"review/",
    ClosedReview: b"closed-review/",
    Ended: b"ended/",
}
KIND = {prefix: kind for kind, prefix in PREFIX.items()}


def parts_of(key: bytes) -> tuple[type[Record] | None, list[str]]:
    """A stored record's kind, and then its tenant, contact and name."""
    prefix, slash, rest = key.partition(b"/")
    return KIND.get(prefix + slash), [unquote(part) for part in rest.decode().split("/")]


class Store(Protocol):
    """Committed state."""

    def get(self, key: bytes) -> bytes | None: ...

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterable[tuple[bytes, bytes]]:
        """In the order of the keys."""


class Records:
    def __init__(self, store: Store, key: bytes) -> None:
        self._store, self._contact = store, key
        self._saved: dict[Slot, bytes | None] = {}
        self._records: dict[Slot, Record | None] = {}
        self._used: dict[Slot, None] = {}
        """Since the last `save`. No other record can have changed."""

    def find(self, kind: type[R], name: str | None = None) -> R | None:
        """Raises UnreadableRecord or NewerRelease."""
        slot = kind, name
        self._used[slot] = None
        if slot not in self._records:
            if slot not in self._saved:
                self._saved[slot] = self._store.get(self._key(kind, name))
            saved = self._saved[slot]
            record = formats.parsed(kind.model_validate_json, saved, stored=True) if saved else None
            if isinstance(record, Turn) and record.phase == "new":
                record.phase = formats.phase_of(record, self.load(Agenda))
            self._records[slot] = record
        return cast("R | None", self._records[slot])

    def load(self, kind: type[R], name: str | None = None) -> R:
        """The stored record, or a blank one. It is written back if it changes."""
        return self.find(kind, name) or self.put(kind(), name)

    def put(self, record: R, name: str | None = None) -> R:
        self.find(type(record), name)
        self._records[type(record), name] = record
        return record

    def drop(self, kind: type[Record], name: str | None = None) -> None:
        self.find(kind, name)
        self._records[kind, name] = None

    def names(self, kind: type[Record]) -> list[str]:
        return [name for _, name in self._slots(kind) if name and self.find(kind, name)]

    def save(self, effects: Effects) -> None:
        values = {slot: record.encode() if (record := self._records[slot]) else None for slot in self._used}
        formats.check_sizes((*values.values(), *(each.value for each in (*effects.outputs, *effects.hand_offs))))
        for slot, value in values.items():
            if (value := None if value == _blank(slot[0]) else value) != self._saved[slot]:
                effects.created += not self._saved[slot] and slot[0] not in (Agenda, Turn, Review)
                effects.changes[self._key(*slot)] = self._saved[slot] = value
        self._used = {}

    def roll_back(self) -> None:
        """To the last `save`."""
        self._records, self._used = {}, {}

    def take_unreadable(self, *also: type[Record]) -> Iterator[tuple[bytes, bytes]]:
        """Drop each record that can't be read, or is of one of these kinds, and yield its key and value."""
        for kind in PREFIX:
            for slot in self._slots(kind):
                with suppress(formats.UnreadableRecord):
                    if not (self.find(*slot) and kind in also):
                        continue
                self._records[slot] = None
                yield self._key(*slot), self._saved[slot] or b""

    def _slots(self, kind: type[Record]) -> list[Slot]:
        stored = ((kind, parts_of(key)[1][-1]) for key, _ in self._store.scan(self._key(kind, None) + b"/"))
        return list(dict.fromkeys(((kind, None), *stored, *(slot for slot in self._saved if slot[0] is kind))))

    def _key(self, kind: type[Record], name: str | None) -> bytes:
        return PREFIX[kind] + self._contact + (b"/" + key_of(name) if name is not None else b"")


@cache
def _blank(kind: type[Record]) -> bytes | None:
    return None if any(field.is_required() for field in kind.model_fields.values()) else kind().encode()
