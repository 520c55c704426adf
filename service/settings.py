"""Settings, from `PFWS_*` variables or the flags of the same names."""

from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

DEFAULT_DATABASE = "sqlite:///pfws.db"
SHORTEST_ADMIN_KEY = 16


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PFWS_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field(default=DEFAULT_DATABASE, repr=False)
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1, le=256)
    admin_key: SecretStr | None = Field(default=None, min_length=SHORTEST_ADMIN_KEY)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    outage_seconds: float = Field(default=5.0, ge=1)
