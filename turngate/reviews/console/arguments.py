"""An action's arguments as a form, from the tool's schema or else from the values, and reading that form back."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal
from urllib.parse import quote

from gates.action.refusals import unbound
from schemas.base import Json
from schemas.policy.tools import Tool
from turngate.reviews.console.wording import as_json, label
from turngate.reviews.queue import json_value

Kind = Literal["text", "number", "choice", "lines", "json", "locked"]
Path = tuple[str, ...]

ABSENT: Any = object()
DEEPEST = 3
TYPES = {str: "string", int: "number", float: "number", bool: "boolean", dict: "object", list: "array"}
NUMBER = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]{1,100})?|\.[0-9]{1,100})")
WITH_A_SIGN = re.compile(r"[A-Z]{0,3} ?[$€£¥₹]? ?([0-9]+(?:\.[0-9]{1,2})?) ?(?:[$€£¥₹]|[A-Z]{3})?")
# In much of the world, 1.200 is twelve hundred.
THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{2}0")


@dataclass
class Field:
    path: Path
    kind: Kind
    value: Any
    """The agent's, or ABSENT."""
    hint: str = ""
    is_required: bool = False
    options: tuple[Any, ...] = ()
    typed: str | None = None
    error: str | None = None

    @property
    def name(self) -> str:
        return "/".join(("argument", *(quote(part, safe="") for part in self.path)))

    @property
    def label(self) -> str:
        return " › ".join(map(label, self.path))

    @property
    def first_text(self) -> str:
        """As a browser sends it back, which changes line ends and NUL."""
        if self.value is ABSENT or (self.value is None and self.kind != "choice"):
            return ""
        if self.kind == "lines":
            return "\n".join(self.value)
        is_plain = isinstance(self.value, str) and self.kind not in ("choice", "json")
        return re.sub(r"\r\n?", "\n", self.value).replace("\0", "\ufffd") if is_plain else as_json(self.value, 2)

    @property
    def text(self) -> str:
        return self.first_text if self.typed is None else self.typed

    @property
    def choices(self) -> dict[str, str]:
        """The words for each value that the form can send."""
        words = {"true": "Yes", "false": "No", "null": "None"}
        values = {as_json(each, 2): each for each in (*self.options, self.value) if each is not ABSENT}
        return {text: each if isinstance(each, str) else words.get(text, text) for text, each in values.items()}

    def read(self) -> Any:
        """An untouched field keeps its very value. Raises ValueError, with words for the reviewer."""
        if self.kind == "locked" or self.text == self.first_text:
            return self.value
        if not (text := self.text.strip()):
            return ABSENT
        if self.kind == "number":
            return self._number(text)
        if self.kind == "lines":
            return [line.strip() for line in text.splitlines() if line.strip()]
        try:
            return text if self.kind == "text" else json_value(text)
        except ValueError as error:
            raise ValueError(f'This must be JSON, such as ["a", "b"] or {{"a": 1}}: {error}.') from None

    def _number(self, text: str) -> int | float:
        """Nothing is guessed: the tool may count in cents or in another currency, and 1,200 can be read two ways."""
        if THOUSANDS.fullmatch(text):
            raise ValueError(f"{text} can be read two ways. Write {text.replace('.', '')} or {float(text):g}.")
        if NUMBER.fullmatch(text):
            number = float(text) if "." in text else int(text)
            if Decimal(repr(number)) != Decimal(text):
                raise ValueError("That has more digits than can be sent exactly.")
            return number
        if found := WITH_A_SIGN.fullmatch(text):
            self.typed, before = found[1], f" The agent had {self.first_text}." if self.first_text else ""
            raise ValueError(
                f"This takes a number alone, so {text} is now {found[1]}.{before} If the unit is right, send it again."
            )
        raise ValueError("Write a number alone, such as 1200 or 40.50, with no commas.")


