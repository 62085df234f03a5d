"""Least squares through the upper triangle of the columns' inner products. The target is the last column."""

from evoscope_engine.kernels.compiler import Floats, inner
from evoscope_engine.kernels.lanes import WIDTH, broadcast, lane_sum, load, multiply_add

# A column counts as redundant if less than this share of its square is left after eliminating earlier ones.
# Below it, rounding in the inner products would pass for a good fit.
REDUNDANT = 1e-9


@inner
def add_products(
    work: Floats, columns: Floats, count: int, rows: int, weights: Floats, fresh: bool, products: Floats
) -> None:
    """Add one block's inner products, to zeros if `fresh`. The block's padding is cleared first.

    `columns` holds each column's offset into `work`, and its weight. The rows' `weights` may be empty.
    """
    last = count - 1
    for i in range(count):
        for j in range(i, (count + 2) * fresh):
            products[i, j] = 0.0
        own = int(columns[i, 0])
        for row in range(rows, (rows + WIDTH - 1) // WIDTH * WIDTH):
            work[own + row] = 0.0
    for i in range(count):
        own, weight = int(columns[i, 0]), columns[i, 1]
        # Three sums at a time fill the registers; the surplus lands in the matrix's two spare columns.
        for j in range(i, count, 3):
            k, m = min(j + 1, last), min(j + 2, last)
            a, b, c = int(columns[j, 0]), int(columns[k, 0]), int(columns[m, 0])
            first = second = third = broadcast(0.0)
            for row in range(0, rows, WIDTH):
                value = load(work, own + row)
                if weights.size:
                    value = value * load(weights, row)
                first = multiply_add(value, load(work, a + row), first)
                second = multiply_add(value, load(work, b + row), second)
                third = multiply_add(value, load(work, c + row), third)
            products[i, j] += weight * columns[j, 1] * lane_sum(first)
            products[i, j + 1] += weight * columns[k, 1] * lane_sum(second)
            products[i, j + 2] += weight * columns[m, 1] * lane_sum(third)


@inner
def eliminate(products: Floats, first: int, end: int, count: int, squares: Floats) -> int:
    """Project columns `first` to end - 1 out of the later ones, and count those that were redundant.

    `squares` holds the original diagonal. A redundant column is marked by a zero on the diagonal.
    """
    redundant = 0
    for k in range(first, end):
        if not products[k, k] > REDUNDANT * squares[k]:
            products[k, k] = 0.0
            redundant += 1
            continue
        for i in range(k + 1, count):
            factor = products[k, i] / products[k, k]
            for j in range(i, count):
                products[i, j] -= factor * products[k, j]
    return redundant


@inner
def solve_column(products: Floats, k: int, end: int, target: int, solution: Floats) -> float:
    """Return the coefficient of eliminated column k, given those of columns k + 1 to end - 1."""
    remainder = products[k, target]
    for j in range(k + 1, end):
        if solution[j] != 0:
            remainder -= products[k, j] * solution[j]
    return float(remainder / products[k, k])
