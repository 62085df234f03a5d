"""Expanding algorithms x sweep, and naming the results by what tells them apart."""

import itertools
import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from evoscope.base.validation import plain_message
from evoscope.experiments.spec import MAX_CONFIGURATIONS, MAX_RUNS, DatasetSpec, ExperimentSpec
from evoscope_engine.algorithms import ALGORITHMS, BaseAlgorithm
from evoscope_engine.errors import InputError

MAX_NAMED_SETTINGS = 3


@dataclass(frozen=True)
class Variant:
    label: str
    algorithm: BaseAlgorithm
    swept: dict[str, Any]
    position: int


def variants_of(spec: ExperimentSpec) -> list[Variant]:
    uploaded = all(isinstance(problem, DatasetSpec) for problem in spec.problems)
    algorithms = spec.algorithms or [ALGORITHMS["fit" if uploaded else "sgp"].model_validate({})]
    count = len(spec.single_problems()) * len(algorithms) * math.prod(map(len, spec.sweep.values()))
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"This makes {count:,} configurations; the limit is {MAX_CONFIGURATIONS:,}.", "sweep"
        )
    if count * len(spec.seeds) > MAX_RUNS:
        raise InputError(f"This makes {count * len(spec.seeds):,} runs; the limit is {MAX_RUNS:,}.", "seeds")
    for name, values in spec.sweep.items():
        if len({_key(value) for value in values}) < len(values):
            raise InputError(f"The sweep lists a value of {name} twice.", f"sweep.{name}")

    variants = []
    for position, (algorithm, label) in enumerate(zip(algorithms, _labels(algorithms, spec), strict=True)):
        own = [
            _variant(algorithm, label, dict(zip(spec.sweep, combination, strict=True)), position)
            for combination in itertools.product(*spec.sweep.values())
        ]
        for name in spec.sweep:
            _require_swept_effect(name, own)
        _require_effect(_given(algorithm, spec), [each.algorithm for each in own], f"algorithms.{position}")
        _require_changes_reached(spec, own)
        variants += own
    return variants


def changed(algorithm: BaseAlgorithm, settings: dict[str, Any], field: str) -> BaseAlgorithm:
    """The algorithm with some settings replaced; a refusal names the setting under `field`."""
    varied = _with(algorithm, settings, field)
    before, after = algorithm.flat_settings(), varied.flat_settings()
    names = [name for name in settings if name != "label"]
    names = [n for n in names if (full := varied.full_name(n)) is None or before.get(full) != after[full]]
    _require_effect(names, [varied], field)
    return varied


def setting_phrases(settings: dict[str, Any]) -> list[str]:
    def words(value: Any) -> str:
        if isinstance(value, dict):
            own = setting_phrases({name: each for name, each in value.items() if name != "name"})
            return f"{value.get('name', '')} ({', '.join(own)})" if own else str(value.get("name", ""))
        if isinstance(value, list):
            return " ".join(map(words, value)) or "none"
        return "none" if value is None else str(value)

    return [f"{name.replace('_', ' ').replace('.', ' ')} {words(value)}" for name, value in settings.items()]


def distinct(labels: Sequence[str]) -> list[str]:
    """Number the labels that occur more than once."""
    counts, seen = Counter(labels), Counter[str]()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label} ({seen[label]})" if counts[label] > 1 else label)
    return numbered


def _with(algorithm: BaseAlgorithm, settings: dict[str, Any], field: str) -> BaseAlgorithm:
    """Replace settings, leaving out those of components that are not chosen."""
    for name in settings:
        if name == "kind" or name.split(".")[0] not in type(algorithm).model_fields:
            raise InputError(f"{algorithm.title} has no setting {name!r} to vary.", f"{field}.{name}")
    plain = {name: value for name, value in settings.items() if "." not in name}
    trying = plain
    try:
        algorithm = algorithm.changed(**plain)
        for name in settings:
            if "." in name and algorithm.full_name(name):
                trying = {name: settings[name]}
                algorithm = algorithm.changed(**trying)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] and first["loc"][0] in trying else next(iter(trying))
        shown = repr(settings[name])[:100]
        raise InputError(
            f"{algorithm.title} with {name} = {shown}: {plain_message(first)}", f"{field}.{name}"
        ) from None
    return algorithm


