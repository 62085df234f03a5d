"""Where a formula's scale factors go.

Fitting spreads them at random, as in (-0.03·a - 0.06·b)·(-20·c) for c·(0.6·a + 1.2·b).
"""

from evoscope_engine.formulas.tree import Tree, tree_size, variable_parts

# A factor under a root is squared, which must stay far from the ends of float64.
LARGEST_ROOTED = 1e30


def times(tree: Tree, factor: float) -> Tree:
    """Multiply a tree by a number, through its own numbers if it can be."""
    absorbed = _absorbing(tree, factor)
    return ["mul", factor, tree] if absorbed is None else absorbed


def gathered(tree: Tree) -> Tree:
    """Give each denominator, and the smaller factor of each product, a first coefficient of 1."""
    if not isinstance(tree, list):
        return tree
    name, *children = tree
    if name in ("mul", "div"):
        if name == "mul" and tree_size(children[0]) < tree_size(children[1]):
            children.reverse()
        kept, plain = children
        if _lead(kept) and (lead := _lead(plain)):
            children = [times(kept, lead if name == "mul" else 1 / lead), _with_lead_one(plain, lead)]
        if name == "mul":
            children.reverse()
    return [name, *map(gathered, children)]


def signed(tree: Tree) -> Tree:
    """Write each sum as one chain of additions and subtractions, and square no leading minus."""
    if not isinstance(tree, list):
        return tree
    if tree[0] in ("square", "abs") and _is_negative(tree[1]):
        return [tree[0], signed(times(tree[1], -1.0))]
    if tree[0] != "add":
        return [tree[0], *map(signed, tree[1:])]
    first, *others = _terms(tree)
    chain = signed(first)
    for term in others:
        chain = (
            ["sub", chain, signed(times(term, -1.0))] if _is_negative(term) else ["add", chain, signed(term)]
        )
    return chain


def _absorbing(tree: Tree, factor: float) -> Tree | None:
    if isinstance(tree, dict):
        name, weight = variable_parts(tree)
        return {name: weight * factor}
    if not isinstance(tree, list):
        return tree * factor
    name, left, right = tree[0], tree[1], tree[-1]
    if name in ("sqrt", "square") and 1 / LARGEST_ROOTED < factor < LARGEST_ROOTED:
        inner = _absorbing(left, factor ** (2 if name == "sqrt" else 0.5))
        return None if inner is None else [name, inner]
    if name == "add":
        terms = [_absorbing(left, factor), _absorbing(right, factor)]
        return None if None in terms else [name, *terms]
    if name not in ("mul", "div"):
        return None
    # A plain coefficient takes the factor before a root or a square does.
    if (_lead(left) or not _lead(right)) and (scaled := _absorbing(left, factor)) is not None:
        return [name, scaled, right]
    scaled = _absorbing(right, factor if name == "mul" else 1 / factor)
    return None if scaled is None else [name, left, scaled]


def _terms(tree: Tree) -> list[Tree]:
    return [*_terms(tree[1]), *_terms(tree[2])] if isinstance(tree, list) and tree[0] == "add" else [tree]


def _is_negative(tree: Tree) -> bool:
    return (_lead(tree) or 0.0) < 0


def _with_lead_one(tree: Tree, lead: float) -> Tree:
    """Divide by `lead`, so that the first coefficient comes out as exactly 1."""
    if isinstance(tree, dict):
        return {variable_parts(tree)[0]: 1.0}
    if not isinstance(tree, list):
        return 1.0
    name, left, right = tree
    if name == "add":
        return [name, _with_lead_one(left, lead), times(right, 1 / lead)]
    return [
        name,
        *(_with_lead_one(child, own) if (own := _lead(child)) else child for child in (left, right)),
    ]


def _lead(tree: Tree) -> float | None:
    """Return the first coefficient, or None if the tree cannot be scaled through its own numbers.

    The search writes a difference only to shift an input, and that must keep its round numbers.
    """
    if not isinstance(tree, list):
        return (variable_parts(tree)[1] if isinstance(tree, dict) else tree) or None
    if tree[0] not in ("add", "mul", "div"):
        return None
    left, right = _lead(tree[1]), _lead(tree[2])
    if tree[0] == "add":
        return left if right else None
    if not left and not right:
        return None
    return (left or 1.0) * (right or 1.0) if tree[0] == "mul" else (left or 1.0) / (right or 1.0)
