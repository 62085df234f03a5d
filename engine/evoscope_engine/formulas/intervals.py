"""Find poles, undefined regions and overflow of a formula inside its inputs' ranges."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.bounds import Bounds, bounder, node_bounds, tree_bounds
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.text import formula_text, name_text
from evoscope_engine.formulas.tree import Ranges, Tree, built_in_functions, tree_inputs, tree_size, unfolded
from evoscope_engine.primitives.functions import Values, function_named

Kind: TypeAlias = Literal["pole", "undefined", "overflow"]

# Limits of the subdivision. What is still in doubt when one is reached is reported, as uncertain.
MAX_BOXES = 4096
MAX_SPLITS = 60
MAX_NODE_VISITS = 20_000
# Once a hazard is certain, splitting only sharpens the description of its region.
_LOCATING_BOXES = 256
_LOCATING_SPLITS_PER_INPUT = 16

_DIVISIONS = {"div", "protected_div", "inv"}
_VERBS: dict[Kind, tuple[str, str]] = {
    "pole": ("has a pole", "may have a pole"),
    "undefined": ("is undefined", "may be undefined"),
    "overflow": ("overflows", "may overflow"),
}


@dataclass(frozen=True)
class Hazard:
    """`certain` is false when the hazard could be neither shown nor ruled out."""

    kind: Kind
    formula: str
    region: str
    certain: bool

    @property
    def message(self) -> str:
        return f"{self.formula} {_VERBS[self.kind][not self.certain]} {self.region}."

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class _Boxes:
    """Lowest and highest corners, each of shape (inputs, boxes)."""

    names: tuple[str, ...]
    low: Values
    high: Values

    def by_name(self) -> dict[str, Bounds]:
        return {name: (self.low[axis], self.high[axis]) for axis, name in enumerate(self.names)}

    def points(self) -> dict[str, Values]:
        samples = np.hstack([self.low, self.low / 2 + self.high / 2, self.high])
        return dict(zip(self.names, samples, strict=True))

    def halved(self, axis: int) -> "_Boxes":
        upper_low, lower_high = self.low.copy(), self.high.copy()
        upper_low[axis] = lower_high[axis] = self.low[axis] / 2 + self.high[axis] / 2
        return _Boxes(self.names, np.hstack([self.low, upper_low]), np.hstack([lower_high, self.high]))


def find_hazards(tree: Tree, ranges: Ranges) -> list[Hazard]:
    """Return the innermost sub-formulas that can fail. An empty list proves that none can."""
    for name in tree_inputs(tree):
        if name not in ranges or not -math.inf < ranges[name][0] <= ranges[name][1] < math.inf:
            raise InputError(f"Input {name!r} needs a finite range, lowest value first.", "ranges")
    inspection = _Inspection(ranges)
    with np.errstate(all="ignore"):
        inspection.visit(tree)
    return list(dict.fromkeys(inspection.hazards))


class _Inspection:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.whole = {
            name: (np.asarray(low, float), np.asarray(high, float)) for name, (low, high) in ranges.items()
        }
        self.hazards: list[Hazard] = []
        self.visits_left = MAX_NODE_VISITS
        # By identity, since a written-out function repeats its arguments. Holding a tree keeps its id.
        self.visited: dict[int, tuple[Tree, Bounds | None]] = {}

    def visit(self, tree: Tree) -> Bounds | None:
        """Return finite bounds of a subtree, or None once a hazard in it has been recorded."""
        if id(tree) not in self.visited:
            self.visited[id(tree)] = tree, self.inspect(tree)
        return self.visited[id(tree)][1]

    def inspect(self, tree: Tree) -> Bounds | None:
        if not isinstance(tree, list):
            return _finite(tree_bounds(tree, self.whole)) or self.subdivide(tree, tree)
        operands = [self.visit(child) for child in tree[1:]]
        safe = [bounds for bounds in operands if bounds]
        if len(safe) == len(operands) and (bounds := _finite(node_bounds(tree, *safe))):
            return bounds
        if (function := function_named(tree[0])).body is not None:
            return self.visit(unfolded(function, *tree[1:]))
        below = operands[1] if tree[0] in {"div", "protected_div"} else None
        # The numerator has no say in a pole, and its inputs would only multiply the boxes.
        if below and below[0] <= 0 <= below[1] and not self.subdivide([tree[0], 1.0, tree[2]], tree):
            return None
        return self.subdivide(tree, tree) if len(safe) == len(operands) else None

    def subdivide(self, tree: Tree, shown: Tree) -> Bounds | None:
        """Halve the boxes on which the bounds are in doubt, until none is left or a limit is reached."""
        names, size, bounds_on = tree_inputs(tree), tree_size(tree), bounder(tree)
        corners = np.array([self.ranges[name] for name in names], dtype=float).reshape(-1, 2)
        boxes = _Boxes(names, corners[:, :1], corners[:, 1:])
        axes = np.flatnonzero(corners[:, 0] < corners[:, 1])
        lowest, highest = math.inf, -math.inf
        kind: Kind | None = None
        for splits in range(MAX_SPLITS + 1):
            self.visits_left -= size
            low, high = np.atleast_1d(*bounds_on(boxes.by_name()))
            doubtful = np.isnan(low)
            lowest, highest = low[~doubtful].min(initial=lowest), high[~doubtful].max(initial=highest)
            if not doubtful.any():
                return np.asarray(lowest), np.asarray(highest)
            boxes = _Boxes(names, boxes.low[:, doubtful], boxes.high[:, doubtful])
            if kind != "undefined":
                kind = _shown_by(tree, boxes.points()) or kind
            located = kind and (
                doubtful.sum() >= _LOCATING_BOXES or splits >= _LOCATING_SPLITS_PER_INPUT * axes.size
            )
            if located or not axes.size or doubtful.sum() > MAX_BOXES / 2 or self.visits_left <= 0:
                break
            boxes = boxes.halved(axes[splits % axes.size])
        formula = formula_text(shown, digits=4)
        self.hazards.append(
            Hazard(kind or _suspected(tree), formula, _region(boxes, self.ranges), bool(kind))
        )
        return None


def _finite(bounds: Bounds) -> Bounds | None:
    return None if math.isnan(bounds[0]) else bounds


def _suspected(tree: Tree) -> Kind:
    function = tree[0] if isinstance(tree, list) else None
    if function in {*_DIVISIONS, "tan"}:
        return "pole"
    return "undefined" if function in {"log", "sqrt", "pow", "asin", "acos"} else "overflow"


def _shown_by(tree: Tree, points: dict[str, Values]) -> Kind | None:
    """Return the kind of failure that these points prove for the tree's root, if any."""
    values = evaluate_tree(tree, points, portable=True)
    node: list[Any] = tree if isinstance(tree, list) else [None]
    if node[0] in _DIVISIONS and _reaches_zero(node[-1], points):
        return "pole"
    if node[0] == "tan" and _reaches_zero(["cos", node[1]], points):
        return "pole"
    if np.isnan(values).any():
        return "undefined"
    singular = node[0] == "log" or (
        node[0] == "pow" and (evaluate_tree(node[2], points, portable=True) < 0).all()
    )
    if singular and _reaches_zero(node[1], points):
        return "pole"
    return "overflow" if np.isinf(values).any() else None


