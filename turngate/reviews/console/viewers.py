"""Who has which review open, so that two reviewers aren't led to the same one. Each replica knows its own requests."""

import time

SECONDS = 30
"""An open page asks again every three."""


class Viewers:
    def __init__(self) -> None:
        self._looking: dict[str, tuple[str, float]] = {}

    def note(self, name: str, handle: str) -> None:
        self._looking[name] = handle, time.monotonic()

    def other_than(self, name: str) -> dict[str, str]:
        """By handle, a colleague who has it open."""
        since = time.monotonic() - SECONDS
        return {handle: who for who, (handle, at) in self._looking.items() if who != name and at > since}
