"""The results as LaTeX tables: one for each problem, and the ranks across them. They need no package."""

import math
import re
from collections.abc import Sequence

from evoscope.analysis.comparison.across import Ranks
from evoscope.analysis.comparison.measures import in_sentence, measure_title, target_changes
from evoscope.analysis.comparison.outcomes import DIGITS
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.summary import Distribution
from evoscope.base.wording import UNDEFINED, number, score
from evoscope_engine.exports.latex_text import latex_text

# LaTeX holds only so many tables that wait for a page, and a table cannot break across pages.
TABLES_AT_ONCE = 12
LINES_IN_A_TABLE = 40
# In points, at \footnotesize: the text of the article class, a digit, and the gap between two columns.
PAGE_WIDTH = 345
DIGIT_WIDTH = 4.25
GAP = 8
BOLD = 1.15
_PARBOX = re.compile(r"\\parbox\[t\]\{([\d.]+)em\}\{\\raggedright (.*)\\strut\}")

# Its heading, its alignment and its cells.
Column = tuple[str, str, Sequence[str]]


def latex_tables(sections: Sequence[Section]) -> str:
    return _joined([table for section in sections for table in _problem_tables(section)])


def rank_tables(rankings: Sequence[Ranks]) -> str:
    return _joined([table for ranks in rankings for table in (*_standings(ranks), *_medians(ranks))])


def _joined(tables: Sequence[str]) -> str:
    starts = range(0, len(tables), TABLES_AT_ONCE)
    return "\\clearpage\n\n".join("\n".join(tables[start : start + TABLES_AT_ONCE]) for start in starts)


def _size(cell: str) -> tuple[float, int]:
    """Its width and lines, roughly: scaling a table to the page would take a package."""
    if box := _PARBOX.fullmatch(cell):
        width = 2 * float(box[1]) * DIGIT_WIDTH
        return width, math.ceil(_size(box[2])[0] / width)
    signs = re.sub(r"\\[a-zA-Z]+", "W", cell.replace(r"\boldmath", ""))
    digits = sum(
        0 if sign in "${}^\\" else 0.65 if sign in " .,[]" else 1.6 if sign.isupper() or sign == "-" else 1
        for sign in signs
    )
    return digits * DIGIT_WIDTH * (BOLD if "boldmath" in cell else 1), 1


def _blocks(columns: Sequence[Column]) -> list[list[Column]]:
    """Columns in stretches that fit the page, each of which begins with the first column."""

    def width(column: Column) -> float:
        return GAP + max(_size(cell)[0] for cell in (column[0], *column[2]))

    first, *others = columns
    blocks, room = [[first]], PAGE_WIDTH - width(first)
    for column in others:
        if width(column) > room and len(blocks[-1]) > 1:
            blocks.append([first])
            room = PAGE_WIDTH - width(first)
        blocks[-1].append(column)
        room -= width(column)
    return blocks


def _tables(caption: str, *blocks: Sequence[Column]) -> list[str]:
    """As many floats as the rows need, each with its rows of every block."""
    lines = sum(max((_size(cell)[1] for *_, cells in own for cell in cells), default=1) for own in blocks)
    rows, step = len(blocks[0][0][2]), max(1, LINES_IN_A_TABLE // lines)
    return [
        "\n".join(
            [
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{caption if start == 0 else 'Continued.'}}}",
                "\n\\par\\medskip\n".join(_tabular(block, slice(start, start + step)) for block in blocks),
                "\\end{table}\n",
            ]
        )
        for start in range(0, rows, step)
    ]