class Form:
    def __init__(self, arguments: Json, tool: Tool | None, typed: Mapping[str, str]) -> None:
        self._arguments, self._tool, self._root = arguments, tool, tool.offered if tool else {}
        free = unbound(arguments, tool)
        self.fields = list(self._fields((), self._resolved(self._root), free))
        self.fields += [Field((name,), "locked", value) for name, value in arguments.items() if name not in free]
        self.errors: list[str] = []
        """Those that belong to no one field."""
        for field in self.fields:
            field.typed = None if field.kind == "locked" else typed.get(field.name)

    def read(self) -> Json | None:
        """The edited arguments, or None once the errors are noted."""
        edited = deepcopy(self._arguments)
        for field in self.fields:
            try:
                _put(edited, field.path, field.read())
            except ValueError as error:
                field.error = str(error)
        for fault in self._tool.validator.iter_errors(unbound(edited, self._tool)) if self._tool else ():
            lacking = fault.kind.as_dict().get("property") if fault.kind.name == "required" else None
            path = tuple(map(str, (*fault.instance_path, *filter(None, [lacking]))))
            words = "This can't be left empty." if lacking else f"{fault.message[:300]}."
            words = words.replace('is not of type "integer"', "is not a whole number")
            if at := next((each for each in self.fields if path[: len(each.path)] == each.path), None):
                at.error = at.error or words
            else:
                self.errors.append(f"{fault.message[:300]}.")
        return None if self.errors or any(field.error for field in self.fields) else edited

    def _fields(self, path: Path, schema: Json, values: Json) -> Iterator[Field]:
        listed = schema.get("properties", {})
        for name in {**listed, **values}:
            own, value, here = self._resolved(listed.get(name)), values.get(name, ABSENT), (*path, name)
            type_ = _type_of(own, value)
            inner = value if isinstance(value, dict) else {}
            if type_ == "object" and (inner or own.get("properties")) and len(here) < DEEPEST:
                yield from self._fields(here, own if inner else {**own, "required": ()}, inner)
                continue
            options = tuple(own.get("enum") or ((True, False) if type_ == "boolean" else ()))
            kind: Kind = "choice" if options else self._kind(type_, own, value)
            yield Field(here, kind, value, str(own.get("description", "")), name in schema.get("required", ()), options)

    def _kind(self, type_: str | None, schema: Json, value: Any) -> Kind:
        if type_ in ("number", "integer"):
            return "number"
        if type_ == "array":
            items = value if isinstance(value, list) else []
            are_lines = all(isinstance(each, str) and each.strip().splitlines() == [each] for each in items)
            is_of_text = items or self._resolved(schema.get("items")).get("type") == "string"
            return "lines" if are_lines and is_of_text and (items or value in (ABSENT, None, [])) else "json"
        return "text" if type_ == "string" else "json"

    def _resolved(self, schema: object, depth: int = 0) -> Json:
        """Through a reference within the schema, and through a choice between one type and null."""
        if not isinstance(schema, dict) or depth > DEEPEST:
            return {}
        branches = (each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ()))
        inner: Any = [each for each in branches if each != {"type": "null"}]
        inner = inner[0] if len(inner) == 1 else None
        if str(schema.get("$ref", "")).startswith("#/"):
            inner = self._root
            for part in schema["$ref"].split("/")[1:]:
                inner = inner.get(part) if isinstance(inner, dict) else None
        return {**self._resolved(inner, depth + 1), **schema}


def as_typed(arguments: Json, first: Json, tool: Tool | None) -> dict[str, str]:
    """What was typed to edit `first` into these arguments."""
    emptied = {field.name: "" for field in Form(first, tool, {}).fields}
    return emptied | {field.name: field.first_text for field in Form(arguments, tool, {}).fields}


def _type_of(schema: Json, value: Any) -> str | None:
    """The schema's, if it names only one. Otherwise that of the value."""
    named = schema.get("type", [])
    types = [each for each in ([named] if isinstance(named, str) else named) if each != "null"]
    return (
        types[0] if len(types) == 1 else TYPES.get(type(value), "string" if "string" in (types or ["string"]) else None)
    )


def _put(values: Json, path: Path, value: Any) -> None:
    for name in path[:-1]:
        if not isinstance(values.get(name), dict):
            if value is ABSENT:
                return
            values[name] = {}
        values = values[name]
    if value is ABSENT:
        values.pop(path[-1], None)
    else:
        values[path[-1]] = value
