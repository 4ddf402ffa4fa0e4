"""Field types of the policy. The loader passes `Surroundings` in as the validation context."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from schemas.base import AnyCase, Json, Model
from schemas.case import CustomGate

EVERY_PURPOSE = ("reply", "transactional", "marketing")
VARIABLE = re.compile(r"\$\{(\w+)\}")
SOUNDS_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|SIG", re.IGNORECASE)
SHORTEST_SECRET = 8


class Files(Protocol):
    """The files beside the policy. Both methods raise ValueError with the cause."""

    def text(self, path: str) -> str: ...

    def gates(self, path: str) -> dict[str, CustomGate]: ...


@dataclass
class Surroundings:
    files: Files
    environment: Mapping[str, str] | None
    """None where nothing will be called, so that a policy can be tested without its secrets."""
    secrets: set[str] = field(default_factory=set)


class Section(Model):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_keys_are_missing(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {key: value for key, value in data.items() if value is not None or key not in known}


class Switchable(Section):
    mode: Annotated[Literal["enforce", "shadow", "disabled"], AnyCase] = "enforce"


def wrong(path: tuple[str | int, ...], problem: str) -> PydanticCustomError:
    """An error about a key below the section that raises it."""
    return PydanticCustomError("reference", "{problem}", {"problem": problem, "path": path})


def merged(base: Json, override: Json) -> Json:
    """Maps merge, lists replace, and null removes."""
    result = dict(base)
    for key, value in override.items():
        if value is None and key in base:
            del result[key]
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


def files_of(info: ValidationInfo) -> Files:
    assert isinstance(info.context, Surroundings)
    return info.context.files


def environment_value(name: str, info: ValidationInfo, secret: bool = True) -> str:
    if not info.context or info.context.environment is None:
        return f"${{{name}}}"
    value: str = info.context.environment.get(name, "").strip()
    if not value:
        raise ValueError(f"the environment variable {name} is not set")
    if not value.isprintable():
        raise ValueError(f"the environment variable {name} has a line break or another control character")
    if secret and len(value) >= SHORTEST_SECRET:
        info.context.secrets.add(value)
    return value


def _header(text: str, info: ValidationInfo) -> str:
    if not text.strip().isprintable():
        raise ValueError("has a line break or another control character")
    return VARIABLE.sub(lambda found: environment_value(found[1], info), text.strip())


def _named_secret(name: object, info: ValidationInfo) -> str:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return environment_value(name, info)


def _setting(text: str, info: ValidationInfo) -> str:
    return VARIABLE.sub(lambda found: environment_value(found[1], info, bool(SOUNDS_SECRET.search(found[1]))), text)


def _url(text: str, info: ValidationInfo) -> str:
    def value(found: re.Match[str]) -> str:
        """Its braces are no `{name}`, or a secret would be offered to the model as an argument's name."""
        filled = _setting(found[0], info)
        return filled if filled == found[0] else filled.replace("{", "%7B").replace("}", "%7D")

    url = VARIABLE.sub(value, text)
    if VARIABLE.search(url):
        return url
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be a URL that starts with http:// or https://")
    return url.strip()


def _scope(text: str) -> str:
    kind, colon, name = text.strip().partition(":")
    kind, name = kind.lower(), name.strip()
    if kind in EVERY_PURPOSE and not colon:
        return kind
    if kind in ("channel", "tool") and name:
        return f"{kind}:{name.lower() if kind == 'channel' else name}"
    raise ValueError("must be reply, transactional, marketing, channel:<name> or tool:<name>")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text.strip()


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)

Words = Annotated[str, AfterValidator(_not_blank)]
Phrases = Annotated[tuple[Words, ...], OneOrMore]
Document = Annotated[str, AfterValidator(lambda path, info: files_of(info).text(path))]
"""A path in the policy, and the file's text once loaded."""
FromTheEnvironment = BeforeValidator(_named_secret)
Secret = Annotated[SecretStr, FromTheEnvironment]
"""A variable's name in the policy, and its value once loaded."""
Setting = Annotated[str, AfterValidator(_setting)]
Url = Annotated[str, AfterValidator(_url)]
Headers = dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Annotated[str, AfterValidator(_header)]]
Scopes = Annotated[tuple[Annotated[str, AfterValidator(_scope)], ...], OneOrMore]
Risk = Annotated[Literal["green", "yellow", "red"], AnyCase]
Seconds = Annotated[float, Field(gt=0, le=3600)]
HourCount = Annotated[float, Field(gt=0, le=24 * 366)]


class PhraseList(Switchable):
    phrases: Phrases = ()


class Allowing(Switchable):
    allow: Phrases = ()


class Judged(Switchable):
    judge: bool = False
    model: Words | None = None
