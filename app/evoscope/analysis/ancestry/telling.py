"""A story in the words and groups that its tab shows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evoscope.charts.plots import NEUTRAL, PALETTE
from evoscope_engine.ancestry.story import Ancestry, KeyStep, Piece, Step
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree, subtrees, tree_size
from evoscope_engine.operators.brood import RANDOM

COLOURS = [colour for colour in PALETTE if colour != NEUTRAL]


@dataclass(frozen=True)
class Maker:
    """A founder or a mutation, with the winner's nodes that it made."""

    step: Step
    nodes: list[int]
    colour: str


def makers_of(story: Ancestry) -> list[Maker]:
    """Oldest first. Those that made the most nodes have a colour of their own."""
    steps, nodes = {}, defaultdict[int, list[int]](list)
    for piece in story["pieces"]:
        steps[piece["maker"]["id"]] = piece["maker"]
        nodes[piece["maker"]["id"]] += piece["nodes"]
    largest = sorted(sorted(nodes, key=lambda maker: (-len(nodes[maker]), maker))[: len(COLOURS)])
    colours = dict(zip(largest, COLOURS, strict=False))
    return [Maker(steps[maker], sorted(nodes[maker]), colours.get(maker, NEUTRAL)) for maker in sorted(nodes)]


def piece_of(story: Ancestry, node: int | None) -> Piece | None:
    return next((piece for piece in story["pieces"] if node in piece["nodes"]), None)


def operator_words(operators: Sequence[str]) -> str:
    return ", then ".join(name.replace("_", " ") for name in operators)


def maker_words(step: Step) -> str:
    if step["operators"] == [RANDOM]:
        return f"Random tree {step['id']:,}"
    return operator_words(step["operators"][-1:]).capitalize()


def gain_words(step: KeyStep, steps: Sequence[KeyStep]) -> str:
    """All gains have the same decimals, enough for the smallest, unless they span too many magnitudes."""
    if step["gain"] is None:
        return ""
    gains = [each["gain"] for each in steps if each["gain"]]
    if not gains or min(gains) < 1e-7 or max(gains) > 1e4:
        return f"{step['gain']:+.2e}"
    return f"{step['gain']:+.{max(3, -math.floor(math.log10(min(gains))))}f}"


def fragments(tree: Tree, nodes: Sequence[int]) -> list[str]:
    """The formulas of the outermost subtrees that start at these nodes."""
    found, end = [], 0
    for place, subtree in enumerate(subtrees(tree)):
        if place in nodes and place >= end:
            found.append(formula_text(subtree, digits=3))
            end = place + tree_size(subtree)
    return found


def changes(step: KeyStep) -> list[tuple[str, str]]:
    """What a key step's operators put into the child, as a label and formulas."""
    tree, operators = step["child"]["tree"], step["child"]["operators"]
    if tree is None:
        return []
    parts = {
        "From the second parent": step["received"],
        f"New, by {operator_words(operators[-1:])}": step["made"],
    }
    return [(label, ",  ".join(fragments(tree, nodes))) for label, nodes in parts.items() if nodes]
