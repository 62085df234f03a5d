"""What `evoscope fit` prints about the formula that it found."""

from collections.abc import Iterator, Sequence
from textwrap import fill

from evoscope.analysis.models.words import constant_text, measure_text, measure_title
from evoscope.base.wording import number, score
from evoscope_engine.assessment.accuracy import PartErrors
from evoscope_engine.assessment.standard_errors import Constant
from evoscope_engine.assessment.trust import Trust
from evoscope_engine.formulas.text import formula_text, name_text, visible
from evoscope_engine.model import Model

_WIDTH = 100


def report(model: Model, trust: Trust, front: Sequence[Model]) -> str:
    doubts = [fill(visible(f"Warning: {concern.message}"), _WIDTH) for concern in trust.concerns]
    blocks = [
        [visible(f"{name_text(model.target)} = {_formula(model)}")],
        *_category_tables(model, trust.constants),
        doubts,
        _constants(trust.constants),
        _front(front, model),
        [fill(visible(trust.loss_words), _WIDTH)] if trust.loss_words else [],
        _errors(trust.errors),
    ]
    # A plain hyphen survives every encoding, and other programs read it as a minus.
    return "\n\n".join("\n".join(block) for block in blocks if block).replace("−", "-")


def _formula(model: Model) -> str:
    return formula_text(model.tree, 6, model.variable_ranges)


def _aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            cell.ljust(width) if place in left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _category_tables(model: Model, constants: Sequence[Constant]) -> Iterator[list[str]]:
    known = {(constant.name, constant.level): constant for constant in constants}
    for column, levels in model.categories.items():
        names = [name for name, constant in model.constants.items() if constant.column == column]
        rows = [
            [
                level,
                *(
                    constant_text(known[name, level]) + _mark(known[name, level])
                    if (name, level) in known
                    else number(model.constants[name].values[level], 6)
                    for name in names
                ),
            ]
            for level in levels
        ]
        yield _aligned([[column, *names], *rows], left=range(len(names) + 1))


def _mark(constant: Constant) -> str:
    return "" if constant.fixed else " (not fixed by the data)"


def _constants(constants: Sequence[Constant]) -> list[str]:
    plain = [f"  {constant_text(each)}{_mark(each)}" for each in constants if each.name is None]
    return ["Constants, with their standard errors:", *plain] if plain else []


def _front(front: Sequence[Model], chosen: Model) -> list[str]:
    def values(model: Model) -> str:
        return "".join(
            f"; {name} = " + ", ".join(f"{value:.6g} ({level})" for level, value in constant.values.items())
            for name, constant in model.constants.items()
        )

    rows = [
        [
            f"{model.size}{'*' if model.tree == chosen.tree else ''}",
            *map(score, (model.train_r2, model.validation_r2, model.test_r2)),
            _formula(model) + values(model),
        ]
        for model in front
    ]
    heads = ["nodes", "training R²", "validation R²", "test R²", "formula (* is the one chosen)"]
    return _aligned([heads, *rows], left=(0, 4)) if rows else []


def _errors(parts: Sequence[PartErrors]) -> list[str]:
    titles = ["R²", "RMSE", *filter(None, [measure_title(parts[0])])]
    rows = [["", "rows", *titles, *(f"linear {title}" for title in titles)]]
    for part in parts:
        rows.append([part.part, number(part.rows)])
        for errors in (part.model, part.linear):
            rows[-1] += [score(errors.r2), number(errors.rmse), measure_text(errors.error, part)][
                : len(titles)
            ]
    return _aligned(rows)
