"""The files and the commands that run an experiment again, and what else that takes."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evoscope import __version__
from evoscope.analysis.comparison.groups import Group, problems_of
from evoscope.analysis.comparison.outcomes import stopped_by_clock
from evoscope.base.errors import NotFound
from evoscope.base.wording import counted, in_series
from evoscope.experiments.files import to_toml
from evoscope.experiments.spec import problem_settings
from evoscope.publishing.order import Order
from evoscope.runs.profile import profile_of
from evoscope.storage.models import Configuration, Experiment, State
from evoscope_engine.problems import pmlb


@dataclass(frozen=True)
class Rerun:
    """`toml` is None where no experiment file describes the work."""

    toml: str | None
    command: str | None
    needs: list[str]
    check: str | None = None
    differences: list[str] = field(default_factory=list)


def launched(experiment: Experiment) -> list[Configuration]:
    """Those that its settings make, by problem, algorithm and swept values; not other engines'."""
    return [each for each in experiment.configurations if profile_of(each).resumable]


def experiment_toml(experiment: Experiment) -> str:
    """With every default written out, and suites as their problems, so that no later release changes it."""
    if "problems" not in experiment.spec:
        raise NotFound(f"Experiment {experiment.id} was not launched from settings that a file can hold.")
    spec, configurations = experiment.spec, launched(experiment)
    sweep = spec.get("sweep") or {}
    combinations = math.prod(map(len, sweep.values()))
    per_problem = combinations * len(spec.get("algorithms") or [None])
    whole = {
        "name": experiment.name,
        "notes": experiment.notes,
        "tags": experiment.tags,
        "seeds": spec["seeds"],
        "resplit": spec.get("resplit", False),
        "problems": [problem_settings(each.problem) for each in configurations[::per_problem]],
        "algorithms": [
            _shared([each.algorithm for each in configurations[start : start + combinations]], list(sweep))
            for start in range(0, per_problem, combinations)
        ],
        "sweep": sweep,
    }
    return f"# Written by Evoscope {__version__}, with every setting.\n{to_toml(whole)}"


