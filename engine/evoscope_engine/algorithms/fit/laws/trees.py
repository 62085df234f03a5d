"""Reading a tree as a form, and writing a form as the tree that a person would write."""

import math
from functools import reduce
from typing import NamedTuple

from evoscope_engine.algorithms.fit.laws.algebra import Undefined, plain, power
from evoscope_engine.algorithms.fit.laws.forms import (
    BRACKET,
    Base,
    Call,
    Factor,
    Form,
    Table,
    Term,
    bracket,
    call,
    replaced,
    scaled,
)
from evoscope_engine.algorithms.fit.laws.prices import simple_scales
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.formulas.categories import constant_names
from evoscope_engine.formulas.tree import Tree, fold, rebuilt, tree_numbers, tree_size

_POWERS = {"square": 2.0, "sqrt": 0.5, "inv": -1.0}
# Powers up to this are written as products where `pow` is not allowed.
LONGEST_PRODUCT = 12


def read(tree: Tree, variables: Variables) -> Form:
    """Read a tree over the search's features, which are named by their numbers."""

    def leaf(name: str, weight: float) -> Form:
        variable = int(name)
        weight /= float(variables.units.scales[variable] * variables.weights[variable])
        levels = variables.levels.get(variable)
        base = variable if levels is None else Table(variable, tuple(map(float, range(levels))))
        return (Term(weight, ((base, 1.0),)),)

    def function(name: str, *arguments: Form) -> Form:
        left, right = arguments[0], arguments[-1]
        if name in ("add", "sub"):
            return left + scaled(right, -1.0 if name == "sub" else 1.0)
        if name == "neg":
            return scaled(left, -1.0)
        if name in ("mul", "div"):
            return (Term(1.0, ((bracket(*left), 1.0), (bracket(*right), 1.0 if name == "mul" else -1.0))),)
        factor = (bracket(*left), _POWERS[name]) if name in _POWERS else (Call(name, arguments), 1.0)
        return (Term(1.0, (factor,)),)

    return plain(fold(tree, lambda value: (Term(value),), leaf, function), variables.unsigned)


class Writing(NamedTuple):
    tree: Tree
    # The tables, by the names that they have in the tree.
    tables: dict[str, Table]

    def over_inputs(self, variables: Variables) -> Tree:
        """Return the tree for a population, where a category stands in for each of its tables."""
        columns = {name: variables.names[table.variable] for name, table in self.tables.items()}
        return rebuilt(self.tree, variable=lambda name, weight: {columns.get(name, name): weight})


def written(form: Form, variables: Variables, limit: float = math.inf) -> Writing:
    """Write a plain form over the inputs, with only the functions allowed and at most `limit` nodes.

    If need be, nodes are saved by hiding scales in the variables' weights, as in (1.7·x)².
    """
    for compact in (False, True):
        writer = _Writer(variables, compact)
        tree = writer.sum(form)
        if tree_size(tree) <= limit and all(map(math.isfinite, tree_numbers(tree))):
            return Writing(tree, {name: table for table, name in writer.tables.items()})
    raise Undefined


def _product(trees: list[Tree]) -> Tree:
    return reduce(lambda left, right: ["mul", left, right], trees) if trees else 1.0


