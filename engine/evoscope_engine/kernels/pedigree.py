"""The family tree of the living, along first parents.

It keeps only the living and the ancestors at which their lines part, so it has under two rows for each.
"""

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, inlined, kernel

# Columns. Rows are in order of id, and UP is the row of the nearest ancestor that is kept, or -1.
ID, UP, BORN, FOUNDER = range(4)
PEDIGREE_COLUMNS = 4

OUTCOME_NAMES = ("better", "equal", "worse", "invalid")
BETTER, EQUAL, WORSE, INVALID = range(len(OUTCOME_NAMES))
OUTCOMES = len(OUTCOME_NAMES)
# Qualities that differ by a smaller share are equal but for rounding.
ROUNDING = 1e-12
# In place of a second parent's id: the birth is no child, but an old tree scored afresh.
NOT_BRED = -2


@kernel
def are_parents(pairs: Ints, size: int, lowest_mark: int) -> bool:
    """Say whether all index so many trees. In place of a second parent there may be a negative mark."""
    fit = True
    for child in range(pairs.shape[0]):
        fit &= (0 <= pairs[child, 0] < size) & (lowest_mark <= pairs[child, 1] < size)
    return fit


@kernel
def judge(
    parents: Ints, ids: Ints, merits: Floats, operators: Ints, quality: Floats, spread: Floats
) -> tuple[Ints, Ints]:
    """Return the ids of children's parents, and OUTCOMES · operator + outcome against the better one.

    `parents` index `ids` and `merits`. A child is invalid if its spread is NaN, or its quality -inf.
    """
    named, verdicts = np.empty((quality.size, 2), np.int64), np.empty(quality.size, np.int64)
    for child in range(quality.size):
        mother, father = parents[child, 0], parents[child, 1]
        if not (0 <= mother < ids.size and father < ids.size):
            raise IndexError("A parent's index is out of range.")
        named[child, 0], named[child, 1] = ids[mother], ids[father] if father >= 0 else -1
        bar, own = max(merits[mother], merits[father if father >= 0 else mother]), quality[child]
        noise = ROUNDING * abs(own)
        outcome = EQUAL - (own - noise > bar) + (own + noise < bar)
        invalid = spread[child] != spread[child] or own == -np.inf
        verdicts[child] = OUTCOMES * operators[child] + (INVALID if invalid else outcome)
    return named, verdicts


@kernel
def count_outcomes(verdicts: Ints, rows: Ints, counts: Floats) -> None:
    """Add verdicts to a table of operators by outcomes. `rows` gives each operator's, or -1."""
    for child in range(verdicts.size):
        operator = verdicts[child] // OUTCOMES
        if not 0 <= operator < rows.size:
            raise IndexError("A brood's operator has no name.")
        if rows[operator] >= 0:
            counts[rows[operator], verdicts[child] % OUTCOMES] += 1


@kernel
def to_shares(counts: Floats) -> None:
    """Divide each row by its sum, so that one without children becomes NaN."""
    for row in range(counts.shape[0]):
        total = 0.0
        for outcome in range(OUTCOMES):
            total += counts[row, outcome]
        for outcome in range(OUTCOMES):
            counts[row, outcome] /= total


@inlined
def row_of(pedigree: Ints, rows: int, known: int, wanted: int) -> int:
    """Find an id among the first `rows`, or return -1. The first `known` are of earlier generations."""
    if wanted < 0 or rows == 0:
        return -1
    # A generation's ids mostly run without gaps to its last row.
    last = (known if known and wanted <= pedigree[known - 1, ID] else rows) - 1
    low = last - (pedigree[last, ID] - wanted)
    if not (0 <= low <= last and pedigree[low, ID] == wanted):
        low, span = 0, last + 1
        while span > 1:
            half = span // 2
            low += half * (pedigree[low + half, ID] <= wanted)
            span -= half
    return int(low) if pedigree[low, ID] == wanted else -1


@kernel
def extend(
    old: Ints, ids: Ints, parents: Ints, generation: int, living: Ints, members: int
) -> tuple[Ints, Ints, int, int, int, int]:
    """Add a generation's births, by rising id, and drop the rows that no longer relate the living.

    The first `members` of `living` are the population. Return the pedigree; each member's founder; their
    number; the generation of their last common ancestor, or -1; the distinct parents of the children, and the
    most children that one had.
    """
    known = old.shape[0]
    rows = known + ids.size
    table = np.empty((rows, PEDIGREE_COLUMNS), np.int64)
    children, below, lines = np.zeros(rows, np.int64), np.zeros(rows, np.int64), np.zeros(rows, np.int64)
    for row in range(known):
        for column in range(PEDIGREE_COLUMNS):
            table[row, column] = old[row, column]
    for child in range(ids.size):
        row = known + child
        mother, father = (
            row_of(table, row, known, parents[child, 0]),
            row_of(table, row, known, parents[child, 1]),
        )
        table[row, ID], table[row, UP], table[row, BORN] = ids[child], mother, generation
        table[row, FOUNDER] = table[mother, FOUNDER] if mother >= 0 else ids[child]
        if mother >= 0 and parents[child, 1] != NOT_BRED:
            children[mother] += 1
        if father >= 0 and father != mother:
            children[father] += 1

    # `lines` counts the branches that lead to the living; one who lives counts as two, and so is kept.
    origins = np.empty(members, np.int64)
    for place in range(living.size):
        row = row_of(table, rows, known, living[place])
        if row >= 0:
            lines[row] = 2
            below[row] += place < members
        if place < members:
            origins[place] = table[row, FOUNDER] if row >= 0 else -1
    founders, common, distinct, most = 0, -1, 0, 0
    for row in range(rows - 1, -1, -1):
        distinct, most, up = distinct + (children[row] > 0), max(most, children[row]), table[row, UP]
        if common < 0 and below[row] == members:
            common = table[row, BORN]
        if up >= 0:
            lines[up] += lines[row] > 0
            below[up] += below[row]
        else:
            founders += below[row] > 0

    # `below` now becomes the new row of each one's nearest kept ancestor, or its own.
    kept = 0
    for row in range(rows):
        up = below[table[row, UP]] if table[row, UP] >= 0 else -1
        below[row] = kept if lines[row] > 1 else up
        table[kept, ID], table[kept, UP] = table[row, ID], up
        table[kept, BORN], table[kept, FOUNDER] = table[row, BORN], table[row, FOUNDER]
        kept += lines[row] > 1
    return table[:kept], origins, founders, common, distinct, most
