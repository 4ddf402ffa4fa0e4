"""When things are due, and how fast a crowd of them may go."""

import heapq
from datetime import datetime, timedelta

from schemas.base import EARLIEST

Address = tuple[str, str]

CATCH_UP = timedelta(seconds=0.25)


class Timers:
    """At most one for each contact."""

    def __init__(self) -> None:
        self.times: dict[Address, datetime] = {}
        self._heap: list[tuple[datetime, Address]] = []

    def set(self, address: Address, at: datetime | None) -> None:
        if at is None:
            self.times.pop(address, None)
        elif at != self.times.get(address):
            self.times[address] = at
            heapq.heappush(self._heap, (at, address))
            if len(self._heap) > 2 * len(self.times) + 1000:  # Most deadlines are met, and leave a stale entry.
                self._heap = sorted(entry for entry in self._heap if self.times.get(entry[1]) == entry[0])

    def is_due(self, now: datetime) -> bool:
        while self._heap and self.times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return bool(self._heap) and self._heap[0][0] <= now

    def pop(self) -> Address:
        """The one that `is_due` has just found."""
        return heapq.heappop(self._heap)[1]


class Pace:
    def __init__(self, per_second: float, catch_up: timedelta = CATCH_UP) -> None:
        """After a lull, as many may go at once as the pace allows in `catch_up`."""
        self._interval, self._catch_up, self._next = timedelta(seconds=1 / per_second), catch_up, EARLIEST

    def allows(self, now: datetime) -> bool:
        """Whether one more may go now. If so, it is counted."""
        self._next = min(max(self._next, now - self._catch_up), now + self._interval)  # The clock can be set back.
        if self._next > now:
            return False
        self._next += self._interval
        return True
