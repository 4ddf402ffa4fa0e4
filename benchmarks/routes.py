"""The records that real turns left on each topic, in the order in which they passed, for the plain chain to forward."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from benchmarks.kafka import Written
from benchmarks.workload import Turn
from streams.topology import LOG, RING

PASSED = (LOG, *RING, "outbound")

Route = list[tuple[str, dict[str, Any]]]
"""Each topic after `inbound`, with the record written to it."""


def of(turns: Sequence[Turn], written: Mapping[str, Written]) -> list[Route]:
    """Each of these turns must be its contact's only one in what was written. Replayed records are left out."""
    contacts = {turn.contact for turn in turns}
    found: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(dict)
    for topic in PASSED:
        for key, value in written[topic].records:
            if value and (contact := key.decode().rpartition("/")[2]) in contacts:
                record = orjson.loads(value)
                found[contact, topic].setdefault(record.get("ticket") or record.get("kind", topic), record)
    routes = []
    for turn in turns:
        route: Route = []
        for ticket, entry in found[turn.contact, LOG].items():
            # An answer ends a lap, whose records all carry its ticket.
            route += [(stage, lap) for stage in RING if (lap := found[turn.contact, stage].get(ticket))]
            route.append((LOG, entry))
        [reply] = found[turn.contact, "outbound"].values()
        routes.append([*route, ("outbound", reply)])
    return routes
