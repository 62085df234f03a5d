"""The rules, on series whose story is known because it was written here."""

import numpy as np
import pytest

from evoscope_engine.insight.explain import explain
from evoscope_engine.insight.period import Circumstances

G = np.arange(201.0)
RISING = np.interp(G, [0, 200], [0.1, 0.9])


def step(at, before, after):
    return np.where(at > G, before, after)


def explained(circumstances=None, length=None, **own):
    series = {
        "generation": G,
        "best_quality": RISING,
        "genotypic_similarity": 0 * G + 0.35,
        "phenotypic_similarity": 0 * G + 0.4,
        "mean_length": 0 * G + 20,
        "best_length": 0 * G + 20,
        **own,
    }
    return explain(
        {name: values[:length] for name, values in series.items()}, circumstances or Circumstances()
    )


def found(explanation):
    return {each.kind: each.generation for each in explanation.findings if each.status == "found"}


def finding(explanation, kind):
    return next(each for each in explanation.findings if each.kind == kind)


def test_a_healthy_run_has_no_findings():
    [run] = explained(test_r2=RISING - 0.1)
    assert (run.verdict, found(run)) == ("improving", {})


@pytest.mark.parametrize(("name", "level"), [("genotypic_similarity", 0.6), ("phenotypic_similarity", 0.95)])
def test_a_collapse_with_a_stall_is_premature_unless_the_run_is_solved(name, level):
    collapse = {name: step(30, 0.2, level)}
    [stuck] = explained(best_quality=step(40, 0.2, 0.5), **collapse)
    [solved] = explained(best_quality=step(40, 0.2, 0.9999), **collapse)
    [content] = explained(Circumstances(target_quality=0.5), best_quality=step(40, 0.2, 0.5), **collapse)

    assert (stuck.verdict, found(stuck)) == ("premature", {"collapse": 30, "stall": 40})
    assert (solved.verdict, found(solved)) == ("solved", {"collapse": 30, "solved": 40})
    assert content.verdict == "solved"


def test_a_collapse_long_after_the_stall_is_not_blamed_for_it():
    [run] = explained(best_quality=step(20, 0.2, 0.5), genotypic_similarity=step(150, 0.2, 0.6))
    assert run.verdict == "stalled"


def test_a_collapse_that_passes_is_told_apart_from_the_one_that_lasts():
    early = step(10, 0.2, 0.7) - step(30, 0, 0.5)
    [run] = explained(genotypic_similarity=early, best_quality=step(40, 0.2, 0.5))
    assert (run.verdict, finding(run, "collapse").status) == ("stalled", "passed")
    assert found(explained(genotypic_similarity=early + step(120, 0, 0.5))[0]) == {"collapse": 120}


def test_layers_are_judged_over_whole_cycles_and_by_the_best_trees_length():
    series = {
        "genotypic_similarity": G % 40 / 40 * 0.8,
        "mean_length": 10 + G / 4,
        "best_quality": 0 * G + 0.5,
    }
    assert found(explained(**series)[0]).keys() == {"collapse", "stall", "bloat"}
    assert found(explained(Circumstances(cycle=40), **series)[0]) == {"stall": 0}


def test_sparse_or_absent_similarity():
    sparse = np.where(G % 25 == 0, step(60, 0.2, 0.7), np.nan)
    assert found(explained(genotypic_similarity=sparse)[0]) == {"collapse": 75}
    [run] = explained(genotypic_similarity=G * np.nan, phenotypic_similarity=G * np.nan, best_quality=0 * G)
    assert (run.verdict, finding(run, "collapse").status) == ("stalled", "unknown")
    assert "diverse" not in run.summary


def test_each_target_is_judged_alone():
    first, second = explained(
        Circumstances(unfinished=True),
        target_changed=1.0 * (G == 100),
        best_quality=step(100, step(20, 0.3, 1), RISING - 0.3),
        test_r2=step(100, 1, 0.2),
        genotypic_similarity=step(50, 0.2, 0.8),
    )
    assert (first.last, first.verdict, first.provisional) == (99, "solved", False)
    assert (second.first, second.verdict, second.provisional) == (100, "improving", True)
    assert found(second) == {"collapse": 100}
    assert "already low" in finding(second, "collapse").title


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_errors_are_judged_against_the_targets_variance(scale):
    def verdict(error):
        error = error * scale
        return explained(Circumstances(variances=[scale]), best_error=error, best_quality=-error)[0].verdict

    assert verdict(step(40, 5, 0.3)) == "stalled"
    assert verdict(step(40, 5, 1e-5)) == "solved"
    assert verdict(step(5, np.nan, 1 - RISING)) == "improving"
    assert verdict(G * np.nan) == "undecided"


def test_without_elites_the_best_so_far_counts():
    assert found(explained(best_quality=step(50, 0.2, 0.6) - step(51, 0, 0.1))[0]) == {"stall": 50}


def test_growth_counts_only_without_gain():
    assert found(explained(mean_length=10 + G / 4)[0]) == {}
    assert found(explained(mean_length=10 + G / 4, best_quality=step(50, 0.2, 0.6))[0])["bloat"] == 50


@pytest.mark.parametrize(
    ("before", "after", "fell"), [(0.6, 0.5, 1), (0.6, 0.57, 0), (0.99, 0.97, 1), (0.6, np.nan, 1)]
)
def test_a_fall_in_test_quality_is_dated_from_its_peak(before, after, fell):
    assert found(explained(test_r2=step(80, before, after))[0]) == ({"overfitting": 79} if fell else {})


@pytest.mark.parametrize("length", [1, 2, 9, 10, 20])
def test_a_young_run_is_not_judged(length):
    [run] = explained(Circumstances(unfinished=True), length, best_quality=0 * G)
    assert (run.verdict, run.provisional, found(run)) == ("undecided", True, {})


def test_an_archive_of_good_trees_is_not_a_collapse():
    [run] = explained(Circumstances(archive=True), phenotypic_similarity=0 * G + 1, best_quality=0 * G + 0.9)
    assert (run.verdict, found(run)) == ("stalled", {"stall": 0})
