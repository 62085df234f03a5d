"""Short names for long column headings, so that a formula and its charts stay readable."""

import re
from collections import Counter
from dataclasses import replace

from evoscope.storage.models import Run
from evoscope_engine.formulas.text import name_text
from evoscope_engine.formulas.tree import rebuilt
from evoscope_engine.model import Model

LONG_NAME = 24


def short_names(run: Run) -> dict[str, str]:
    """Map each column to its name, cut before any bracket if it is long and stays unlike all others."""
    names = [*run.configuration.problem["inputs"], run.configuration.problem["target"]]
    stems = {name: re.split(r"[(\[]", name)[0].strip() or name for name in names}
    uses = Counter(stems.values())
    return {name: stem if len(name) > LONG_NAME and uses[stem] == 1 else name for name, stem in stems.items()}


def spellings(run: Run) -> dict[str, str]:
    """Map each short name to the full one, so that it can be typed as it is shown."""
    return {short: name for name, short in short_names(run).items() if short != name}


def in_short(formula: str, names: dict[str, str]) -> str:
    """A name that is cut has a bracket, so it stands in quotes and is no part of another."""
    for name, short in names.items():
        if short != name:
            formula = formula.replace(name_text(name), name_text(short))
    return formula


def renamed(model: Model, names: dict[str, str]) -> Model:
    return replace(
        model,
        tree=rebuilt(model.tree, variable=lambda name, weight: {names.get(name, name): weight}),
        inputs=tuple(names[name] for name in model.inputs),
        target=names[model.target],
        ranges={names[name]: ends for name, ends in model.ranges.items()},
        constants={name: replace(each, column=names[each.column]) for name, each in model.constants.items()},
    )
