"""What one process of an installation tells the others. Backups leave it out."""

from typing import Literal

from sqlalchemy.orm import Session

from evoscope.storage.database import upsert
from evoscope.storage.models import Fact

Name = Literal["address"]


def tell(session: Session, name: Name, value: str) -> None:
    upsert(session, Fact, name=name, value=value)


def find(session: Session, name: Name) -> str | None:
    fact = session.get(Fact, name)
    return fact.value if fact else None
