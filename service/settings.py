"""Settings, from `PFWS_*` variables or the flags of the same names."""

import base64
import ipaddress
import re
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, HttpUrl, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from service.errors import CannotStart

DEFAULT_DATABASE = "sqlite:///pfws.db"
SHORTEST_ADMIN_KEY = 16
SHORTEST_WEBHOOK_KEY = 24
SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://\S+:\d+")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PFWS_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field(default=DEFAULT_DATABASE, repr=False)
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1, le=256)
    admin_key: SecretStr | None = Field(default=None, min_length=SHORTEST_ADMIN_KEY)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    outage_seconds: float = Field(default=5.0, ge=1, allow_inf_nan=False)
    retention_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = Field(default=None, validate_default=True)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes gives every pod a PFWS_PORT, with the address of a Service named pfws."""
        if isinstance(port, str) and SERVICE_LINK.fullmatch(port):
            raise PydanticUseDefault
        return port

    @field_validator("webhook_url")
    @classmethod
    def _is_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValueError:
            raise ValueError("it must look like https://example.com/hook") from None

    @field_validator("webhook_secret")
    @classmethod
    def _signs_webhook(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if info.data.get("webhook_url") and len(_decoded(secret)) < SHORTEST_WEBHOOK_KEY:
            raise ValueError(
                f"a webhook needs a secret of at least {SHORTEST_WEBHOOK_KEY} bytes in base64, as"
                " from: echo whsec_$(openssl rand -base64 32)"
            )
        return secret

    @property
    def retention_seconds(self) -> float | None:
        return self.retention_days and timedelta(days=1).total_seconds() * self.retention_days

    @property
    def webhook_key(self) -> bytes:
        return _decoded(self.webhook_secret)


def _decoded(secret: SecretStr | None) -> bytes:
    text = "" if secret is None else secret.get_secret_value().strip().removeprefix("whsec_")
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""


def load(**flags: Any) -> Settings:
    """A flag that is not None overrides its variable."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        source = f"--{name}" if name in given else f"PFWS_{name.upper()}"
        reason = first["msg"].removeprefix("Value error, ")
        if name == "admin_key":
            reason = f"it must have at least {SHORTEST_ADMIN_KEY} characters"
        raise CannotStart(f"{source}: {reason}") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
