"""Connection settings, from `TURNGATE_*` environment variables."""

import re
import ssl
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from streams.hosts.kafka.oauth import Tokens

SERVER = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?")
Capitals = BeforeValidator(lambda text: text.strip().upper())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TURNGATE_", env_ignore_empty=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    bootstrap_servers: str = "localhost:9092"
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], Capitals] = "PLAINTEXT"
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], Capitals] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_token_url: HttpUrl | None = None
    sasl_token_file: FilePath | None = None
    sasl_scope: str | None = None
    sasl_extensions: Annotated[str, Field(pattern=r"^[A-Za-z]+=[^,]+(, *[A-Za-z]+=[^,]+)*$")] | None = None
    ssl_ca_file: FilePath | None = None
    ssl_cert_file: FilePath | None = None
    ssl_key_file: FilePath | None = None
    instance_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")] | None = None
    topic_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,100}$")] = "turngate"
    state_dir: Path = Path(".turngate")
    session_timeout_seconds: Annotated[float, Field(ge=1, le=300)] = 15
    turns_per_partition: PositiveInt = 1000
    bulk_events_per_second: PositiveFloat = 100
    tasks_per_second: Annotated[float, Field(ge=0.01)] | None = None
    tenant_replies_per_second: Annotated[float, Field(ge=0.01)] | None = None
    metrics_port: Annotated[int, Field(gt=0, lt=65536)] | None = None
    metrics_host: str = "127.0.0.1"

    @field_validator("bootstrap_servers")
    @classmethod
    def _hosts_and_ports(cls, servers: str) -> str:
        if not all(SERVER.fullmatch(server.strip()) for server in servers.split(",")):
            raise ValueError("must be host:port, or several with commas between")
        return servers

    @model_validator(mode="after")
    def _security_adds_up(self) -> Self:
        """Credentials that the protocol would ignore mean that someone believes in a protection that is off."""
        protocol = f"TURNGATE_SECURITY_PROTOCOL is {self.security_protocol}"
        sources = [each for each in (self.sasl_token_url, self.sasl_token_file) if each]
        if self.uses_sasl and self.sasl_mechanism == "OAUTHBEARER":
            if len(sources) != 1:
                raise ValueError("OAUTHBEARER needs either TURNGATE_SASL_TOKEN_URL or TURNGATE_SASL_TOKEN_FILE.")
        elif sources or self.sasl_scope or self.sasl_extensions:
            raise ValueError("Settings for tokens are ignored without SASL and TURNGATE_SASL_MECHANISM=OAUTHBEARER.")
        if self.uses_sasl and not (self.sasl_token_file or (self.sasl_username and self.sasl_password)):
            raise ValueError(f"{protocol}, which needs TURNGATE_SASL_USERNAME and TURNGATE_SASL_PASSWORD.")
        if not self.uses_sasl and (self.sasl_username or self.sasl_password):
            raise ValueError(f"{protocol}, which ignores TURNGATE_SASL_USERNAME and its password. Use SASL_SSL.")
        if not self.ssl_context and (self.ssl_ca_file or self.ssl_cert_file):
            raise ValueError(f"{protocol}, which ignores the TURNGATE_SSL_ files. Use SSL or SASL_SSL.")
        if self.ssl_key_file and not self.ssl_cert_file:
            raise ValueError("TURNGATE_SSL_KEY_FILE needs TURNGATE_SSL_CERT_FILE.")
        return self

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        """It always checks the broker's certificate and name."""
        if not self.security_protocol.endswith("SSL"):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ssl_ca_file)
        except ssl.SSLError:
            raise ValueError("TURNGATE_SSL_CA_FILE holds no PEM certificate.") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # From Python 3.13 it refuses what Strimzi's CA issues.
        try:
            if self.ssl_cert_file:
                context.load_cert_chain(self.ssl_cert_file, self.ssl_key_file, password="")
        except ssl.SSLError:
            raise ValueError(
                "TURNGATE_SSL_CERT_FILE and TURNGATE_SSL_KEY_FILE must be a PEM certificate and its unencrypted key."
            ) from None
        return context

    @cached_property
    def tokens(self) -> Tokens | None:
        if not (self.sasl_token_url or self.sasl_token_file):
            return None
        pairs = dict(pair.strip().split("=", 1) for pair in (self.sasl_extensions or "").split(",") if pair)
        login = self.sasl_username or "", self.password or ""
        return Tokens(self.sasl_token_file, str(self.sasl_token_url), *login, self.sasl_scope, pairs)

    def copy_of(self, partition: int) -> Path:
        """The folder of its local copy."""
        return self.state_dir / self.topic_prefix / str(partition)

    @property
    def password(self) -> str | None:
        """A Secret made from a file tends to end in a line break."""
        return self.sasl_password.get_secret_value().rstrip("\r\n") if self.sasl_password else None

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.bootstrap_servers.split(",")]

    def named(self, name: str) -> str:
        """The full name of a topic, a consumer group or a transactional id."""
        return f"{self.topic_prefix}.{name}"