def _variant(algorithm: BaseAlgorithm, label: str, combination: dict[str, Any], position: int) -> Variant:
    varied = _with(algorithm, combination, "sweep")
    whole, flat = varied.model_dump(mode="json"), varied.flat_settings()
    swept = {}
    for name, asked in combination.items():
        # A component with settings of its own is told from its siblings by all of them.
        known = whole if isinstance(asked, dict | list) and name in whole else flat
        swept[name] = known.get(varied.full_name(name) or "", asked)
        if isinstance(asked, dict) and isinstance(swept[name], str) and len(asked) > 1:
            swept[name] = asked
    phrases = [
        phrase + " (no effect)" * bool(_why_idle(varied, name))
        for name, phrase in zip(swept, setting_phrases(swept), strict=True)
    ]
    return Variant(", ".join([label, *phrases]), varied, swept, position)


def _why_idle(algorithm: BaseAlgorithm, name: str) -> str | None:
    full_name = algorithm.full_name(name)
    if full_name is None:
        return "no chosen component has such a setting" if "." in name else "it only names the algorithm"
    return algorithm.idle_settings().get(full_name.split(".")[0])


def _given(algorithm: BaseAlgorithm, spec: ExperimentSpec) -> list[str]:
    """The settings that differ from their defaults, and that the sweep does not replace."""
    fields, flat = type(algorithm).model_fields, algorithm.model_dump(mode="json", exclude={"kind", "label"})
    swept = {algorithm.full_name(name) for name in spec.sweep}
    defaults = {
        name: to_jsonable_python(fields[name].get_default(call_default_factory=True)) for name in flat
    }
    return [name for name, value in flat.items() if name not in swept and value != defaults[name]]


def _require_effect(names: Collection[str], configurations: Sequence[BaseAlgorithm], field: str) -> None:
    for name in names:
        if all(_why_idle(each, name) for each in configurations):
            first = configurations[0]
            raise InputError(
                f"{name} has no effect in {first.title}, as {_why_idle(first, name)}.", f"{field}.{name}"
            )


def _require_swept_effect(name: str, variants: Sequence[Variant]) -> None:
    """Among configurations that differ only in this setting, some must really differ."""
    _require_effect([name], [variant.algorithm for variant in variants], "sweep")
    rivals = defaultdict(list)
    for variant in variants:
        rivals[_key(variant.swept | {name: None})].append(variant.algorithm)
    if all(
        len(group) > 1 and len({_key(each.effective_settings()) for each in group}) == 1
        for group in rivals.values()
    ):
        raise InputError(
            f"With its other settings, {variants[0].algorithm.title} gives the same run for all these values"
            f" of {name}.",
            f"sweep.{name}",
        )


def _require_changes_reached(spec: ExperimentSpec, variants: Sequence[Variant]) -> None:
    last = max(variant.algorithm.last_generation() for variant in variants)
    for position, problem in spec.single_problems():
        for place, change in enumerate(problem.schedule):
            if change.generation > last:
                raise InputError(
                    f"{variants[0].algorithm.title} stops by generation {last:,}, before this change at"
                    f" generation {change.generation:,}. Let it run longer, or change the target earlier.",
                    f"problems.{position}.schedule.{place}.generation",
                )


def _labels(algorithms: Sequence[BaseAlgorithm], spec: ExperimentSpec) -> list[str]:
    """Name each algorithm by its label, or else by the settings in effect that its siblings do not share."""
    settings = [
        {name: value for name, value in each.flat_settings().items() if not _why_idle(each, name)}
        for each in algorithms
    ]
    labels = []
    for algorithm, own in zip(algorithms, settings, strict=True):
        siblings = [
            theirs for other, theirs in zip(algorithms, settings, strict=True) if other.kind == algorithm.kind
        ]
        swept = {algorithm.full_name(name) for name in spec.sweep}
        differing = [
            (name, value)
            for name, value in own.items()
            if name not in swept and any(sibling.get(name, value) != value for sibling in siblings)
        ]
        phrases = setting_phrases(dict(differing[:MAX_NAMED_SETTINGS]))
        labels.append(algorithm.label or ", ".join([algorithm.title, *phrases]))
    return distinct(labels)


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
