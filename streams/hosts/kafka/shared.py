"""What the stages of one worker share."""

import asyncio
from dataclasses import dataclass
from typing import Any

from schemas.policy import Policies
from streams.clients import Clients
from streams.hosts.kafka.health import Health
from streams.hosts.kafka.settings import Settings


@dataclass(frozen=True)
class Shared:
    settings: Settings
    policies: Policies
    partitions: int
    producer: Any
    """Idempotent, and outside any transaction."""
    clients: Clients
    health: Health
    stopping: asyncio.Event
