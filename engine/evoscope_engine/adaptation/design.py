"""The dynamic benchmark's settings. Defaults are the paper's."""

from itertools import pairwise
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator


class DynamicDesign(BaseModel):
    """What is done with each base population."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bucket_width: float = Field(
        0.1, ge=0.001, le=1000, title="Bucket width", description="How far each bucket reaches."
    )
    buckets: tuple[Annotated[float, Field(ge=0, le=1e6)], ...] = Field(
        (0.25, 0.75, 1.25),
        min_length=1,
        max_length=6,
        validate_default=True,
        title="Buckets",
        description="Where each bucket of mean squared distance from the base begins, in rising order.",
    )
    targets: int = Field(100, ge=1, le=1000, title="Targets", description="New targets in each bucket.")
    base_generations: int = Field(
        20, ge=0, le=200, title="First period", description="Generations on the base target."
    )
    generations: int = Field(
        20, ge=1, le=200, title="Second period", description="Generations on each new target."
    )
    attempts: int = Field(
        40_000, ge=0, le=400_000, title="Attempts", description="Random trees tried as new targets."
    )
    fill: bool = Field(
        True,
        title="Fill with constructed targets",
        description="Where random trees do not fill a bucket, add a scaled random tree to the base.",
    )

    @field_validator("buckets")
    @classmethod
    def _apart(cls, buckets: tuple[float, ...], known: ValidationInfo) -> tuple[float, ...]:
        width = known.data.get("bucket_width", 0)
        if any(_upper(lower, width) > following for lower, following in pairwise(buckets)):
            raise ValueError(f"Each bucket must begin at least the width, {width:g}, after the one before")
        return buckets

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return [(lower, _upper(lower, self.bucket_width)) for lower in self.buckets]


def _upper(lower: float, width: float) -> float:
    # Rounded, or 0.2 + 0.1 would reach past 0.3.
    return round(lower + width, 9)
