"""For kernels that steer a search: `math.exp` and its kin differ between machines."""

from evoscope_engine.kernels import elementary
from evoscope_engine.kernels.compiler import inner
from evoscope_engine.kernels.lanes import broadcast, first_lane


@inner
def exp(x: float) -> float:
    return float(first_lane(elementary.exp(broadcast(x))))


@inner
def log(x: float) -> float:
    return float(first_lane(elementary.log(broadcast(x))))


@inner
def power(base: float, exponent: float) -> float:
    return float(first_lane(elementary.power(broadcast(base), broadcast(exponent))))
