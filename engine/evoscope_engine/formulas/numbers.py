"""Numbers as text, and rounding a formula for display without changing what it says."""

from evoscope_engine.formulas.tree import Tree

FULL_DIGITS = 17


def number_text(value: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    mantissa, _, exponent = repr(float(value)).partition("e")
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def rounded(tree: Tree, digits: int) -> Tree:
    """Round every number to significant digits, so that none but zero becomes zero."""
    if isinstance(tree, list):
        return [tree[0], *(rounded(child, digits) for child in tree[1:])]
    if isinstance(tree, dict):
        return {name: float(f"{weight:.{digits}g}") for name, weight in tree.items()}
    return float(f"{tree:.{digits}g}")
