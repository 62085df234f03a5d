"""Numbers as people read them, in pages, reports and the terminal."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

UNDEFINED = "–"


def number(value: float | None, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return UNDEFINED
    whole = abs(value) < 1e12 and (value == int(value) or abs(value) >= 10**digits - 0.5)
    return (f"{value:,.0f}" if whole else f"{value:,.{digits}g}").replace("-", "−")


def score(value: float | None) -> str:
    """A quality, R² or similarity: three decimals, and more where those would round up to perfection."""
    if value is None or not -10 < value <= 1 or (value and -0.01 < value < 0.001):
        return number(value)
    decimals = 3 if value < 0.9995 or value > 1 - 5e-7 else 1 - math.floor(math.log10(1 - value))
    return f"{value:.{decimals}f}".replace("-", "−")


def duration(seconds: float) -> str:
    for limit, unit, length in ((90, "s", 1), (5400, "min", 60), (172_800, "h", 3600)):
        if seconds < limit:
            return f"{max(1, round(seconds / length))} {unit}"
    return f"{seconds / 86_400:,.0f} days"


def size(byte_count: float) -> str:
    for unit, length in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= length:
            return f"{number(byte_count / length, 2)} {unit}"
    return counted(int(byte_count), "byte")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ago(moment: datetime | float) -> str:
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds > 7 * 86_400:
        return f"{moment.day} {moment:%b %Y}"
    return "just now" if seconds < 90 else f"{duration(seconds)} ago"


def in_series(words: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
