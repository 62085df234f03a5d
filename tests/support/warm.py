"""Compile every kernel once, before the test processes start and each would do it for itself."""

from evoscope_engine import ALGORITHMS, Search, warm_up
from tests.engine.definitions import small_problem

if __name__ == "__main__":
    warm_up()
    for algorithm in ALGORITHMS.values():
        search = Search(small_problem(), algorithm(generations=2))
        list(search)
        search.model()
