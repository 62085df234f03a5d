"""What a comparison calls its problems and algorithms, which may come from several experiments."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evoscope.experiments.naming import problem_names, told_apart
from evoscope.experiments.variants import setting_phrases
from evoscope.runs.profile import profile_of
from evoscope.storage.models import Configuration, Experiment


class Names(NamedTuple):
    problem: str
    algorithm: str


def data_key(configuration: Configuration) -> tuple[str, bool]:
    """Problems are the same where their rows, split and target changes are, whatever they are called."""
    return configuration.problem["data_hash"], configuration.problem.get("resplit", False)


def names_of(configurations: Sequence[Configuration], experiments: Sequence[Experiment]) -> dict[int, Names]:
    """By configuration. No two on one problem share the name of their algorithm."""
    firsts = {data_key(each): each for each in reversed(configurations)}
    if len(experiments) == 1:
        problems = [each.problem_label for each in firsts.values()]
        algorithms = [each.algorithm_label for each in configurations]
    else:
        problems = problem_names([each.problem for each in firsts.values()])
        algorithms = _by_settings(configurations)
    problem_of = {
        key: name
        + " with target changes" * bool(first.problem.get("schedule") and "target changes" not in name)
        for (key, first), name in zip(firsts.items(), problems, strict=True)
    }
    # Where an experiment has the same data twice, the first keeps the names that its other problems have.
    originals: dict[object, Configuration] = {}
    for place, each in enumerate(configurations):
        if originals.setdefault((each.experiment_id, data_key(each), each.algorithm_label), each) is not each:
            algorithms[place] += f" ({each.problem_label})"
    origins = dict(zip((each.id for each in experiments), _experiment_names(experiments), strict=True))
    for origin in (
        lambda each: origins[each.experiment_id],
        lambda each: each.algorithm_label,
        lambda each: f"configuration {each.id}",
    ):
        bearers = Counter(zip(map(data_key, configurations), algorithms, strict=True))
        shared = {name for (_, name), count in bearers.items() if count > 1}
        algorithms = [
            f"{name} ({origin(each)})" if name in shared else name
            for each, name in zip(configurations, algorithms, strict=True)
        ]
    return {
        each.id: Names(problem_of[data_key(each)], name)
        for each, name in zip(configurations, algorithms, strict=True)
    }


def _by_settings(configurations: Sequence[Configuration]) -> list[str]:
    """A stored label names only what differs within its own experiment."""
    entrants = {(each.experiment_id, each.algorithm_label): each for each in configurations}
    profiles = [profile_of(each) for each in entrants.values()]
    names = told_apart(
        [profile.label or profile.title for profile in profiles],
        [{setting.name: setting.value for setting in profile.settings} for profile in profiles],
    )
    named = dict(zip(entrants, names, strict=True))
    return [named[each.experiment_id, each.algorithm_label] for each in configurations]


def _experiment_names(experiments: Sequence[Experiment]) -> list[str]:
    counts = Counter(each.name for each in experiments)
    return [each.name if counts[each.name] == 1 else f"experiment {each.id}" for each in experiments]


def full(configurations: Sequence[Configuration], names: Mapping[int, Names]) -> dict[int, str]:
    several = len({data_key(each) for each in configurations}) > 1
    return {
        each.id: " · ".join(names[each.id]) if several else names[each.id].algorithm
        for each in configurations
    }


def short(configurations: Sequence[Configuration], names: Mapping[int, Names]) -> dict[int, str]:
    """Without the problem's name and, in a sweep of one algorithm, without the algorithm's."""
    swept = {each.id: ", ".join(setting_phrases(each.swept)) for each in configurations}
    one_experiment = len({each.experiment_id for each in configurations}) == 1
    rests = {names[key].algorithm.removesuffix(words) for key, words in swept.items()}
    if one_experiment and all(swept.values()) and len(rests) == 1 < len(swept):
        return {key: words[0].upper() + words[1:] for key, words in swept.items()}
    return {each.id: names[each.id].algorithm for each in configurations}
