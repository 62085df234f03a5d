"""The search sees every input at a magnitude near 1, and users see their own units."""

import numpy as np

from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, MUL, SUB, Forest

# An input this many times its own range from zero, such as a timestamp, is also offered without its offset.
FAR = 10.0
# From here on it is offered only so, as rounding would hide its variation.
TOO_FAR = 1000.0
# A shifted feature is shown as (input - shift) * weight.
SHIFTED_SYMBOLS = (FIRST_VARIABLE, CONSTANT, SUB, CONSTANT, MUL)
SHIFTED_SIZES = (1, 1, 3, 1, 5)
# Trees must be defined this share of a range beyond its ends, where new rows may well fall.
MARGIN = 0.02
SMALLEST_SCALE = 1e-290


class Units:
    """Feature i is (input `sources[i]` - `shifts[i]`) / `scales[i]`. Constant inputs give none."""

    def __init__(self, X: Floats) -> None:
        self.ranges: Floats = np.column_stack([X.min(axis=0), X.max(axis=0)])
        features = [
            (column, shift)
            for column, (low, high) in enumerate(self.ranges.tolist())
            for shift in _shifts(low, high)
        ] or [(0, 0.0)]
        self.sources: Ints = np.array([column for column, _ in features], np.int64)
        self.shifts: Floats = np.array([shift for _, shift in features])
        self.scales: Floats = np.array([_scale(X[:, column] - shift) for column, shift in features])
        # The number of nodes that users see for each symbol.
        self.lengths: Ints = np.concatenate(
            [np.ones(FIRST_VARIABLE, np.int64), np.where(self.shifts, len(SHIFTED_SYMBOLS), 1)]
        )

    def features(self, X: Floats) -> Floats:
        """Return one row per feature."""
        return ((X[:, self.sources] - self.shifts) / self.scales).T

    def box(self) -> Floats:
        """Return each feature's range with a margin."""
        return widened(self.features(self.ranges.T), MARGIN)

    def in_inputs(self, forest: Forest) -> Forest:
        """Rewrite trees over features as trees over the inputs."""
        lengths = self.lengths[forest.symbols]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        sizes = starts[1:] - starts[np.arange(1, starts.size) - forest.sizes]
        symbols, values = np.repeat(forest.symbols, lengths), np.repeat(forest.values, lengths)
        shown = Forest(symbols, values, np.repeat(sizes, lengths).astype(np.int32), starts[forest.starts])
        leaves = np.flatnonzero(forest.symbols >= FIRST_VARIABLE)
        features, places = forest.symbols[leaves] - FIRST_VARIABLE, starts[leaves]
        values[places] /= self.scales[features]
        shifted = self.shifts[features] != 0
        spread = places[shifted, None] + np.arange(len(SHIFTED_SYMBOLS))
        weights = values[places[shifted]]
        symbols[spread], shown.sizes[spread], values[spread] = SHIFTED_SYMBOLS, SHIFTED_SIZES, (1, 0, 0, 0, 0)
        values[spread[:, 1]], values[spread[:, 3]] = self.shifts[features[shifted]], weights
        symbols[places] = FIRST_VARIABLE + self.sources[features]
        return shown


@np.errstate(over="ignore")
def widened(ranges: Floats, share: float | Floats) -> Floats:
    """Add a share of each range to both its ends, but never reach across zero."""
    low, high = ranges.T
    margin = share * high - share * low
    return np.column_stack(
        [
            np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin),
            np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin),
        ]
    )


def _scale(values: Floats) -> float:
    """A number over the scale must still be finite."""
    return max(root_mean_square(values) or 1.0, SMALLEST_SCALE)


def _shifts(low: float, high: float) -> list[float]:
    if low == high:
        return []
    distance = max(low, -high) / (high - low)
    if distance < FAR:
        return [0.0]
    # A round number at or just below the range keeps the feature non-negative, and reads well.
    digits = 1 - int(f"{high - low:e}".partition("e")[2])
    shift = round(low, digits)
    if shift > low:
        shift = round(shift - float(f"1e{-digits}"), digits)
    return [0.0, shift] if distance < TOO_FAR else [shift]
