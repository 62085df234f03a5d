"""Building blocks of request and response bodies."""

from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Item = TypeVar("Item")

MAX_ID = 2**31 - 1
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
# PostgreSQL cannot store NUL, and no name needs a control character.
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]
Prose = Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")]


class Body(BaseModel):
    """A request body: unknown fields and undefined numbers are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Changes(Body):
    """The body of a PATCH: what is left out, or `null`, stays as it is."""

    # The fields for which `null` is a value of its own.
    nullable: ClassVar[tuple[str, ...]] = ()

    def given(self) -> dict[str, Any]:
        named = self.model_dump(exclude_unset=True)
        return {name: value for name, value in named.items() if value is not None or name in self.nullable}


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
