"""Where to notify, from `TURNGATE_*` environment variables. No error repeats a value, as most are secrets."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from streams.errors import UserError, bad_setting


def signing_key(secret: SecretStr) -> bytes:
    return b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)


def _secret(secret: SecretStr) -> SecretStr:
    with suppress(ValueError):
        if 24 <= len(signing_key(secret)) <= 64:
            return secret
    raise ValueError('must be 24 to 64 random bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"')


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token.get_secret_value()):
        raise ValueError("must be the token that @BotFather gave: digits, a colon, then letters and digits")
    return token


class NotifierSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TURNGATE_", env_ignore_empty=True, str_strip_whitespace=True)

    telegram_token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    telegram_api_url: HttpUrl = HttpUrl("https://api.telegram.org")
    webhook_url: HttpUrl | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_secret)] | None = None
    slack_webhook_url: HttpUrl | None = None
    console_url: HttpUrl | None = None

    def link(self, handle: str | None = None) -> str | None:
        """To one review in the console, or to its queue."""
        path = f"/reviews/{handle}" if handle else "/"
        return str(self.console_url).rstrip("/") + path if self.console_url else None


def load() -> NotifierSettings:
    try:
        settings = NotifierSettings()
    except ValidationError as error:
        raise bad_setting(error) from None
    if bool(settings.webhook_url) != bool(settings.webhook_secret):
        raise UserError("Every webhook is signed, so set both TURNGATE_WEBHOOK_URL and TURNGATE_WEBHOOK_SECRET.")
    if not (settings.telegram_token or settings.webhook_url or settings.slack_webhook_url):
        names = "TURNGATE_TELEGRAM_TOKEN, TURNGATE_SLACK_WEBHOOK_URL or TURNGATE_WEBHOOK_URL"
        raise UserError(f"There is nowhere to notify. Set {names}.")
    return settings
