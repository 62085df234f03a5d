"""The paper's table. A cell lists the verdicts that match it: one is illegible, and has two."""

from evoscope_engine.adaptation.design import DynamicDesign

RANGES = DynamicDesign().ranges

_C, _R, _S = ("continue",), ("restart",), ("similar",)
VERDICTS: dict[int, tuple[tuple[str, ...], ...]] = {
    1: (_C, _C, _C),
    2: (_C, _R, _R),
    3: (_C, _C, _C),
    4: (_C, _C, _C),
    5: (_C, _C, _C),
    6: (_C, _S, _S),
    7: (_C, _S, _R),
    8: (_S, _R + _S, _R),
    9: (_C, _S, _R),
    10: (_R, _R, _R),
    11: (_C, _C, _C),
    12: (_S, _R, _S),
    13: (_R, _R, _R),
}
CLOSER_BETTER = dict.fromkeys(VERDICTS, ("yes", "yes", "yes")) | {
    4: ("yes", "similar", "yes"),
    5: ("similar", "yes", "no"),
    9: ("yes", "yes", "no"),
    11: ("no", "no", "no"),
    12: ("yes", "yes", "no"),
}


def verdicts(base: int, lower: float, upper: float) -> list[str]:
    """Empty for a bucket that the paper does not have."""
    return list(VERDICTS[base][RANGES.index((lower, upper))]) if (lower, upper) in RANGES else []


def closer_better(base: int, closer: tuple[float, float], farther: tuple[float, float]) -> list[str]:
    compared = [(RANGES[0], RANGES[2]), (RANGES[0], RANGES[1]), (RANGES[1], RANGES[2])]
    return [CLOSER_BETTER[base][compared.index((closer, farther))]] if (closer, farther) in compared else []
