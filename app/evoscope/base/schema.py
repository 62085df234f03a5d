"""Building blocks of request and response bodies."""

from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator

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
    """The body of a PATCH: what is left out stays as it is."""

    # The fields for which `null` is a value.
    nullable: ClassVar[tuple[str, ...]] = ()

    @field_validator("*")
    @classmethod
    def _means_something(cls, value: object, field: ValidationInfo) -> object:
        if value is None and field.field_name not in cls.nullable:
            raise ValueError("This cannot be null. Leave it out to keep it as it is")
        return value

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
