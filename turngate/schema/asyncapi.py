"""The public topics as an AsyncAPI 3 document, from Turngate's side: it receives events and sends records."""

from importlib.metadata import version

from schemas.base import Json
from streams.topology import TOPICS
from turngate.schema import records

SCHEMAS = "#/components/schemas/"
COMMITTED = "Read it with isolation.level=read_committed."
ABOUT = {
    "inbound": "Live events. Key them by contact to keep a contact's order.",
    "bulk": "Campaigns, imports and redrives, which are read at a set rate.",
    "decisions": "Reviewers' decisions. They count only here, so that an ACL can guard them.",
    "outbound": f"Replies to deliver once for each id, keyed tenant/contact. {COMMITTED}",
    "review": f"Each change of a review, keyed tenant/contact/review. A tombstone follows a closed one. {COMMITTED}",
    "dead-letter": f"Blocked and failed turns, and unreadable events. {COMMITTED}",
    "audit": f"One record for each finished attempt at a turn, keyed tenant/contact. {COMMITTED}",
}


def document(prefix: str) -> Json:
    public = {name: topic for name, topic in TOPICS.items() if topic.role != "internal"}
    schemas = records.event_definitions(SCHEMAS)
    for topic in records.OUTPUTS:
        schemas |= records.output_definitions(topic, SCHEMAS)
    models = records.EVENTS | records.OUTPUTS
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Turngate",
            "version": version("turngate"),
            "description": "A Kafka pipeline that puts hard boundaries around a customer-facing LLM agent.",
        },
        "defaultContentType": "application/json",
        "channels": {name: _channel(name, prefix) for name in public},
        "operations": {
            name: {"action": "receive" if topic.role == "input" else "send", "channel": {"$ref": f"#/channels/{name}"}}
            for name, topic in public.items()
        },
        "components": {
            "messages": {
                name: {"name": name, "payload": {"$ref": f"{SCHEMAS}{model.__name__}"}}
                for name, model in models.items()
            },
            "schemas": schemas,
        },
    }


def _channel(name: str, prefix: str) -> Json:
    topic = TOPICS[name]
    events = [kind for kind in records.EVENTS if (kind == "decision") == (name == "decisions")]
    config = {key: int(value) if value.isdigit() else value.split(",") for key, value in topic.config.items()}
    return {
        "address": f"{prefix}.{name}",
        "description": ABOUT[name],
        "messages": {
            kind: {"$ref": f"#/components/messages/{kind}"} for kind in (events if topic.role == "input" else [name])
        },
        "bindings": {"kafka": {"topicConfiguration": config, "bindingVersion": "0.5.0"}},
    }
