"""How often the rules of Explain fire on Poly-10, and what the views of a snapshot cost.

python benchmarks/explain.py [SEEDS]
"""

import sys
import time
from collections import Counter
from statistics import median

from threadpoolctl import threadpool_limits

from evoscope.storage.series import columns_of
from evoscope_engine import AlpsGP, OffspringSelectionGP, Problem, StandardGP
from evoscope_engine.insight.arrangement import cluster, project
from evoscope_engine.insight.explain import explain
from evoscope_engine.insight.period import Circumstances
from evoscope_engine.insight.space import pair_histogram
from evoscope_engine.insight.subtrees import trace_subtrees
from evoscope_engine.search.search import Search

PROBLEM = Problem.builtin("poly10")
ALGORITHMS = {
    "Standard GP": StandardGP(generations=300),
    "Population 30, tournament 25": StandardGP(population_size=30, tournament_size=25, generations=300),
    "Offspring selection": OffspringSelectionGP(generations=300),
    "ALPS, 100 a layer": AlpsGP(population_size=100, generations=300),
}


def count_findings(seeds: int) -> None:
    for label, algorithm in ALGORITHMS.items():
        verdicts, onsets = Counter[str](), []
        for seed in range(1, seeds + 1):
            search = Search(PROBLEM, algorithm, seed)
            series = columns_of([record.measures for record in search])
            exhausted = search.generation < algorithm.generations
            [run] = explain(series, Circumstances.of(algorithm.profile(), exhausted=exhausted))
            verdicts[run.verdict] += 1
            onsets += [f.generation or 0 for f in run.findings if (f.kind, f.status) == ("collapse", "found")]
        when = f", median generation {median(onsets):g}" if onsets else ""
        print(f"{label}: collapsed in {len(onsets)} of {seeds}{when}; {dict(verdicts)}", flush=True)


def time_views() -> None:
    for size in (500, 10_000):
        search = Search(PROBLEM, StandardGP(population_size=size, generations=30, similarity_every=0), 1)
        list(search)
        views = {
            "histogram": pair_histogram,
            "heatmap": lambda population: cluster(population, "phenotypic"),
            "map": lambda population: project(population, "phenotypic"),
            "subtrees of 40 snapshots": lambda population: trace_subtrees([population] * 40),
        }
        for name, view in views.items():
            view(search.population())
            began = time.process_time()
            view(search.population())
            print(f"{size:,} trees, {name}: {time.process_time() - began:.2f} s", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        time_views()
        count_findings(int(sys.argv[1]) if sys.argv[1:] else 20)
