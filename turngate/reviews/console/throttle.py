"""Limiting wrong tokens, so that nobody can guess at speed and one person's mistakes keep nobody else out."""

import hashlib
import time
from collections.abc import Sequence
from ipaddress import IPv6Address, ip_address, ip_network

from aiohttp import web

from turngate.reviews.console.sign_in import Network

WINDOW_SECONDS = 300
MOST_FOR_A_BROWSER = 5
MOST_FOR_AN_ADDRESS = 30
MOST_KEYS = 100_000

Limits = dict[str, int]
"""What an attempt counts against, and how many failures each may have."""


class Throttle:
    def __init__(self, forwarders: Sequence[Network] = ()) -> None:
        self._forwarders = forwarders
        self._failures: dict[str, list[float]] = {}
        """In the order of each key's last failure."""

    def limits(self, request: web.Request, browser: str, known_as: str | None) -> Limits:
        """A script can pass for any number of new browsers, so those share their address's limit. One that has
        signed in before doesn't, and so gets in whatever else is behind its address.
        """
        if known_as:
            return {f"reviewer {known_as}": MOST_FOR_A_BROWSER}
        digest = hashlib.sha256(browser.encode(errors="replace")).hexdigest()
        return {f"browser {digest}": MOST_FOR_A_BROWSER, f"address {self._address(request)}": MOST_FOR_AN_ADDRESS}

    def seconds_to_wait(self, limits: Limits) -> float:
        full = (times[-most] for key, most in limits.items() if len(times := self._failures.get(key, [])) >= most)
        return max([0, *(at + WINDOW_SECONDS - time.monotonic() for at in full)])

    def fail(self, limits: Limits) -> None:
        for key, most in limits.items():
            self._failures[key] = [*self._failures.pop(key, []), time.monotonic()][-most:]
        while len(self._failures) > MOST_KEYS:
            del self._failures[next(iter(self._failures))]

    def _address(self, request: web.Request) -> str:
        """Each proxy adds its caller on the right, so all that is left of the first stranger may be forged."""
        hops = ",".join([*request.headers.getall("X-Forwarded-For", ()), request.remote or ""]).split(",")
        client = ""
        for hop in reversed(hops):
            try:
                address = ip_address(hop.strip())
            except ValueError:
                break
            address = (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
            # One subscriber has a whole /64.
            client = str(ip_network((address.packed, 64), strict=False) if address.version == 6 else address)
            if not any(address in each for each in self._forwarders):
                break
        return client