class _Writer:
    def __init__(self, variables: Variables, compact: bool) -> None:
        self.variables, self.functions, self.compact = variables, variables.functions, compact
        self.quotient = next((name for name in ("div", "protected_div") if name in self.functions), None)
        self.tables: dict[Table, str] = {}
        self.names = constant_names(variables.taken)

    def sum(self, form: Form) -> Tree:
        if len(form) > 1 and not self.compact and (shared := self.shared_scale(form)):
            inside = tuple(Term(math.copysign(1.0, term.scale), term.factors) for term in form)
            return self.term(Term(shared, ((bracket(*inside), 1.0),)))
        # A sum starts with a positive term if it has one.
        terms = sorted(map(self.upright, form), key=_order)
        first = next((term for term in terms if term.scale > 0), terms[0] if terms else Term(0.0))
        tree = self.term(first)
        for term in terms:
            if term is not first:
                subtracts = term.scale < 0 and "sub" in self.functions
                tree = (
                    ["sub", tree, self.term(term.times(scale=-1))]
                    if subtracts
                    else ["add", tree, self.term(term)]
                )
        return tree

    def upright(self, term: Term) -> Term:
        """Turn -(a - b) into b - a, and -log(a/b) into log(b/a)."""
        for place, (base, exponent) in enumerate(term.factors if term.scale < 0 else ()):
            if not isinstance(base, Call) or exponent % 2 != 1:
                continue
            inside = base.arguments[0]
            if base.name == BRACKET and any(each.scale < 0 for each in inside):
                turned = bracket(*scaled(inside, -1.0))
            elif base.name == "log" and len(inside) == 1 and any(own < 0 for _, own in inside[0].factors):
                turned = call(
                    "log", *plain((Term(1.0, ((bracket(*inside), -1.0),)),), self.variables.unsigned)
                )
            else:
                continue
            return Term(-term.scale, replaced(term.factors, place, (turned, exponent)))
        return term

    def gathered(self, term: Term) -> Term:
        """Put factors with the same fractional exponent under one root or power."""
        groups: dict[float, list[Factor]] = {}
        for base, exponent in term.factors:
            if not exponent.is_integer():
                groups.setdefault(abs(exponent), []).append((base, exponent))
        for size, group in groups.items():
            if len(group) > 1:
                exponent = size if any(own > 0 for _, own in group) else -size
                inside = bracket(Term(1.0, tuple((base, own / exponent) for base, own in group)))
                term = Term(
                    term.scale, (*(each for each in term.factors if each not in group), (inside, exponent))
                )
        return term

    def shared_scale(self, form: Form) -> float | None:
        sizes = {abs(term.scale) for term in form}
        return (
            sizes.pop() if len(sizes) == 1 and sizes != {1} and all(term.factors for term in form) else None
        )

    def term(self, term: Term) -> Tree:
        term, divides = self.gathered(term), self.quotient is not None
        above = [factor for factor in term.factors if factor[1] > 0 or not divides]
        below = [(base, -exponent) for base, exponent in term.factors if exponent < 0 and divides]
        if self.compact and not above and below:
            return [self.quotient, term.scale, self.product([], below)]
        top, bottom = self.numbers(term.scale)
        tree = self.product(top, above)
        return [self.quotient, tree, self.product(bottom, below)] if bottom or below else tree

    def numbers(self, scale: float) -> tuple[list[float], list[float]]:
        """Return the numbers above and below the line: 0.75 stays, but 1/3 and 1/(4·π) are spelt out."""
        simple = simple_scales().get(scale)
        if (
            simple is None
            or self.compact
            or not self.quotient
            or (not simple.pis and 1000 % simple.below == 0)
        ):
            return [scale] * (scale != 1), []
        top, bottom = math.copysign(simple.above, scale), float(simple.below)
        return [top] * (top != 1) + [math.pi] * simple.pis, [bottom] * (bottom != 1) + [math.pi] * -simple.pis

    def product(self, numbers: list[float], factors: list[Factor]) -> Tree:
        factors = sorted(factors, key=lambda factor: (_rank(factor[0]), factor[1] != 1))
        if len(numbers) == 1 and numbers[0] != math.pi:
            for place, (base, exponent) in enumerate(factors if self.compact else factors[:1]):
                if (absorbed := self.absorbing(base, exponent, numbers[0])) is not None:
                    rest = [self.power(*factor) for factor in factors[:place] + factors[place + 1 :]]
                    return _product([absorbed, *rest])
        start: list[Tree] = [*numbers]
        if numbers[-2:] == [math.pi] * 2 and "square" in self.functions:
            start[-2:] = [["square", math.pi]]
        return _product(start + [self.power(*factor) for factor in factors])

    def absorbing(self, base: Base, exponent: float, scale: float) -> Tree | None:
        """Write scale · base^exponent without a node for the scale, if that can be done."""
        if exponent != 1 and not (self.compact and scale > 0):
            return None
        inner = power(scale, 1 / exponent)
        if isinstance(base, int):
            return self.raised(self.variables.tree(base, inner), exponent)
        if self.compact and isinstance(base, Call) and base.name == BRACKET:
            return self.raised(
                self.sum(plain(scaled(base.arguments[0], inner), self.variables.unsigned)), exponent
            )
        return None

    def power(self, base: Base, exponent: float) -> Tree:
        if isinstance(base, int):
            return self.raised(self.variables.tree(base), exponent)
        if isinstance(base, Table):
            return {self.tables.get(base) or self.tables.setdefault(base, next(self.names)): 1.0}
        arguments = [self.sum(argument) for argument in base.arguments]
        return self.raised(
            arguments[0] if base.name == BRACKET else self.call(base.name, arguments), exponent
        )

    def call(self, name: str, arguments: list[Tree]) -> Tree:
        if name in self.functions:
            return [name, *arguments]
        if name == "pow":
            return self.call("exp", [["mul", arguments[1], self.call("log", arguments[:1])]])
        if name in ("sin", "cos") and (other := "cos" if name == "sin" else "sin") in self.functions:
            return [other, ["add", arguments[0], math.pi / 2 if name == "cos" else -math.pi / 2]]
        raise Undefined

    def raised(self, tree: Tree, exponent: float) -> Tree:
        if exponent == 1:
            return tree
        for name, own in _POWERS.items():
            if exponent == own and name in self.functions:
                return [name, tree]
        if "pow" in self.functions:
            thirds = exponent * 3
            spelt = self.quotient and thirds.is_integer() and not exponent.is_integer() and not self.compact
            return ["pow", tree, [self.quotient, thirds, 3.0] if spelt else exponent]
        if exponent < 0 and "inv" in self.functions:
            return ["inv", self.raised(tree, -exponent)]
        halves = "sqrt" in self.functions and (2 * exponent).is_integer()
        if 1 < exponent <= LONGEST_PRODUCT and (exponent.is_integer() or halves):
            if exponent % 2 == 0 and "square" in self.functions:
                return ["square", self.raised(tree, exponent / 2)]
            return ["mul", tree, self.raised(tree, exponent - 1)]
        return self.call("pow", [tree, exponent])


def _order(term: Term) -> tuple[float, float]:
    """A 1 leads and other constants close. The rest go by their first input, highest power first."""
    own = min(((base, -exponent) for base, exponent in term.factors if isinstance(base, int)), default=None)
    if own is not None:
        return own
    varies = any(isinstance(base, Call) for base, _ in term.factors)
    return (math.inf, 0.0) if varies else (-1.0, 0.0) if term == Term(1.0) else (math.inf, 1.0)


def _rank(base: Base) -> int:
    return 0 if isinstance(base, Table) else 1 if isinstance(base, int) else 2 if base.name == BRACKET else 3
