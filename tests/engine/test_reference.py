import json
from pathlib import Path

import numpy as np
import pytest

from evoscope_engine import Population, Problem
from tests.engine.definitions import mean_of_pairs
from tests.shared import shared_file


def extract():
    stored = json.loads(Path(__file__).with_name("heuristiclab_extract.json").read_text())
    return np.array(stored["inputs"]), stored["populations"]


def everything():
    table = np.loadtxt(shared_file("reference/poly10.csv"), delimiter=",", skiprows=1)
    return table[:250, :10], json.loads(shared_file("reference/heuristiclab_pairs.json").read_text())


def assert_matches(ours, theirs, tolerance):
    theirs = np.array(theirs, dtype=float)
    known = ~np.isnan(theirs)
    assert known.mean() > 0.3
    assert ours[known] == pytest.approx(theirs[known], abs=tolerance)


@pytest.mark.parametrize("source", [extract, everything])
def test_quality_and_similarities_match_heuristiclab(source):
    X, populations = source()
    x1, x2, x3, x4, x5, x6, x7, _, x9, x10 = X.T
    problem = Problem.from_arrays(X, x1 * x2 + x3 * x4 + x5 * x6 + x1 * x7 * x9 + x3 * x6 * x10)
    for reference in populations:
        population = Population.from_json(reference["trees"], problem)
        genotypic, phenotypic = population.genotypic_matrix(), population.phenotypic_matrix()

        assert population.to_json() == reference["trees"]
        assert_matches(population.quality(), reference["quality"], 1e-8)
        assert_matches(genotypic, reference["genotypic"], 1e-9)
        assert_matches(phenotypic, reference["phenotypic"], 1e-6)
        assert population.genotypic_similarity() == pytest.approx(mean_of_pairs(genotypic), abs=1e-12)
        assert population.phenotypic_similarity() == pytest.approx(mean_of_pairs(phenotypic), abs=1e-6)