def _shared(variants: Sequence[dict[str, Any]], swept: Sequence[str]) -> dict[str, Any]:
    """An algorithm's settings, without those that the sweep gives or that follow from those."""

    def unswept(value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [
                unswept(each, f"{path}.{each['name']}") if isinstance(each, dict) else each for each in value
            ]
        if isinstance(value, dict):
            return {key: each for key, each in value.items() if f"{path}.{key}" not in swept}
        return value

    first, *others = ({name: unswept(value, name) for name, value in own.items()} for own in variants)
    shared = {name: value for name, value in first.items() if all(own.get(name) == value for own in others)}
    return {name: value for name, value in shared.items() if name not in swept}


def engine_versions(groups: Sequence[Group]) -> list[str]:
    ours = (run for group in groups if group.profile.resumable for run in group.runs)
    return sorted({each["engine_version"] for run in ours for each in run.attempts})


def plugin_hashes(groups: Sequence[Group]) -> dict[str, str]:
    """The plug-ins that the runs used, by the name of their file. One that changed meanwhile has several."""
    used: dict[tuple[str, str], None] = {}
    for group in groups:
        ran = [
            pair for run in group.runs for each in run.attempts for pair in each.get("plugins", {}).items()
        ]
        used |= dict.fromkeys(ran or [(each.name, each.hash) for each in group.profile.plugins])
        if plugin := group.configuration.problem.get("plugin"):
            used[plugin["name"], plugin["hash"]] = None
    latest = dict(used.keys())
    return {
        f"plugins/{'' if latest[name] == digest else f'earlier/{digest[:12]}/'}{name}.py": digest
        for name, digest in used
    }


def rerun_of(experiment: Experiment, groups: Sequence[Group], order: Order) -> Rerun:
    if "problems" not in experiment.spec:
        if experiment.study:
            command = f"evoscope reproduce {shlex.quote(experiment.study)} --out study"
            return Rerun(None, command, ["The study's settings, where they were changed from its defaults."])
        if experiment.configurations and not launched(experiment):
            return Rerun(None, None, ["These runs were reported by another engine: run its script again."])
        return Rerun(
            None, None, ["This is a fork: run its parent again, and fork that at the same generation."]
        )

    problems = [configuration.problem for configuration in launched(experiment)]
    tables = {problem["dataset"]: problem["name"] for problem in problems if "dataset" in problem}
    with_tables = "".join(f" --table {key}=PATH" for key in tables)
    plugins = [name for name in plugin_hashes(groups) if "/earlier/" not in name]
    command = f"evoscope run experiment.toml{with_tables}"
    command += "".join(f" --plugin {shlex.quote(name)}" for name in plugins)
    command += " --view view.toml --bundle again.zip" * bool(groups)
    check = f"evoscope verify experiment-{experiment.id}.zip{with_tables}{' --load-plugins' * bool(plugins)}"
    needs = _needs(problems, tables, groups, bool(plugins))
    return Rerun(
        experiment_toml(experiment),
        command,
        needs,
        check if groups else None,
        _differences(experiment, groups, order),
    )


def _needs(
    problems: Sequence[dict[str, Any]], tables: dict[int, str], groups: Sequence[Group], plugins: bool
) -> list[str]:
    needs = [
        f"The table “{name}”, which is not in the bundle. The file calls it data set {key}, a number that"
        f" means this table on this server alone. Put its path in place of PATH in --table {key}=PATH."
        for key, name in tables.items()
    ]
    builtin = [problem.get("builtin", "") for problem in problems]
    versions = in_series(engine_versions(groups), "or")
    possible = {
        "The same file for each table. It is read with the corrections in view.toml, and the data hashes in"
        " runs.csv show whether its rows are the same.": tables,
        "The Tower data, which is downloaded on first use or read from EVOSCOPE_TOWER_SOURCE.": "tower"
        in builtin,
        "PMLB's tables, which are downloaded on first use or read from EVOSCOPE_PMLB_SOURCE.": any(
            name.startswith(pmlb.PREFIX) for name in builtin
        ),
        "The plug-ins. They are Python, and run with your rights: read them before you load them.": plugins,
        f"Engine version {versions}. With another, single runs can differ.": versions,
    }
    return needs + [words for words, applies in possible.items() if applies]


def _differences(experiment: Experiment, groups: Sequence[Group], order: Order) -> list[str]:
    """Why running the whole experiment anew would not give this bundle's numbers."""
    if not groups:
        return []
    ours = [group for group in groups if group.profile.resumable]
    runs = [run for group in ours for run in group.runs]
    offered = experiment.configurations if order.problem is None else problems_of(experiment)[order.problem]
    chosen = {*(order.configurations or (each.id for each in offered))} & {
        each.id for each in launched(experiment)
    }
    deleted = len(chosen) * len(experiment.spec["seeds"]) - len(runs)
    short = sum(run.state != State.FINISHED for run in runs)
    others = in_series(list(dict.fromkeys(group.algorithm for group in groups if group not in ours)))
    possible = {
        f"It makes the {counted(deleted, 'deleted run')} too, so n and p will differ.": deleted > 0,
        f"It finishes the {counted(short, 'run')} that had not finished, so n and p will differ.": short,
        "Runs that stop on a time limit stop at other generations.": any(map(stopped_by_clock, runs)),
        "CPU times differ, and with them whatever is compared at a budget of CPU seconds.": runs,
        f"It lacks the runs of {others}, which another engine reported. No command repeats those.": others,
        "A plug-in changed between these runs, and only its last source is loaded.": any(
            "/earlier/" in name for name in plugin_hashes(groups)
        ),
    }
    return [words for words, applies in possible.items() if applies]
