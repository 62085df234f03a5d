"""What a user may correct about the reading of a file."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from evoscope.tables.limits import MAX_ROWS

Mark: TypeAlias = Literal[".", ","]


class ReadOptions(BaseModel):
    """Whatever is left out is worked out from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    header_row: int | None = Field(
        None,
        ge=0,
        le=MAX_ROWS,
        title="Header row",
        description="The line or row that names the columns, counted from 1. 0 means that there is none.",
    )
    sheet: str | None = Field(
        None,
        max_length=255,
        title="Sheet",
        description="The name of the workbook's sheet to read. By default, the first that holds numbers.",
    )
    decimal: Mark | None = Field(
        None,
        title="Decimal mark",
        description="A point, as in 1,234.5, or a comma, as in 1.234,5.",
    )
    separator: str | None = Field(
        None,
        pattern=r'^[^"\r\n]$',
        title="Separator",
        description="The character between the cells of a text file. A space means any run of blanks.",
    )
