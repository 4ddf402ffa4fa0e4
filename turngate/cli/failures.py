"""What goes wrong, as one plain message and exit status 1."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from turngate.errors import UserError, bad_setting

if TYPE_CHECKING:
    from streams.hosts.kafka.settings import Settings


@contextmanager
def plain_errors() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    except* BrokenPipeError:  # As in `turngate run ... | head`.
        os._exit(1)
    except* (UserError, OSError) as group:
        sys.exit(_first(group))


@contextmanager
def kafka() -> Iterator["Settings"]:
    from aiokafka.errors import KafkaConnectionError, KafkaError
    from pydantic import ValidationError

    from streams.hosts.kafka.connect import ProducerBroken
    from streams.hosts.kafka.settings import Settings
    from streams.hosts.kafka.topics import TopicError

    logging.getLogger().addHandler(logging.NullHandler())  # The clients log each error that they also raise.
    with plain_errors():
        try:
            settings = Settings()
        except ValidationError as error:
            raise bad_setting(error) from None
        try:
            yield settings
        except* KafkaConnectionError:
            where = settings.bootstrap_servers
            sys.exit(f"Could not reach Kafka at {where}. Start it, or set TURNGATE_BOOTSTRAP_SERVERS.")
        except* (KafkaError, TopicError, ProducerBroken) as group:
            sys.exit(_first(group))


def _first(error: BaseException) -> str:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or repr(error)