def _tabular(columns: Sequence[Column], shown: slice) -> str:
    head, alignment, cells = zip(*columns, strict=True)
    rows = [" & ".join(row) + r" \\" for row in [head, *list(zip(*cells, strict=True))[shown]]]
    # A leading bracket or star would be read as part of the line break before it.
    first, *others = ("{}" * row.startswith(("[", "*")) + row for row in rows)
    opening = rf"\begin{{tabular}}{{{''.join(alignment)}}}"
    return "\n".join([opening, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"])


def _text(words: str) -> str:
    return latex_text(words).replace("\\ ", " ")


def _name(words: str, letters: int) -> str:
    """In several lines if it has more letters than its column has room for."""
    if len(words) <= letters:
        return _text(words)
    return rf"\parbox[t]{{{letters / 2:g}em}}{{\raggedright {_text(words)}\strut}}"


def _math(written: str) -> str:
    digits, _, power = written.replace("−", "-").replace(",", "{,}").partition("e")
    if digits == UNDEFINED:
        return "--"
    return rf"${digits} \cdot 10^{{{int(power)}}}$" if power else f"${digits}$"


def _number(value: float | None) -> str:
    """Near 1, to two digits of what is missing: beside 0.99956, a 0.999 would look far worse than it is."""
    if value is not None and 0.99 <= value < 1 - 5e-7:
        return _math(f"{value:.{1 - math.floor(math.log10(1 - value))}f}")
    return _math(score(value))


def mean_and_deviation(spread: Distribution) -> str:
    """The deviation to two digits, and the mean to the same place."""
    mean, deviation = spread.mean, spread.deviation
    if mean is None or deviation is None:
        return _number(mean)
    if deviation <= abs(mean) * 10**-DIGITS:
        return rf"{_number(mean)} $\pm$ $0$"
    place = math.floor(math.log10(deviation)) - 1
    if place >= -7 and max(abs(mean), deviation) < 1e7:
        both = [f"{value:,.{max(0, -place)}f}" for value in (mean, deviation)]
    else:
        digits = max(2, math.floor(math.log10(abs(mean) or deviation)) - place + 1)
        both = [f"{mean:#.{digits}g}".rstrip("."), f"{deviation:.1e}"]
    return r" $\pm$ ".join(map(_math, both))


def _problem_tables(section: Section) -> list[str]:
    summary, groups = section.summary, section.summary.groups
    numbers = {group.label: place for place, group in enumerate(groups, 1)}
    spreads = [group.at_budget for group in groups]
    title = measure_title(section.groups, summary.metric)
    caption = _text(f"{title} on {summary.problem} at {section.budget}.")
    caption += rf" Success: runs whose best quality reached {_math(f'{summary.target:.12g}')}"
    caption += " on the target then in force." if target_changes(section.groups) else "."
    columns: list[Column] = [
        (r"\#", "r", list(map(str, numbers.values()))),
        ("Configuration", "l", [_name(label, 22) for label in numbers]),
        ("$n$", "r", [str(each.n) for each in spreads]),
        (
            "Median [quartiles]",
            "r",
            [f"{_number(e.median)} [{_number(e.q1)}, {_number(e.q3)}]" for e in spreads],
        ),
        (r"Mean $\pm$ SD", "r", list(map(mean_and_deviation, spreads))),
        ("Success", "r", [f"{group.success.reached}/{group.success.of}" for group in groups]),
    ]
    if any(each.undefined for each in spreads):
        columns.append(("Undefined", "r", [str(each.undefined) for each in spreads]))
        caption += " Undefined runs rank last; a dash is a number that rests on one."
    if summary.test_rows:
        columns.append(("Test $R^2$", "r", [_number(group.test_r2.median) for group in groups]))
        caption += " Test $R^2$ is the median."
    if any(group.recovery.of for group in groups):
        columns.append(("Law", "r", [f"{group.recovery.reached}/{group.recovery.of}" for group in groups]))
        caption += " Law: runs that recovered the true formula."
    if summary.tests.pairs and not summary.tests.too_few_seeds:
        below: dict[str, list[int]] = {label: [] for label in numbers}
        for pair in summary.tests.pairs:
            if pair.significant:
                higher, lower = (pair.first, pair.second) if pair.a12 > 0.5 else (pair.second, pair.first)
                below[higher].append(numbers[lower])
        listed = [_name(", ".join(map(str, sorted(own))), 70) or "--" for own in below.values()]
        columns.append(("Above", "l", listed))
        caption += r" Above: the rows with lower values (Mann--Whitney with Holm's correction, $p < 0.05$)."
    return _tables(caption, *_blocks(columns))


def _standings(ranks: Ranks) -> list[str]:
    standings = ranks.configurations
    caption = _text(
        f"Mean ranks in {in_sentence(ranks.measure)} over {ranks.ranked_problems} problems; 1 is best."
    )
    if ranks.friedman and ranks.critical_difference:
        caption += (
            rf" Friedman's $\chi^2 = {ranks.friedman.statistic:.2f}$,"
            rf" $p =$ {_math(f'{ranks.friedman.p:.2g}')};"
            rf" Nemenyi's critical difference at the 5\% level is ${ranks.critical_difference:.2f}$."
        )
    columns: list[Column] = [
        (r"\#", "r", [str(place) for place in range(1, len(standings) + 1)]),
        ("Configuration", "l", [_name(each.label, 32) for each in standings]),
        (
            "Mean rank",
            "r",
            ["--" if each.mean_rank is None else f"${each.mean_rank:.2f}$" for each in standings],
        ),
        ("Median", "r", [_number(each.median) for each in standings]),
        ("Nodes", "r", [_math(number(each.median_length)) for each in standings]),
    ]
    if any(each.judged for each in standings):
        columns.append(("Law", "r", [f"{each.recovered}/{each.judged}" for each in standings]))
        caption += " Law: runs that recovered the true formula."
    if ranks.pairs and ranks.ranked_problems:
        leader = min(standings, key=lambda each: each.mean_rank or 0).label
        records = {d.second: (d.losses, d.ties, d.wins) for d in ranks.pairs if d.first == leader}
        records |= {d.first: (d.wins, d.ties, d.losses) for d in ranks.pairs if d.second == leader}
        cells = ["/".join(map(str, records.get(each.label, ()))) or "--" for each in standings]
        columns.append(("W/T/L", "r", cells))
        caption += _text(f" W/T/L: wins, ties and losses against {leader}.")
    return _tables(caption, *_blocks(columns))


def _medians(ranks: Ranks) -> list[str]:
    caption = _text(
        f"Median {in_sentence(ranks.measure)} on each problem, the best in bold. The columns are the"
        " configurations, numbered as in the table of mean ranks."
    )
    best = [min((cell.rank for cell in row.cells if cell.rank), default=0) for row in ranks.problems]

    def cells(column: int) -> list[str]:
        own = [row.cells[column] for row in ranks.problems]
        return [
            rf"{{\boldmath{_number(cell.median)}}}" if cell.rank == rank else _number(cell.median)
            for cell, rank in zip(own, best, strict=True)
        ]

    problems = ("Problem", "l", [_name(row.problem, 32) for row in ranks.problems])
    columns = [(str(place + 1), "r", cells(place)) for place in range(len(ranks.configurations))]
    return [table for block in _blocks([problems, *columns]) for table in _tables(caption, block)]
