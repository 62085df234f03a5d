"""What a user may correct about the reading of a file."""

import re
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator

from evoscope.tables.limits import MAX_ROWS

Mark: TypeAlias = Literal[".", ","]

MAX_CODES = 50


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
    missing: list[FiniteFloat] | None = Field(
        None,
        max_length=MAX_CODES,
        title="Missing values",
        description="The numbers that mean no value, such as -999. An empty list, or `none`, says that "
        "there are no such codes.",
    )
    keep_summaries: bool | None = Field(
        None,
        title="Keep summaries",
        description="Read rows that look like totals or statistics as data.",
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Forms and commands give text: "-999", "-999, 9999" or "none"."""
        if given is None:
            return None
        codes: list[Any] = []
        for entry in given if isinstance(given, list | tuple) else [given]:
            words = re.split(r"[;\s]+|,(?=[\s−-])", entry.strip()) if isinstance(entry, str) else [entry]
            codes += [word for word in words if word != ""]
        if given and not codes:
            return None
        if [str(code).lower() for code in codes] == ["none"]:
            return []
        return [_code(code) if isinstance(code, str) else code for code in codes]


def _code(text: str) -> float:
    try:
        return float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        raise ValueError(f"“{text[:30]}” is no number. Give numbers such as -999, or none") from None
