"""Quality on one scale, from 0 to 1, whatever the objective."""

import numpy as np

from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.scoring.evaluation import Evaluator


def explained_share(trees: Individuals, evaluator: Evaluator) -> Floats:
    """Return the share of the target's variance that each tree explains; 0 if it does worse than the mean."""
    if not evaluator.errors:
        return trees.quality
    with np.errstate(over="ignore"):
        return np.maximum(0, 1 + trees.quality / (float(evaluator.y.var()) or 1))
