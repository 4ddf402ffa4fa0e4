"""A partition's state on local disk. It is only a cache of the changelog, written after each commit."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from secrets import token_hex
from typing import Any

from aiokafka import TopicPartition
from pydantic import Field
from rocksdict import BlockBasedOptions, Cache, Options, Rdict, WriteBatch

from schemas.base import Record
from streams.hosts.kafka.topics import TopicError
from streams.topology import TOMBSTONE_DAYS

CHECKPOINT = b"checkpoint"
BOOKMARK = b"bookmark"
CACHE = Cache(32 * 1024 * 1024)  # For all of a worker's partitions together.
# An older copy could miss deletions whose tombstones Kafka has dropped, and bring a finished turn back to life.
TRUSTED_SECONDS = TOMBSTONE_DAYS * 86400 / 2


class Checkpoint(Record):
    """The last record of each transaction in the changelog."""

    offset: int | None = None
    """The next offset to read in the contact log."""
    partitions: int
    lineage: str = Field(default_factory=lambda: token_hex(8))
    """Tells this changelog from an earlier one of the same name."""
    swept: bytes = b""
    """The last key that was checked for expiry."""


class Bookmark(Record):
    """How far the local copy goes. It is never in the changelog."""

    offset: int
    lineage: str
    written: float = Field(default_factory=time.time)


class StoreInUse(Exception):
    """The partition's last owner has not let go of the folder yet."""


class DiskStore:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = str(folder)
        self._options = Options(raw_mode=True)
        self._options.set_write_buffer_size(8 * 1024 * 1024)
        self._options.set_keep_log_file_num(2)
        tables = BlockBasedOptions()
        tables.set_bloom_filter(10, False)  # Half of a turn's lookups are for records that don't exist.
        tables.set_block_cache(CACHE)
        self._options.set_block_based_table_factory(tables)
        try:
            self._db = Rdict(self._path, self._options)
        except Exception as error:  # rocksdict raises nothing more specific.
            if "lock" in str(error).lower().split():
                raise StoreInUse(f"{folder} is in use. Give each worker its own TURNGATE_STATE_DIR.") from None
            raise OSError(f"{folder} can't be opened ({error}). Delete it, and it is restored from Kafka.") from None

    def get(self, key: bytes) -> bytes | None:
        value: bytes | None = self._db.get(key)
        return value

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        for key, value in self._db.items(from_key=max(prefix, start)):
            if not (isinstance(key, bytes) and key.startswith(prefix)):
                return
            yield key, value

    def write(self, changes: dict[bytes, bytes | None], bookmark: Bookmark | None = None) -> None:
        batch = WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        if bookmark:
            batch.put(BOOKMARK, bookmark.encode())
        self._db.write(batch)

    def close(self) -> None:
        self._db.close()

    async def restore(
        self, consumer: Any, changelog: TopicPartition, partitions: int, on_progress: Callable[[], None]
    ) -> Checkpoint:
        """Catch up with the changelog. The partition's producer must have started, so that nobody else adds to it."""
        consumer.assign([changelog])
        end = (await consumer.end_offsets([changelog]))[changelog]
        stored = self.get(BOOKMARK)
        bookmark = Bookmark.model_validate_json(stored) if stored else None
        last = None
        if bookmark and bookmark.offset < end and time.time() - bookmark.written < TRUSTED_SECONDS:
            last = await self._replay(consumer, changelog, bookmark.offset, end, on_progress)
        if not (bookmark and last and last[1].lineage == bookmark.lineage):
            self._clear()
            start = (await consumer.beginning_offsets([changelog]))[changelog]
            last = await self._replay(consumer, changelog, start, end, on_progress)
        if not last:
            return Checkpoint(partitions=partitions)
        offset, checkpoint = last
        if checkpoint.partitions != partitions:
            raise TopicError(
                f"The topics have {partitions} partitions, but their state was written with {checkpoint.partitions}. "
                "Contacts would lose their opt-outs."
            )
        self.write({}, Bookmark(offset=offset, lineage=checkpoint.lineage))
        return checkpoint

    async def _replay(
        self, consumer: Any, changelog: TopicPartition, start: int, end: int, on_progress: Callable[[], None]
    ) -> tuple[int, Checkpoint] | None:
        """Returns the last checkpoint that was read, with its offset."""
        consumer.seek(changelog, start)
        last = None
        while await consumer.position(changelog) < end:
            records = (await consumer.getmany(timeout_ms=50, max_records=5000)).get(changelog, [])
            self.write({record.key: record.value for record in records})
            if records:
                on_progress()
            last = next((record for record in reversed(records) if record.key == CHECKPOINT), last)
        return (last.offset, Checkpoint.model_validate_json(last.value)) if last else None

    def _clear(self) -> None:
        self._db.close()
        Rdict.destroy(self._path, self._options)
        self._db = Rdict(self._path, self._options)
