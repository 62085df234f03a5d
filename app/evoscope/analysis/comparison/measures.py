"""The series that a comparison can be about, and the unit in which its runs' effort is alike."""

from collections.abc import Sequence

from evoscope.analysis.comparison.curves import Axis
from evoscope.analysis.comparison.groups import Group
from evoscope_engine.errors import InputError
from evoscope_engine.measures import MEASURES, Measure, describe

SIMILARITIES = ("genotypic_similarity", "phenotypic_similarity")
MEASURED_WITH_SIMILARITY = (*SIMILARITIES, "shape_similarity", "distinct_share")
LOWER_IS_BETTER = {"best_error", "best_length", "mean_length", "invalid_share"}
# Where these are undefined the model has failed. Leaving such a run out would reward making poles.
UNDEFINED_IS_WORST = {"best_quality", "mean_quality", "best_error", "test_r2"}
_NOT_CHARTED = {"generation", "evaluations", "cpu_seconds", "reseeded", "target_changed", "recovered"}


def measure_of(groups: Sequence[Group], name: str) -> Measure:
    """A plug-in's measure is described by the runs' profiles, as the plug-in may be gone."""
    if name in MEASURES:
        return MEASURES[name]
    for group in groups:
        if own := group.profile.measures.get(name):
            return Measure(own.title, own.description)
    if name not in recorded(groups):
        raise InputError(
            f"These runs have no series {name!r}. Choose from {', '.join(offered(groups))}.", "metric"
        )
    return describe(name)


def measure_title(groups: Sequence[Group], metric: str) -> str:
    title = measure_of(groups, metric).title
    units = " or ".join(unit for name, unit in (("r2", "R²"), ("mse", "−MSE")) if name in objectives(groups))
    return f"{title} ({units})" if metric.endswith("_quality") and units else title


def lower_is_better(groups: Sequence[Group], metric: str) -> bool:
    """Another engine's own fitness has its direction in its title."""
    return metric in LOWER_IS_BETTER or "lower is better" in measure_of(groups, metric).title


def in_sentence(title: str) -> str:
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def objectives(groups: Sequence[Group]) -> set[str]:
    return {group.profile.objective for group in groups}


def recorded(groups: Sequence[Group]) -> list[str]:
    """The names in the runs' last generations, those that Evoscope knows first."""
    names = {name: None for group in groups for run in group.runs for name in run.latest or ()}
    names.pop("recovered", None)
    return [name for name in dict.fromkeys([*MEASURES, *names]) if name in names]


def offered(groups: Sequence[Group]) -> list[str]:
    """The series worth a chart: those that these runs record or will record, without clocks and flags."""
    names = set(recorded(groups))
    for group in groups:
        if group.profile.resumable:
            names |= {"best_quality", "mean_quality", "mean_length", "test_r2", *group.profile.measures}
            names |= {*SIMILARITIES} if group.profile.similarity_every else set()
    if not has_test_rows(groups):
        names.discard("test_r2")
    if not any(group.profile.similarity_every for group in groups):
        names -= set(MEASURED_WITH_SIMILARITY)
    # Each operator has four series of its own, which would bury the rest.
    operators = {operator for group in groups for operator in group.profile.operators}
    later = sorted(names, key=lambda name: (name.rpartition("_")[0] in operators, name))
    return [name for name in dict.fromkeys([*MEASURES, *later]) if name in names - _NOT_CHARTED]


def titles(groups: Sequence[Group], chosen: str) -> dict[str, str]:
    return {name: measure_of(groups, name).title for name in [*offered(groups), chosen]}


def has_test_rows(groups: Sequence[Group]) -> bool:
    return any(group.configuration.problem["test_rows"] for group in groups)


def target_changes(groups: Sequence[Group]) -> bool:
    return any(group.configuration.problem.get("schedule") for group in groups)


def fair_unit(groups: Sequence[Group]) -> Axis:
    """The unit in which an equal budget is equal effort, as far as all the runs count it."""
    if target_changes(groups):
        return "generation"
    started = [run.latest or {} for group in groups for run in group.runs if run.generation is not None]
    wished: list[Axis] = ["cpu_seconds", "evaluations"]
    for axis in wished if evaluations_differ(groups) else reversed(wished):
        if all(latest.get(axis) is not None for latest in started):
            return axis
    return "generation"


def natural_axis(groups: Sequence[Group]) -> Axis:
    """Generations, unless they cost some configurations more than others."""
    return fair_unit(groups) if generations_differ(groups) else "generation"


def evaluations_differ(groups: Sequence[Group]) -> bool:
    """Whether an evaluation is more work for some groups, as where it includes fitting the constants."""
    costs = {
        (
            None if group.profile.evaluations_comparable else group.profile.title,
            _setting(group, "constant_iterations") or 0,
        )
        for group in groups
    }
    return len(costs) > 1


def generations_differ(groups: Sequence[Group]) -> bool:
    sizes = {(group.profile.title, _setting(group, "population_size")) for group in groups}
    return len(sizes) > 1 or evaluations_differ(groups)


def _setting(group: Group, name: str) -> object:
    return next((setting.value for setting in group.profile.settings if setting.name == name), None)
