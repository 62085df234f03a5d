"""Series that plug-ins add to a run."""

from collections.abc import Sequence

import numpy as np

from evoscope_engine.components import Choice, Component, blame, bound, name_of
from evoscope_engine.measures.population import Population
from evoscope_engine.registry import Registry

EXTRA_MEASURES: Registry[Component] = Registry("measure")


def measure_extras(measures: Sequence[Choice], population: Population) -> dict[str, float]:
    values = {}
    for measure in measures:
        with blame(EXTRA_MEASURES, name := name_of(measure)):
            value = np.asarray(bound(EXTRA_MEASURES, measure)(population))
            if value.shape or value.dtype.kind not in "biuf":
                raise TypeError(f"It must return one number, not {value.dtype} of shape {value.shape}.")
            values[name] = float(value)
    return values
