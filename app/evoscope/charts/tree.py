"""A formula's tree, drawn from left to right so that long names fit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from evoscope.charts.plots import NEUTRAL, PALETTE, Figure, Trace, figure, text, translucent
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree

_SIGNS = {"add": "+", "sub": "−", "mul": "×", "div": "÷", "pow": "^"}
ROW_PIXELS = 28


@dataclass
class _Node:
    label: str
    depth: int
    parent: "_Node | None"
    is_leaf: bool
    row: float = 0.0
    colour: str = PALETTE[0]
    note: str = ""
    ringed: bool = False
    place: int = 0


def _lay_out(tree: Tree, names: Mapping[str, str]) -> list[_Node]:
    """Nodes in prefix order. Each leaf has a row, and a function sits midway between its children."""
    nodes: list[_Node] = []
    leaves = 0

    def place(subtree: Tree, depth: int, parent: _Node | None) -> _Node:
        nonlocal leaves
        if isinstance(subtree, list) and subtree[1:]:
            name = str(subtree[0])
            nodes.append(node := _Node(_SIGNS.get(name, name), depth, parent, is_leaf=False))
            rows = [place(child, depth + 1, node).row for child in subtree[1:]]
            node.row = (rows[0] + rows[-1]) / 2
        else:
            if isinstance(subtree, dict):
                subtree = {names.get(name, name): weight for name, weight in subtree.items()}
            # Another engine's function may have no children.
            label = subtree[0] if isinstance(subtree, list) else formula_text(subtree, 4).replace("*", "·", 1)
            nodes.append(node := _Node(label, depth, parent, True, leaves))
            leaves += 1
        return node

    place(tree, 0, None)
    return nodes


def tree_figure(tree: Tree, names: Mapping[str, str], highlighted: Collection[int] | None = None) -> Figure:
    """Inputs go by their `names`. `highlighted` holds the prefix positions of nodes to pick out."""
    nodes = _lay_out(tree, names)
    for place, node in enumerate(nodes if highlighted is not None else ()):
        node.colour = PALETTE[1] if place in (highlighted or ()) else NEUTRAL
    return _drawn(nodes)


def annotated_tree_figure(
    tree: Tree,
    names: Mapping[str, str],
    colours: Sequence[str],
    notes: Sequence[str],
    ringed: Collection[int],
) -> Figure:
    """Each node, in prefix order, has a colour and a note on hovering. A click gives its position."""
    nodes = _lay_out(tree, names)
    for place, (node, colour, note) in enumerate(zip(nodes, colours, notes, strict=True)):
        node.colour, node.note, node.ringed, node.place = colour, note, place in ringed, place
    drawn = _drawn(nodes)
    for trace, signs in zip(drawn["data"][1:], (True, False), strict=True):
        own = [node for node in nodes if (node.label in _SIGNS.values()) == signs]
        trace |= {"customdata": [node.place for node in own], "hovertext": [text(node.note) for node in own]}
        ring = {"color": translucent(PALETTE[5], 0.45), "width": [9 * node.ringed for node in own]}
        trace["marker"] |= {"size": 19 if signs else 13, "line": ring}
    return drawn


def _drawn(nodes: list[_Node]) -> Figure:
    edges = [(node.parent, node) for node in nodes if node.parent]
    traces: list[Trace] = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [x for parent, child in edges for x in (parent.depth, parent.depth, child.depth, None)],
            "y": [y for parent, child in edges for y in (parent.row, child.row, child.row, None)],
            "line": {"color": "#9AA3AF", "width": 1},
            "hoverinfo": "skip",
            "meta": {"csv": False},
        },
        _markers([node for node in nodes if node.label in _SIGNS.values()], signs=True),
        _markers([node for node in nodes if node.label not in _SIGNS.values()], signs=False),
    ]
    rows, depth = sum(node.is_leaf for node in nodes), max(node.depth for node in nodes)
    longest = max(len(node.label) for node in nodes if node.is_leaf)
    return figure(
        traces,
        "Level",
        "Row",
        xaxis={"visible": False, "range": [-0.3, depth + 0.2], "fixedrange": True},
        yaxis={"visible": False, "range": [rows - 0.3, -1], "fixedrange": True},
        margin={"l": 8, "r": min(16 + 7 * longest, 190), "t": 4, "b": 4},
        height=ROW_PIXELS * rows + 40,
        showlegend=False,
    )


def _markers(nodes: list[_Node], signs: bool) -> Trace:
    """A sign is written inside its marker; a name stands beside it, in the theme's colour."""
    beside = ["middle right" if node.is_leaf else "top center" for node in nodes]
    return {
        "type": "scatter",
        "mode": "markers+text",
        "name": "node",
        "x": [node.depth for node in nodes],
        "y": [node.row for node in nodes],
        "text": [text(node.label) for node in nodes],
        "textposition": "middle center" if signs else beside,
        "textfont": {"size": 13, "color": "#FFFFFF"} if signs else {"size": 12},
        "marker": {"color": [node.colour for node in nodes], "size": 18 if signs else 9},
        "cliponaxis": False,
        "hoverinfo": "text",
    }
