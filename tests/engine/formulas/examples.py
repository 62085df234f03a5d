"""Trees and names that several test files share."""

from contextlib import contextmanager

from hypothesis import settings
from hypothesis import strategies as st

from evoscope_engine.formulas.definitions import define_function
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.registry import Plugin

AWKWARD_NAMES = ["N", "E", "lambda", "log", "yield_%", "T (°C)", "a b", "a_b", "pi", "c1", "2", "x1", "x_1"]
HOSTILE_NAMES = [
    '"); raise SystemExit #',
    "'''\n\"\"\"\\",
    "*/ #error ??/",
    "=1+1",
    "<img src=x onerror=alert(1)>",
    "\\input{x} $ & ^~",
    "{0} {row}",
    "\x00\u202eλ",
    "np",
]

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


DEFINED = {
    "softsign": "a / (1 + abs(a))",
    "bump": "exp(-(a - b)*(a - b)/2) + softsign(a)/(3 - b)",
    "same": "a",
}


@contextmanager
def defined_functions():
    for name, formula in DEFINED.items():
        define_function(name, formula, Plugin("examples", ""))
    try:
        yield
    finally:
        FUNCTIONS.forget("examples")


def trees(names):
    numbers = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([1.0, -1.0, 2.0, 0.0])
    leaves = numbers | st.builds(lambda name, weight: {name: weight}, st.sampled_from(names), numbers)

    functions = dict(FUNCTIONS)

    def nodes(children):
        return st.one_of(
            st.tuples(st.just(name), *[children] * function.arity).map(list)
            for name, function in functions.items()
        )

    return st.recursive(leaves, nodes, max_leaves=10)


def random_tree(random, depth, functions=tuple(FUNCTIONS), names=("a", "b")):
    """Grow a tree with moderate numbers, many of them round so that terms cancel and poles are hit."""
    if depth == 1 or random.random() < 0.15:
        number = float(random.choice([1, 1, -1, 2, 0.5, random.normal(), random.normal(0, 3)]))
        return number if random.random() < 0.25 else {str(random.choice(names)): number}
    name = str(random.choice([*functions, "add", "sub", "mul"]))
    return [name, *[random_tree(random, depth - 1, functions, names) for _ in range(FUNCTIONS[name].arity)]]


def weighted_sum(names):
    tree = 0.5
    for place, name in enumerate(names):
        tree = ["add", tree, {name: place + 2.0}]
    return tree
