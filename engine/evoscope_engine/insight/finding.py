"""What a rule of `explain` reports."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["collapse", "stall", "solved", "takeover", "ancestor", "bloat", "overfitting"]
Status = Literal["found", "passed", "absent", "unknown"]


@dataclass(frozen=True)
class Finding:
    """`passed`: it happened, but did not last. The evidence is `series` from `generation` to `until`."""

    kind: Kind
    status: Status
    title: str
    text: str
    generation: int | None = None
    until: int | None = None
    series: str | None = None
    evidence: dict[str, float] = field(default_factory=dict)
    formula: str | None = None


def beside(value: float, threshold: float, digits: int = 2) -> str:
    """Write a number with enough decimals that rounding does not carry it across a threshold."""
    while digits < 17 and (round(value, digits) >= threshold) != (value >= threshold):
        digits += 1
    return f"{value:.{digits}f}"
