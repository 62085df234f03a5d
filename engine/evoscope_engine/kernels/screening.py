"""The screen for poles, for one tree at a time."""

import numpy as np

from evoscope_engine.kernels.bounds import bound_subtree
from evoscope_engine.kernels.compiler import Floats, kernel
from evoscope_engine.kernels.forest import Forest


@kernel
def is_safe(tree: Forest, box: Floats) -> bool:
    """Say whether interval arithmetic shows a tree to be defined and finite throughout the box."""
    return bound_subtree(tree, tree.symbols.size - 1, box, np.empty((tree.symbols.size, 2)))
