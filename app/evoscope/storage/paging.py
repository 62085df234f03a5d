"""One page of a long list."""

from typing import TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from evoscope.base.schema import MAX_ID

Row = TypeVar("Row")


class Window(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=MAX_ID)


def page_of(session: Session, query: Select[Row], window: Window) -> tuple[list[Row], int]:
    total = session.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return list(session.scalars(query.limit(window.limit).offset(window.offset))), total
