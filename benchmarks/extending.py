"""What plug-ins and ancestry cost: `python benchmarks/extending.py`.

All figures are CPU time. The contestants take turns generation by generation, so that they share the
machine's moods.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from evoscope_engine import AlpsGP, Problem, Search, StandardGP, plugins, warm_up
from evoscope_engine.forests import forest_from_json
from evoscope_engine.formulas.tree import rebuilt
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.threads import cores

plugins.function("soft", "a / (1 + abs(a))")
own_seconds: list[float] = []


@plugins.selector("numpy_tournament")
def numpy_tournament(population, count, random, *, size: int = 5):
    began = time.process_time()
    picks = random.integers(len(population), size=(count, size))
    winners = picks[np.arange(count), population.quality()[picks].argmax(axis=1)]
    own_seconds.append(time.process_time() - began)
    return winners


def in_turns(contestants: list[Callable[[], object]], rounds: int) -> list[float]:
    """Return each contestant's milliseconds for a call."""
    seconds = np.zeros(len(contestants))
    for turn in range(rounds):
        for place in np.roll(np.arange(len(contestants)), turn):
            began = time.process_time()
            contestants[place]()
            seconds[place] += time.process_time() - began
    return (1e3 * seconds / rounds).tolist()


def written_out(name: str, *children: object) -> list[object]:
    return ["div", children[0], ["add", 1.0, ["abs", children[0]]]] if name == "soft" else [name, *children]


def function(problem: Problem) -> None:
    search = Search(problem, StandardGP(functions=["add", "mul", "soft"], generations=5, max_depth=7), 1)
    list(search)
    trees, rows = search.population().to_json(), problem.train_rows
    evaluator = Evaluator(problem.X[:rows], problem.y[:rows])
    forests = [
        forest_from_json(each, problem.inputs)
        for each in (trees, [rebuilt(tree, function=written_out) for tree in trees])
    ]
    node, subtree = in_turns([partial(evaluator.score, forest) for forest in forests], 100)
    print(f"Scoring with a function of a formula: {node:.2f} ms, {node / subtree:.2f} times its subtree's")


def selector(problem: Problem) -> None:
    """Both select from and breed the same population, so that their trees are alike."""
    algorithm = StandardGP(generations=50, similarity_every=0)
    list(search := Search(problem, algorithm, 1))
    checkpoint, longer = search.checkpoint(), algorithm.changed(generations=51)
    rivals = [longer, longer.changed(selector="numpy_tournament")]
    steps = [iter([Search.resume(problem, each, checkpoint) for _ in range(100)]) for each in rivals]
    own_seconds.clear()
    compiled, python = in_turns([lambda own=own: next(own).step() for own in steps], 100)
    own = 1e3 * np.mean(own_seconds)
    print(f"A generation: {compiled:.2f} ms built in, {python:.2f} ms with a Python selector of {own:.2f} ms")


def ancestry(problem: Problem, algorithm: StandardGP | AlpsGP) -> None:
    searches = [Search(problem, algorithm, 1, trace=trace) for trace in (True, False, False)]
    # Without a seed to repeat it by, a search keeps no family tree and no ancestry series.
    object.__setattr__(searches[2]._at, "seed", None)
    traced, series, bare = in_turns([search.step for search in searches], algorithm.generations + 1)
    told, replayed = (each / 1e3 for each in in_turns([search.ancestry for search in searches[:2]], 1))
    print(
        f"{algorithm.title}, {bare:.2f} ms a generation: the series add {series / bare - 1:.1%}, with tracing"
        f" {traced / bare - 1:.1%}; the story takes {told:.2f} s, or {replayed:.1f} s by a replay"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problem", default="poly10")
    parser.add_argument("--generations", type=int, default=1000)
    options = parser.parse_args()
    warm_up()
    chosen = Problem.builtin(options.problem)
    with cores(1):
        function(chosen)
        selector(chosen)
        for kind in (StandardGP, AlpsGP):
            ancestry(chosen, kind(generations=options.generations))
