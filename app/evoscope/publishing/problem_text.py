"""A stored problem in words, with all that it takes to make its rows again."""

from collections.abc import Iterator
from typing import Any

from evoscope.base.wording import counted, in_series
from evoscope_engine.problems.benchmarks import MOST_TEST_ROWS

Description = dict[str, Any]


def problem_text(name: str, problem: Description) -> str:
    sizes = [counted(len(problem["inputs"]), "input"), counted(problem["train_rows"], "training row")]
    sizes.append(counted(problem["test_rows"], "test row") if problem["test_rows"] else "no test rows")
    facts = [", ".join(sizes)]
    for key, describe in (("builtin", _builtin), ("dataset", _table), ("formula", _formula)):
        facts += describe(problem) if key in problem else ()
    if problem.get("resplit"):
        drawn = "split" if "dataset" in problem else "drawn or split"
        facts.append(f"rows {drawn} anew for each seed, alike for all algorithms")
    facts += map(_change, sorted(problem.get("schedule") or (), key=lambda step: step["generation"]))
    return f"{name} ({'; '.join(facts)})"


def _builtin(problem: Description) -> Iterator[str]:
    plugin = problem.get("plugin")
    source = (
        f"of the plug-in {plugin['name']} with the SHA-256 {plugin['hash']}" if plugin else "in the catalogue"
    )
    yield f"problem {problem['builtin']} {source}" + (
        f": {problem['about'].rstrip('.')}" if "about" in problem else ""
    )
    if problem.get("resplit") and problem["test_rows"] == MOST_TEST_ROWS:
        yield "the test rows are a random sample of that grid"
    if noise := problem.get("noise"):
        yield (
            f"normal noise on the training rows, with a standard deviation of {noise:.12g} times their"
            " root mean square"
        )


def _table(problem: Description) -> Iterator[str]:
    yield f"target {problem['target']}, from {in_series(problem['inputs'])}"
    if categories := problem.get("categories"):
        yield f"{in_series(categories)} taken as categories"
    if problem.get("weights"):
        yield f"rows weighted by {problem['weights']}"
    if problem.get("uncertainty"):
        yield f"rows weighted by the inverse square of {problem['uncertainty']}"
    if problem["test_rows"]:
        at_random = problem["split"] == "random"
        yield (
            f"test rows drawn at random with split seed {problem['split_seed']}"
            if at_random
            else "the last rows test"
        )
    yield from (note.rstrip(".") for note in problem.get("notes", ()))


def _formula(problem: Description) -> Iterator[str]:
    ranges = [f"{name} in [{low:.12g}, {high:.12g}]" for name, (low, high) in problem["ranges"].items()]
    yield f"{problem['target']} = {problem['formula']}, with {in_series(ranges)}"
    if problem["sampling"] == "grid":
        yield "training rows on an even grid" + ", test rows uniform at random" * bool(problem["test_rows"])
    else:
        yield "rows uniform at random"
    yield f"data seed {problem['seed']}"
    if noise := problem["noise"]:
        yield f"normal noise {noise:.12g} times the target's standard deviation, on all rows"


def _change(step: Description) -> str:
    target = step.get("formula") or (f"the column {step['column']}" if step.get("column") else "a new one")
    response = {
        "continue": "the population was kept",
        "restart": "the population was replaced with random trees",
        "reseed": f"the worst {100 * step.get('share', 0):.12g}% were replaced with random trees",
    }[step["response"]]
    return f"from generation {step['generation']:,} the target was {target}, and {response}"
