"""The results as LaTeX tables, one for each problem. They need no package."""

from collections.abc import Sequence

from evoscope.analysis.comparison.groups import measure_title
from evoscope.analysis.comparison.sections import Section
from evoscope.analysis.comparison.summary import GroupSummary
from evoscope.base.wording import UNDEFINED, score
from evoscope_engine.exports.latex import latex_text

_HEAD = r"\# & Configuration & $n$ & Median [quartiles] & Mean $\pm$ SD & Success"


def latex_tables(sections: Sequence[Section]) -> str:
    return "\n".join(map(_table, sections))


def _text(words: str) -> str:
    return latex_text(words).replace("\\ ", " ")


def _number(value: float | None) -> str:
    digits, _, power = score(value).replace("−", "-").replace(",", "{,}").partition("e")
    if digits == UNDEFINED:
        return "--"
    return rf"${digits} \cdot 10^{{{int(power)}}}$" if power else f"${digits}$"


def _table(section: Section) -> str:
    summary = section.summary
    numbers = {group.label: place for place, group in enumerate(summary.groups, 1)}
    below: dict[str, list[int]] = {label: [] for label in numbers}
    for pair in summary.tests.pairs:
        if pair.significant:
            higher, lower = (pair.first, pair.second) if pair.a12 > 0.5 else (pair.second, pair.first)
            below[higher].append(numbers[lower])
    tested = bool(summary.tests.pairs) and not summary.tests.too_few_seeds
    rows = [[str(numbers[group.label]), *_cells(group)] for group in summary.groups]
    caption = _text(
        f"{measure_title(section.groups, summary.metric)} on {summary.problem} at {section.budget}."
    )
    caption += rf" Success: runs whose best quality reached ${summary.target:.12g}$."
    if tested:
        for row, lower_ones in zip(rows, below.values(), strict=True):
            row.append(", ".join(map(str, sorted(lower_ones))) or "--")
        caption += r" Above: the rows with lower values (Mann--Whitney with Holm's correction, $p < 0.05$)."
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{rlrrrr{'l' * tested}}}",
            r"\hline",
            rf"{_HEAD}{' & Above' * tested} \\",
            r"\hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\hline",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _cells(group: GroupSummary) -> list[str]:
    spread = group.at_budget
    return [
        _text(group.label),
        str(spread.n),
        f"{_number(spread.median)} [{_number(spread.q1)}, {_number(spread.q3)}]",
        rf"{_number(spread.mean)} $\pm$ {_number(spread.deviation)}",
        f"{group.success.reached}/{group.success.of}",
    ]
