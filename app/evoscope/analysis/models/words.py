"""A model's figures as people read them, on its page and in the terminal."""

import math

from evoscope.base.wording import UNDEFINED, number
from evoscope_engine.assessment.accuracy import PartErrors
from evoscope_engine.assessment.standard_errors import Constant

_FEWEST_DIGITS, _MOST_DIGITS = 3, 10


def constant_text(constant: Constant) -> str:
    """Write a value down to the second digit of its standard error."""
    value, error = constant.value, constant.standard_error
    if error is None:
        return _plain(value, 6)
    if error <= 10.0**-_MOST_DIGITS * abs(value):
        return f"{_plain(value, _MOST_DIGITS)} ± 0"
    digits = 2 + math.floor(math.log10(abs(value) or error)) - math.floor(math.log10(error))
    return f"{_plain(value, max(digits, _FEWEST_DIGITS))} ± {_plain(error, 2)}"


def _plain(value: float, digits: int) -> str:
    """Without separators of thousands, so that it can be found in the formula."""
    rounded = float(f"{value:.{digits}g}")
    mantissa, _, exponent = f"{rounded:.{max(digits, 6)}g}".partition("e")
    return (mantissa + (f"e{int(exponent)}" if exponent else "")).replace("-", "−")


def measure_title(part: PartErrors) -> str | None:
    """Name the measure that the model was fitted to, unless it is the plain RMSE."""
    title = {"squared": "RMSE", "relative": "relative error", "absolute": "MAE"}[part.measure]
    if part.weighted:
        return f"weighted {title}"
    return None if part.measure == "squared" else title


def measure_text(error: float | None, part: PartErrors) -> str:
    if error is None:
        return UNDEFINED
    return f"{number(100 * error, 2)}%" if part.measure == "relative" else number(error)
