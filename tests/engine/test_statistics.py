import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from evoscope_engine.statistics import friedman, ranks
from evoscope_engine.statistics.location import mean_interval, median_interval, share_interval

quick = settings(derandomize=True, deadline=None, max_examples=30)
# Few distinct values, so that ties are common.
samples = st.lists(
    st.lists(st.integers(0, 12), min_size=2, max_size=12).map(np.float64), min_size=2, max_size=4
)


@pytest.fixture(scope="module")
def columns():
    """Column k has k defined values, anywhere among 40."""
    random = np.random.default_rng(1)
    values = np.where(np.arange(40)[:, None] < np.arange(41), random.normal(size=(40, 41)), np.nan)
    return random.permuted(values, axis=0)


def test_mean_interval_is_students(columns):
    found = np.array(mean_interval(columns)).T
    assert np.isnan(found[0]).all()
    assert found[1] == approx([np.nanmean(columns[:, 1]), np.nan, np.nan], nan_ok=True)
    for column, own in zip(columns.T[2:], found[2:], strict=True):
        values = column[~np.isnan(column)]
        assert own == approx([values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()])


def test_median_interval_is_scipys_quantile_interval(columns):
    found = np.array(median_interval(columns)).T
    assert np.isnan(found[0]).all()
    for column, own in zip(columns.T[1:], found[1:], strict=True):
        values = column[~np.isnan(column)]
        assert own == approx(
            [np.median(values), *stats.quantile_test(values).confidence_interval()], nan_ok=True
        )
    assert np.isnan(found[5, 1]) and np.isfinite(found[6, 1])


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 20), (7, 20), (20, 20)])
def test_share_interval_is_the_exact_one(successes, trials):
    assert share_interval(successes, trials) == approx(
        tuple(stats.binomtest(successes, trials).proportion_ci())
    )


@quick
@given(samples)
def test_rank_tests_match_scipy_and_the_definitions(samples):
    if np.ptp(np.concatenate(samples)):
        assert ranks.kruskal_wallis(samples) == approx(tuple(stats.kruskal(*samples)))
    tests = ranks.pair_tests(samples)
    ordered = sorted(test.p for test in tests)
    for test, (first, second) in zip(tests, itertools.combinations(samples, 2), strict=True):
        if np.ptp(np.concatenate([first, second])):
            tied = len({*first, *second}) < len(first) + len(second)
            expected = stats.mannwhitneyu(first, second, method="asymptotic" if tied else "exact")
            assert (test.u, test.p) == approx(tuple(expected))
        assert test.a12 == approx(np.mean([(a > b) + (a == b) / 2 for a in first for b in second]))
        steps = [(len(tests) - rank) * p for rank, p in enumerate(ordered) if p <= test.p]
        assert test.p_holm == approx(min(1, max(steps)))


def test_equal_samples_do_not_differ():
    same = [np.ones(10), np.ones(10)]
    assert ranks.kruskal_wallis(same) == (0, 1)
    assert ranks.pair_tests(same) == [(0, 1, 50, 1, 1, 0.5, False)]


def test_ties_do_not_make_three_seeds_enough():
    (test,) = ranks.pair_tests([np.zeros(3), np.ones(3)])
    assert test.p < 0.05 and not test.significant


@pytest.mark.parametrize("count", [2, 3, 6])
def test_seeds_needed_is_the_first_size_at_which_separate_samples_differ(count):
    def any_differ(size):
        return any(
            t.significant for t in ranks.pair_tests([100.0 * k + np.arange(size) for k in range(count)])
        )

    needed = ranks.seeds_needed(count)
    assert any_differ(needed) and not any_differ(needed - 1)
    assert needed == {2: 4, 3: 5, 6: 6}[count]


def test_effect_sizes_are_symmetric():
    named = [ranks.effect_size(a12) for a12 in (0.5, 0.42, 0.65, 0.2, 1.0)]
    assert named == ["negligible", "small", "medium", "large", "large"]


@pytest.mark.parametrize(
    ("first", "second", "method"),
    [(9, 9, "exact"), (30, 17, "exact"), (50, 50, "exact"), (5, 600, "exact"), (60, 60, "asymptotic")],
)
def test_mann_whitney_is_exact_for_as_many_seeds_as_papers_use(first, second, method):
    random = np.random.default_rng(first)
    both = [random.normal(size=first), random.normal(0.5, size=second)]
    assert ranks.pair_tests(both)[0].p == approx(stats.mannwhitneyu(*both, method=method).pvalue, rel=1e-9)


def test_more_seeds_are_never_too_few_where_fewer_were_enough():
    for count in range(2, 25):
        enough = [ranks.can_differ([size] * count) for size in range(2, 70)]
        assert enough == sorted(enough)


@quick
@given(
    st.integers(3, 6).flatmap(
        lambda k: st.lists(st.tuples(*[st.integers(0, 4)] * k), min_size=2, max_size=15)
    )
)
def test_friedman_matches_scipy(rows):
    scores = np.array(rows, dtype=float)
    found = friedman.friedman(friedman.rank_rows(scores))
    if np.ptp(scores, axis=1).any():
        assert found == approx(tuple(stats.friedmanchisquare(*scores.T)))
    else:
        assert found == (0, 1)


def test_friedman_of_two_is_the_sign_test_in_its_normal_approximation():
    statistic, p = friedman.friedman(np.array([[1.0, 2]] * 15 + [[2, 1]] * 5))
    assert (statistic, p) == approx((5, 2 * stats.norm.sf(5**0.5)))


def test_critical_differences_are_demsars():
    """Demšar (2006): the quantiles of his table 5(a), and his example of 4 algorithms on 14 data sets."""
    for count, quantile in enumerate([1.960, 2.343, 2.569, 2.728, 2.850, 2.949, 3.031, 3.102, 3.164], 2):
        found = friedman.critical_difference(count, 14) / (count * (count + 1) / 84) ** 0.5
        assert found == approx(quantile, abs=1e-3)
    assert friedman.critical_difference(4, 14) == approx(1.25, abs=0.005)
    # His figure 1(a) is at the 10% level, where the difference is 1.12.
    assert friedman.cliques([1.964, 2.0, 2.893, 3.143], 1.12) == [(0, 2), (2, 3)]
    assert friedman.cliques([1.964, 2.0, 2.893, 3.143], 1.25) == [(0, 3)]
    assert friedman.cliques([1, 2, 3], 0.5) == []
