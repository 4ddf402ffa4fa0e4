"""What the schemas of the records and of the policy share."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from schemas.base import Json

DEFINITIONS = "#/$defs/"


class Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Json, parent_key: str | None = None) -> Json:
        """Keys stay in the models' order."""
        return value

    @classmethod
    def describe(cls, models: list[type[BaseModel]], mode: JsonSchemaMode, home: str = DEFINITIONS) -> Json:
        """By name, the schemas of these models and of those in them. `home` is where the document will keep them."""
        wanted = [(model, mode) for model in models]
        found: Json = models_json_schema(wanted, ref_template=f"{home}{{model}}", schema_generator=cls)[1]["$defs"]
        return found


def or_null(schema: Json) -> Json:
    """In the plainest form that fits, as editors explain a miss of `anyOf` badly."""
    notes: Json = {key: schema[key] for key in ("default", "description") if key in schema}
    rules = {key: value for key, value in schema.items() if key not in notes}
    if rules.keys() == {"anyOf"}:
        return {"anyOf": [*(each for each in rules["anyOf"] if each != {"type": "null"}), {"type": "null"}], **notes}
    if "type" not in rules or rules.keys() & {"enum", "const", "anyOf"}:
        return {"anyOf": [rules, {"type": "null"}], **notes}
    return {**schema, "type": list(dict.fromkeys([*types_of(schema), "null"]))}


def types_of(schema: Json) -> list[str]:
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else list(kind)


def allow_null_where_optional(schema: Json) -> None:
    """In events and in the policy, null counts as missing."""
    for name in schema["properties"].keys() - set(schema.get("required", ())):
        schema["properties"][name] = or_null(schema["properties"][name])


def given(name: str) -> Json:
    """Holds for an object that has this key, and not as null."""
    return {"required": [name], "properties": {name: {"not": {"type": "null"}}}}
