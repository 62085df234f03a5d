"""An account as the API shows it."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from evoscope.storage.models import Role, User


class PersonView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    name: str
    role: Role
    disabled: bool
    has_password: bool = False
    queued_runs_quota: int | None = Field(description="`null`: the default; admins then have none.")
    storage_quota_gb: float | None = Field(description="`null`: the default; admins then have none.")
    created_at: datetime


def person_view(user: User) -> PersonView:
    return PersonView.model_validate(user).model_copy(update={"has_password": bool(user.password_hash)})
