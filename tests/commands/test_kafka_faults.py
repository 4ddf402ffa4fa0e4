"""Wrong passwords and certificates are tried on a secured broker, in tests/kafka/test_security.py."""

import asyncio
import socketserver
import threading
from unittest.mock import AsyncMock, Mock

import pytest
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError

from streams.hosts.kafka import connect
from streams.hosts.kafka.settings import Settings
from streams.hosts.kafka.topics import TopicsMissing
from streams.topology import Envelope
from tests.commands.support import command
from turngate.cli.kafka_faults import explained

LOGIN = {"security_protocol": "SASL_PLAINTEXT", "sasl_username": "desk", "sasl_password": "hunter2"}


def environment(servers, **settings):
    return {f"TURNGATE_{name.upper()}": value for name, value in {"bootstrap_servers": servers, **settings}.items()}


def test_sasl_on_a_port_that_has_none_is_named(broker):
    done = command("dead-letter", "list", environment=environment(broker, **LOGIN))

    assert (done.status, "does not use SASL on that port" in done.err, "hunter2" in done.err) == (1, True, False)


def test_a_server_that_hangs_up_is_not_called_unreachable():
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        done = command("dead-letter", "list", environment=environment(f"127.0.0.1:{server.server_address[1]}"))

    assert "closed the connection. Check TURNGATE_SECURITY_PROTOCOL, which is PLAINTEXT" in done.err


def test_a_missing_acl_is_named_with_the_user_and_what_was_refused():
    settings, missing = Settings(**LOGIN), TopicsMissing("These topics are missing: a.")
    refusing = Mock(send=AsyncMock(side_effect=TopicAuthorizationFailedError("turngate.bulk")))
    with pytest.raises(connect.ProducerBroken) as write:
        asyncio.run(connect.hand_on(refusing, settings, [Envelope("bulk", b"a", b"{}")]))

    assert explained(write.value, None, settings) == "Kafka's ACLs don't let the user desk use a topic: turngate.bulk."
    assert explained(GroupAuthorizationFailedError("g"), None, settings).endswith("use a consumer group: g.")
    assert "desk lacks an ACL" in explained(missing, None, settings)
    assert explained(missing, None, Settings()) == str(missing)
