"""No refusal is in a validator's own words."""

from typing import Annotated, Literal

import pytest
from pydantic import Field, TypeAdapter, ValidationError

from evoscope.base.schema import Name
from evoscope.base.validation import plain_message
from evoscope.experiments.spec import Tags


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (Annotated[tuple[str, ...], Field(min_length=1)], [], "Give at least 1 value."),
        (Annotated[int, Field(le=10**6)], 10**7, "Must be at most 1,000,000."),
        (Annotated[float, Field(gt=0.5)], 0, "Must be more than 0.5."),
        (int, "1.5", "Must be a whole number."),
        (Literal["r2", "mse"], "mae", "Must be r2 or mse."),
        (Tags, ["x" * 41], "Use at most 40 characters."),
        (Tags, ["a,b"], "This cannot hold “,”."),
        (Tags, [" "], "This cannot be empty."),
        (Name, "two\nlines", "This cannot hold line breaks or control characters."),
        (Name, "x" * 201, "Use at most 200 characters."),
    ],
)
def test_an_error_is_put_in_plain_words(kind, given, message):
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(kind).validate_python(given)

    assert plain_message(raised.value.errors()[0]) == message
