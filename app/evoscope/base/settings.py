"""Settings of an installation, read from EVOSCOPE_* environment variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from evoscope.base.errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EVOSCOPE_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    home: Path = Field(
        default_factory=lambda: user_data_path("evoscope", appauthor=False), description="The data folder."
    )
    database_url: SecretStr | None = Field(None, description="Default: SQLite in the data folder.")
    token: SecretStr | None = Field(
        None, description="For `serve`, a preset API token of the owner; for clients, the token to send."
    )
    url: str | None = Field(None, description="The server that clients talk to.")
    worker_timeout: float = Field(
        30, ge=1, le=86_400, description="Seconds of silence after which a worker's run is taken over."
    )
    time_slice: float = Field(
        2, gt=0, le=86_400, description="Seconds that a run keeps its worker while others wait."
    )
    run_memory_gb: float = Field(
        4, gt=0, le=10**6, description="A run estimated to need more memory is refused."
    )
    queued_runs_quota: int = Field(
        20_000, ge=0, le=10**9, description="Unfinished runs that one member may have."
    )
    storage_quota_gb: float = Field(50, ge=0, le=10**6, description="Storage that one member may use.")
    log_format: Literal["text", "json"] = Field("text", description="`json` writes one object a line.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "warning", description="`info` adds a line per request and per job."
    )


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise SetupError(f"EVOSCOPE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
