"""Which contact starts a turn next. Each tenant has its own lines, and slots go round the tenants that wait."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Container, Iterator
from datetime import datetime, timedelta

from streams.state.scheduling.timers import Address, Pace

BURST = timedelta(seconds=2)


class Waiting:
    """Contacts that wait to start, in order within each tenant."""

    def __init__(self) -> None:
        self.tenants: OrderedDict[str, OrderedDict[str, None]] = OrderedDict()

    def set(self, address: Address, waits: bool) -> None:
        tenant, contact = address
        if waits:
            self.tenants.setdefault(tenant, OrderedDict()).setdefault(contact)
        elif tenant in self.tenants:
            self.tenants[tenant].pop(contact, None)
            if not self.tenants[tenant]:
                del self.tenants[tenant]

    def take(self, tenant: str) -> Address:
        """The tenant's first contact. The tenant goes to the back."""
        address = tenant, next(iter(self.tenants[tenant]))
        self.tenants.move_to_end(tenant)
        self.set(address, False)
        return address


class Shares:
    def __init__(self, replies_per_second: float) -> None:
        self._paces: dict[str, Pace] = defaultdict(lambda: Pace(replies_per_second, BURST))
        self.replies, self.tasks = Waiting(), Waiting()
        self.running: set[Address] = set()
        self._held: Counter[str] = Counter()

    def set_running(self, address: Address, is_running: bool) -> None:
        self._held[address[0]] += is_running - (address in self.running)
        (self.running.add if is_running else self.running.discard)(address)
        if not self._held[address[0]]:
            del self._held[address[0]]

    def with_room(self, waiting: Waiting, slots: int, paused: Container[str]) -> Iterator[str]:
        """One tenant may fill the slots, as it does when its model is down. So half as many again are kept for others.

        A tenant takes one of those only while it holds fewer than are left, and one that holds none always may start.
        """
        left = slots + slots // 2 - len(self.running)
        for tenant in waiting.tenants:
            if tenant not in paused and (len(self.running) < slots or self._held[tenant] < max(left, 1)):
                yield tenant

    def next_to_reply(self, slots: int, paused: Container[str], now: datetime) -> str | None:
        tenants = self.with_room(self.replies, slots, paused)
        return next((tenant for tenant in tenants if self._paces[tenant].allows(now)), None)

    def next_for_a_task(self, slots: int, paused: Container[str]) -> str | None:
        return next(self.with_room(self.tasks, max(slots // 2, 1), paused), None)
