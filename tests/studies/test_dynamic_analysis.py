"""The dynamic study's statistics on made-up outcomes, against SciPy and the slow definitions."""

import numpy as np
import pytest
from scipy import stats

from evoscope.studies.dynamic import paper
from evoscope.studies.dynamic.predictors import diversity_test, rank_correlation
from evoscope.studies.dynamic.results import analyse
from evoscope.studies.dynamic.table import agreement, judged_base, winner


def outcome(errors, number=1, seed=1, **at_change):
    """`errors` has, for each bucket, each target's errors when continuing and restarting."""
    buckets = [
        {
            "lower": lower,
            "upper": upper,
            "targets": [
                {"distance": lower + place / 1e4, "constructed": False, "continued": own, "restarted": fresh}
                for place, (own, fresh) in enumerate(pairs)
            ],
        }
        for (lower, upper), pairs in zip(paper.RANGES, errors, strict=False)
    ]
    measures = dict.fromkeys(
        ["genotypic_similarity", "phenotypic_similarity", "best_error", "mean_length"], 1
    )
    return {"number": number, "seed": seed, "at_change": measures | at_change, "buckets": buckets}


@pytest.mark.parametrize(
    ("continued", "restarted", "verdict"),
    [(9, 10, "similar"), (10, 9, "similar"), (8.9, 10, "continue"), (10, 8.9, "restart"), (0, 0, "similar")],
)
def test_a_tenth_of_the_larger_error_is_little(continued, restarted, verdict):
    assert winner(continued, restarted) == verdict


def test_buckets_are_compared_in_the_papers_order():
    base = judged_base(outcome([[(1, 1)], [(2, 1)], [(1.05, 2)]], number=5), 1)

    assert base["closer_better"] == ["similar", "yes", "no"]
    assert base["paper_closer_better"] == [["similar"], ["yes"], ["no"]]
    assert [bucket["verdict"] for bucket in base["buckets"]] == ["similar", "restart", "continue"]


def test_the_papers_table_gives_the_papers_tally():
    closer = [base for base, row in paper.CLOSER_BETTER.items() if "no" not in row]
    never_continue = [base for base in closer if ("continue",) not in paper.VERDICTS[base]]

    assert (len(closer), never_continue) == (9, [8, 10, 13])
    assert paper.verdicts(1, 0.25, 0.5) == []


def test_one_outlier_turns_the_mean_but_not_the_median():
    (bucket,) = judged_base(outcome([[(1, 2)] * 19 + [(100, 2)]]), 20)["buckets"]

    assert (bucket["verdict"], bucket["median_verdict"]) == ("restart", "continue")
    assert bucket["restart_share"] == 0.05


def test_the_difference_has_a_paired_bootstrap_interval():
    random = np.random.default_rng(1)
    restarted = random.lognormal(size=100)
    continued = restarted * random.uniform(0.5, 0.9, 100)
    (bucket,) = judged_base(outcome([list(zip(continued, restarted, strict=True))]), 100)["buckets"]

    expected = stats.bootstrap(
        (continued, restarted),
        lambda a, b, axis: a.mean(axis) / b.mean(axis) - 1,
        paired=True,
        method="percentile",
        rng=random,
    ).confidence_interval
    assert (bucket["difference"]["low"], bucket["difference"]["high"]) == pytest.approx(expected, abs=0.005)


def test_agreement_skips_cells_that_either_side_lacks():
    cells = [
        ("restart", ["restart", "similar"]),
        ("continue", ["restart"]),
        ("similar", ["restart"]),
        (None, ["restart"]),
        ("restart", []),
    ]

    assert agreement(cells) == {"agree": 1, "opposite": 1, "cells": 3}


def test_stability_and_shortfalls_are_reported():
    repeats = [outcome([[(1, 2)], [(seed, 2)], []], seed=seed) for seed in (1, 2, 3)]
    results = analyse({"targets": 1, "buckets": [0.25, 0.75, 1.25]}, {1: repeats})
    cells = results["stability"]["bases"][0]["buckets"]

    assert [cell["stable"] for cell in cells] == [True, False, False]
    assert cells[1]["verdicts"] == ["continue", "similar", "restart"]
    assert results["bases"][0]["buckets"][2]["verdict"] is None
    assert results["notes"] == ["Not filled, for want of 3 targets in all: base 1 at 1.25."]


def test_rank_correlation_is_spearmans_with_ties():
    first, second = np.random.default_rng(0).integers(5, size=(2, 40)).astype(float)

    assert rank_correlation(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    assert np.isnan(rank_correlation(first, np.ones(40)))


def population(number, seed, wins, **at_change):
    return outcome([[(2, 1)] * wins + [(1, 2)] * (100 - wins)], number, seed, **at_change)


def test_similarity_is_tested_within_bases_only():
    # Phenotypic similarity only tells the bases apart; genotypic tells their populations apart.
    order = [1, 4, 2, 0, 3]
    populations = {
        base: [
            population(
                base, seed, 10 * base + seed, genotypic_similarity=seed, phenotypic_similarity=9 * base + rank
            )
            for seed, rank in enumerate(order)
        ]
        for base in range(1, 7)
    }
    tests = diversity_test(populations)["predictors"]

    assert tests["genotypic_similarity"]["verdict"] == "predicts"
    assert tests["phenotypic_similarity"]["verdict"] == "no evidence"
    assert tests["phenotypic_similarity"]["all_populations"] > 0.9
    assert (
        diversity_test({1: populations[1][:1]})["predictors"]["genotypic_similarity"]["verdict"]
        == "not tested"
    )


def test_the_permutation_test_matches_the_exact_one():
    wins, similarity = [3, 9, 4, 20, 15, 11], [0.1, 0.3, 0.2, 0.5, 0.6, 0.15]
    own = [population(1, seed, wins[seed], genotypic_similarity=similarity[seed]) for seed in range(6)]
    test = diversity_test({1: own})["predictors"]["genotypic_similarity"]

    exact = stats.permutation_test(
        (stats.rankdata(wins),),
        lambda ranks: np.corrcoef(ranks, stats.rankdata(similarity))[0, 1],
        permutation_type="pairings",
    )
    assert test["p"] == pytest.approx(exact.pvalue, abs=0.01)
    assert test["adjusted_p"] == 2 * test["p"]
