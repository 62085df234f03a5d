"""Expanding algorithms x sweep, and naming the results by what tells them apart."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from evoscope.experiments.spec import MAX_CONFIGURATIONS, MAX_RUNS, DatasetSpec, ExperimentSpec
from evoscope_engine.algorithms import ALGORITHMS, Algorithm
from evoscope_engine.errors import InputError

MAX_NAMED_SETTINGS = 3


@dataclass(frozen=True)
class Variant:
    label: str
    algorithm: Algorithm
    swept: dict[str, Any]
    position: int


def variants_of(spec: ExperimentSpec) -> list[Variant]:
    uploaded = all(isinstance(problem, DatasetSpec) for problem in spec.problems)
    algorithms: Sequence[Algorithm] = spec.algorithms or [
        ALGORITHMS["fit" if uploaded else "sgp"].model_validate({})
    ]
    count = len(spec.problems) * len(algorithms) * math.prod(map(len, spec.sweep.values()))
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"This makes {count:,} configurations; the limit is {MAX_CONFIGURATIONS:,}.", "sweep"
        )
    if count * len(spec.seeds) > MAX_RUNS:
        raise InputError(f"This makes {count * len(spec.seeds):,} runs; the limit is {MAX_RUNS:,}.", "seeds")
    for name, values in spec.sweep.items():
        if any(value in values[:place] for place, value in enumerate(values)):
            raise InputError(f"The sweep lists a value of {name} twice.", f"sweep.{name}")

    labels = distinct([_label(algorithm, algorithms, spec) for algorithm in algorithms])
    variants = []
    for position, (algorithm, label) in enumerate(zip(algorithms, labels, strict=True)):
        for combination in itertools.product(*spec.sweep.values()):
            varied = changed(algorithm, dict(zip(spec.sweep, combination, strict=True)), "sweep")
            swept = varied.model_dump(mode="json", include=set(spec.sweep))
            variants.append(Variant(", ".join([label, *setting_phrases(swept)]), varied, swept, position))
    return variants


def changed(algorithm: Algorithm, settings: dict[str, Any], field: str) -> Algorithm:
    """The algorithm with some settings replaced; a refusal names the setting under `field`."""
    for name in settings:
        if name == "kind" or name not in type(algorithm).model_fields:
            raise InputError(f"{algorithm.title} has no setting {name!r} to vary.", f"{field}.{name}")
    try:
        return type(algorithm).model_validate(algorithm.model_dump(exclude_unset=True) | settings)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] and first["loc"][0] in settings else next(iter(settings))
        message = first["msg"].removeprefix("Value error, ")
        raise InputError(
            f"{algorithm.title} with {name} = {settings[name]!r}: {message}", f"{field}.{name}"
        ) from None


def setting_phrases(settings: dict[str, Any]) -> list[str]:
    def words(value: Any) -> str:
        return (
            " ".join(map(words, value))
            if isinstance(value, list)
            else "none"
            if value is None
            else str(value)
        )

    return [f"{name.replace('_', ' ')} {words(value)}" for name, value in settings.items()]


def distinct(labels: Sequence[str]) -> list[str]:
    """Number the labels that occur more than once."""
    counts, seen = Counter(labels), Counter[str]()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label} ({seen[label]})" if counts[label] > 1 else label)
    return numbered


def _label(algorithm: Algorithm, everyone: Sequence[Algorithm], spec: ExperimentSpec) -> str:
    siblings = [other.model_dump(mode="json") for other in everyone if other.kind == algorithm.kind]
    differing = [
        (name, value)
        for name, value in algorithm.model_dump(mode="json").items()
        if name not in spec.sweep and any(sibling[name] != value for sibling in siblings)
    ]
    return ", ".join([algorithm.title, *setting_phrases(dict(differing[:MAX_NAMED_SETTINGS]))])