def _reaches_zero(tree: Tree, points: dict[str, Values]) -> bool:
    """A continuous formula that takes both signs is zero in between, as is a product with such a factor."""
    values = evaluate_tree(tree, points, portable=True)
    continuous = not built_in_functions(tree) & {"protected_div", "protected_log"}
    if (values == 0).any() or (continuous and values.min() < 0 < values.max()):
        return True
    if not isinstance(tree, list) or tree[0] not in {"mul", "div", "square", "abs", "sqrt", "neg"}:
        return False
    return any(_reaches_zero(factor, points) for factor in tree[1 : 3 if tree[0] == "mul" else 2])


def _region(boxes: _Boxes, ranges: Ranges) -> str:
    if not boxes.names:
        return "for all inputs"
    spans = {name: _spans(low, high, *ranges[name]) for name, (low, high) in boxes.by_name().items()}
    narrowed = [f"{name_text(name)} is {words}" for name, words in spans.items() if words]
    names = " and ".join(map(name_text, boxes.names))
    if not narrowed:
        return f"for some combinations of {names}" if len(spans) > 1 else f"across the range of {names}"
    return ("where " if len(spans) == 1 else "at some points where ") + " and ".join(narrowed)


def _spans(lows: Values, highs: Values, least: float, most: float) -> str:
    """Put in words which parts of an input's range some intervals cover; nothing if it is all of it."""
    # Halves first, since the range's width itself may overflow.
    slight = (most / 2 - least / 2) / 50
    order = np.argsort(lows)
    lows, highs = lows[order], np.maximum.accumulate(highs[order])
    gaps = np.flatnonzero(lows[1:] - highs[:-1] > slight)
    if gaps.size > 2:
        gaps = gaps[:0]
    starts, ends = lows[[0, *(gaps + 1)]], highs[[*gaps, -1]]
    if starts[0] == least and ends[0] == most:
        return ""
    decimals = 2 - math.floor(math.log10(50 * slight or most - least))

    def text(value: float) -> str:
        # Rounding the very largest numbers up would overflow.
        return f"{round(float(value), decimals) + 0.0:.15g}" if abs(value) < 1e308 else f"{value:.4g}"

    return " or ".join(
        f"near {text(start / 2 + end / 2)}"
        if end - start < slight
        else f"between {text(start)} and {text(end)}"
        for start, end in zip(starts, ends, strict=True)
    )
