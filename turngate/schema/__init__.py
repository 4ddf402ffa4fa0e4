"""`turngate schema`: JSON Schema and AsyncAPI documents, made from the models and the topology."""

from collections.abc import Callable
from functools import partial

from schemas.base import Json
from turngate.schema import asyncapi, policy, records

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def documents(prefix: str) -> dict[str, Callable[[], Json]]:
    """By name, what makes each. `prefix` starts the topics' names."""
    schemas: dict[str, Callable[[], Json]] = {
        "events": records.events,
        **{topic: partial(records.output, topic) for topic in records.OUTPUTS},
        "policy": policy.schema,
    }
    return {
        **{name: partial(_with_dialect, make) for name, make in schemas.items()},
        "asyncapi": partial(asyncapi.document, prefix),
    }


def _with_dialect(make: Callable[[], Json]) -> Json:
    return {"$schema": DIALECT, **make()}
